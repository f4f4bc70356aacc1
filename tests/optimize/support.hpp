// Builds small graphs, runs passes on them, and holds the results to the evaluator's.
#pragma once

#include "base/text.hpp"
#include "evaluate/fold.hpp"
#include "graph/tensors.hpp"
#include "optimize/optimize.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace sennit::optimize {

using enum ElementType;
using graph::Graph;
using graph::NodeId;
using graph::NodeIds;
using kernel::Exprs;
using kernel::Op;

class PassTest : public testing::Test {
protected:
  /// Floats between -1 and 1, or integers over the whole range of a byte.
  Tensor noise(const TensorType& type) {
    std::uniform_real_distribution<double> uniform(type.element == u8 ? 0 : -1, 1);
    const double range = is_float(type.element) ? 1 : highest(type.element).to_double();
    graph::Numbers numbers(element_count(type.shape));
    for (double& number : numbers) {
      number = range * uniform(random_);
    }
    return graph::tensor(type.element, type.shape, numbers);
  }

  NodeId input(const Shape& shape, ElementType element = f32) { return b.input({element, shape}); }
  NodeId weights(const Shape& shape, ElementType element = f32) {
    return b.constant(noise({element, shape}));
  }
  NodeId number(double value) { return b.scalar(Scalar::from_double(f32, value)); }

  NodeId apply(Op op, NodeId left, NodeId right) {
    return b.map("binary", {left, right},
                 [&](const Exprs& x) { return x[0].builder->apply(op, {x[0], x[1]}); });
  }
  NodeId relu(NodeId value) {
    return b.map("relu", {value}, [](const Exprs& x) { return maximum(0, x[0]); });
  }
  NodeId convolve(NodeId value, int64_t outputs, const graph::WindowAxis& axis = {}) {
    return b.convolution(value, weights({outputs, b.shape(value)[1], axis.taps, axis.taps}),
                         {axis, axis});
  }
  NodeId biased(NodeId value) { return apply(Op::add, value, weights({b.shape(value)[1], 1, 1})); }

  /// Runs every pass, checks the values, and lists the computed nodes with their
  /// results, as in "pool[1x2x3x3]". A `+` before or after the name is a prologue or an epilogue.
  std::string steps(const NodeIds& outputs) {
    const Graph original = b.finish(outputs);
    result = original;
    for (const Pass& pass : stage_passes()) {
      result = pass.run(result, graph::uncached_folder()).value_or(result);
      verify(result);
    }
    expect_same_values(original);
    std::vector<std::string> listed;
    for (const graph::Node& node : result.nodes) {
      if (node.is_computed()) {
        const bool is_f32 = node.type.element == f32;
        listed.push_back(text(node.prologue ? "+" : "", name_of(node.operation),
                              node.epilogue ? "+" : "", is_f32 ? "" : text(':', node.type.element),
                              node.type.shape));
      }
    }
    return join(listed, " ");
  }

  graph::Builder b{graph::uncached_folder()};
  Graph result;

private:
  void expect_same_values(const Graph& original) {
    std::vector<Tensor> inputs;
    for (const NodeId id : original.inputs) {
      inputs.push_back(noise(original[id].type));
    }
    const std::vector<Tensor> expected = evaluate(original, inputs);
    const std::vector<Tensor> actual = evaluate(result, inputs);
    for (size_t output = 0; output < expected.size(); ++output) {
      ASSERT_EQ(actual[output].type(), expected[output].type());
      const graph::Numbers wanted = graph::numbers_of(expected[output]);
      const graph::Numbers got = graph::numbers_of(actual[output]);
      for (size_t i = 0; i < wanted.size(); ++i) {
        ASSERT_NEAR(got[i], wanted[i], 1e-5 * (1 + std::abs(wanted[i]))) << "element " << i;
      }
    }
  }

  std::mt19937 random_{1};
};

} // namespace sennit::optimize
