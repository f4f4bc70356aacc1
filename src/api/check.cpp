#include "api/check.hpp"

#include "base/error.hpp"
#include "cpu/run/executor.hpp"
#include "graph/evaluate.hpp"

#include <algorithm>
#include <cmath>

namespace sennit {

double relative_error(const Tensor& actual, const Tensor& expected) {
  require(actual.type() == expected.type(), "cannot compare ", actual.type(), " with ",
          expected.type());
  double difference = 0;
  double size = 0;
  for (int64_t i = 0, count = expected.size(); i < count; ++i) {
    const double got = Scalar::load(actual.element(), actual.data(), i).to_double();
    const double wanted = Scalar::load(expected.element(), expected.data(), i).to_double();
    if (std::isfinite(got) && std::isfinite(wanted)) {
      difference += (got - wanted) * (got - wanted);
      size += wanted * wanted;
    } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
      return INFINITY;
    }
  }
  return difference == 0 ? 0 : std::sqrt(difference / size);
}

namespace api {
namespace {

/// The graph up to one node, as its only output.
graph::Graph cut_at(const graph::Graph& graph, graph::NodeId last) {
  graph::Graph cut = graph;
  cut.nodes.resize(std::max<size_t>(last + 1, graph.inputs.size()));
  cut.outputs = {last};
  return cut;
}

/// Bisects, since an error stays once it is there. Making every node an output instead would switch
/// off the very fusions and placements that may be at fault.
Difference locate(Compiler& compiler, const graph::Graph& graph, const std::vector<Tensor>& inputs,
                  graph::NodeId wrong, double tolerance) {
  std::vector<bool> is_needed(wrong + 1);
  is_needed[wrong] = true;
  graph::NodeIds suspects;
  for (graph::NodeId id = wrong + 1; id-- > 0;) {
    if (is_needed[id] && !graph[id].operands.empty()) {
      suspects.insert(suspects.begin(), id);
      for (const graph::NodeId operand : graph[id].operands) {
        is_needed[operand] = true;
      }
    }
  }
  const auto error_at = [&](graph::NodeId id) {
    const graph::Graph cut = cut_at(graph, id);
    return relative_error(compile_and_run(compiler, cut, inputs)[0],
                          graph::evaluate(cut, inputs)[0]);
  };
  size_t low = 0;
  size_t high = suspects.empty() ? 0 : suspects.size() - 1;
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (error_at(suspects[middle]) > tolerance) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  const graph::NodeId first = suspects.empty() ? wrong : suspects[low];
  return {graph[first].name, error_at(first)};
}

} // namespace

std::vector<Tensor> compile_and_run(Compiler& compiler, const graph::Graph& graph,
                                    const std::vector<Tensor>& inputs) {
  cpu::require_runnable(compiler.settings().target);
  const Compiled compiled = compiler.compile(graph);
  const std::vector<Tensor> outputs(compiled.outputs.begin(), compiled.outputs.end());
  cpu::Executor executor(compiled.program, compiler.settings().threads);
  executor.poison();
  executor.run(inputs, outputs);
  return outputs;
}

CheckReport check(Compiler& compiler, const std::vector<Tensor>& inputs, double tolerance) {
  std::vector<TensorType> types;
  std::ranges::transform(inputs, std::back_inserter(types), &Tensor::type);
  const graph::Graph graph = compiler.import_graph(types);
  const std::vector<Tensor> actual = compile_and_run(compiler, graph, inputs);
  const std::vector<Tensor> expected = graph::evaluate(graph, inputs);

  CheckReport report;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double error = relative_error(actual[i], expected[i]);
    report.outputs.push_back({compiler.info().outputs[i].name, error});
    if (error > tolerance && !report.first_difference) {
      report.first_difference = locate(compiler, graph, inputs, graph.outputs[i], tolerance);
    }
  }
  return report;
}

} // namespace api
} // namespace sennit
