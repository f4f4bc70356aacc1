// Shaders among other operators: right results, and no copy that could be spared.
#include "base/failure.hpp"
#include "evaluate/evaluate.hpp"
#include "graph/text.hpp"
#include "memory/arena.hpp"
#include "memory/place.hpp"
#include "memory/verify.hpp"
#include "ops/for_each_index.hpp"
#include "support/run.hpp"

#include <algorithm>
#include <random>

namespace sennit::test {
namespace {

using kernel::Expr;
using kernel::Exprs;
using ops::Array;
using ops::Arrays;

/// x + 1 with the last axis reversed, and 2x.
NodeIds mirror_and_double(Net& net, NodeId x) {
  return ops::for_each_index(net, "mirror", net.shape(x), [&](ops::Arrays& arrays, Exprs at) {
    const ops::Array mirrored = arrays.write(net.type(x));
    const Expr value = arrays.read(x).load(at);
    arrays.write(net.type(x)).store(at, value * 2);
    at.back() = mirrored.extent(at.size() - 1) - 1 - at.back();
    mirrored.store(at, value + 1);
  });
}

/// `base`, with `other` added where that is positive.
NodeId add_positive(Net& net, NodeId base, NodeId other) {
  return ops::for_each_index(
      net, "add_positive", net.shape(base), [&](ops::Arrays& arrays, const Exprs& at) {
        const ops::Array result = arrays.update(base);
        const Expr value = arrays.read(other).load(at);
        arrays.code().if_then(value > 0, [&] { result.store(at, result.load(at) + value); });
      })[0];
}

Shape picture() {
  return {1, 4, 5, 12};
}

TEST(ShaderPlacement, ConvolutionsStoreAndLoadItsRows) {
  Net net;
  const NodeIds both = mirror_and_double(net, net.leaky(net.convolve(net.floats(picture()), 4, 3)));
  const Explanation plan =
      expect_right(net.finish({net.convolve(net.sigmoid(both[0]), 3), net.leaky(both[1])}));
  EXPECT_EQ(plan.steps.size(), 4);
  EXPECT_EQ(plan.copies.size(), 0);
  EXPECT_EQ(plan.duplicated_bytes, 0);
}

TEST(ShaderPlacement, AnyOneResultMayGoUnread) {
  for (const size_t read : {0, 1}) {
    Net net;
    const NodeIds both = mirror_and_double(net, net.floats(picture()));
    EXPECT_EQ(expect_right(net.finish({both[read]})).steps.size(), 1);
  }
}

TEST(ShaderPlacement, ResultsGoIntoAConcatOnlyWhereTheyStayDense) {
  for (const auto& [axis, copies] : {std::pair{1, 0}, std::pair{3, 2}}) {
    Net net;
    const NodeIds both = mirror_and_double(net, net.floats(picture()));
    EXPECT_EQ(expect_right(net.finish({net.concat(both, axis)})).copies.size(), copies);
  }
}

TEST(ShaderPlacement, AChainOfUpdatesHappensInTheOutput) {
  Net net;
  const NodeId x = net.floats(picture());
  const NodeId once = add_positive(net, net.convolve(x, 4), x);
  const Explanation plan = expect_right(net.finish({add_positive(net, once, x)}));
  EXPECT_EQ(plan.steps.size(), 3);
  EXPECT_EQ(plan.arena_bytes, 0);
}

TEST(ShaderPlacement, WhatOthersReadIsNotUpdated) {
  Net net;
  const NodeId base = net.convolve(net.floats(picture()), 4);
  const Explanation plan =
      expect_right(net.finish({net.plus(add_positive(net, base, base), base)}));
  EXPECT_EQ(plan.copies.size(), 0);
  EXPECT_EQ(plan.duplicated_bytes, element_count(picture()) * sizeof(float));
}

TEST(ShaderPlacement, ZerosAreFilledInAndAnInputIsCopied) {
  Net net;
  const NodeId x = net.floats(picture());
  const Explanation plan = expect_right(net.finish(
      {add_positive(net, net.broadcast(net.number(0), picture()), x), add_positive(net, x, x)}));
  EXPECT_EQ(plan.steps[0].kind, "fill");
  EXPECT_EQ(plan.copies.size(), 1);
}

TEST(ShaderPlacement, TheVerifierRefusesAnUpdateOfWhatIsReadOrUnwritten) {
  Net net;
  const NodeId base = net.leaky(net.floats(picture()));
  const Graph graph = net.finish({add_positive(net, base, net.sigmoid(base))});
  memory::Schedule schedule = memory::place(graph, {});
  memory::assign_arena(schedule, true);
  memory::verify(schedule);

  memory::Schedule read = schedule;
  read.steps[1].operands[0].storage = schedule.steps[2].result;
  EXPECT_TRUE(fails(ErrorKind::internal, "read as they were", [&] { memory::verify(read); }));
  std::erase(schedule.steps[0].result.pieces, schedule.steps[2].result.pieces[0]);
  EXPECT_TRUE(fails(ErrorKind::internal, "never written", [&] { memory::verify(schedule); }));
}

TEST(ShaderPlacement, SmallConstantsFoldAndEmptyTensorsPass) {
  Net net;
  const NodeId known = mirror_and_double(net, net.constant(tensor_of(f32, {3}, {1, 2, 3})))[0];
  ASSERT_TRUE(net.value(known));
  EXPECT_TRUE(agree({net.value(known).value_or(Tensor())}, {tensor_of(f32, {3}, {4, 3, 2})}));
  const NodeIds empty = mirror_and_double(net, net.floats({2, 0}));
  EXPECT_EQ(expect_right(net.finish(empty)).steps.size(), 0);
}

TEST(ShaderPlacement, TheTextFormReadsBack) {
  Net net;
  const NodeIds both = mirror_and_double(net, net.floats(picture()));
  const Graph graph = net.finish({add_positive(net, both[0], both[1])});
  const Tensors inputs = inputs_for(graph);
  EXPECT_TRUE(agree(evaluate(graph::parse(print(graph)), inputs), evaluate(graph, inputs)));
}

/// All its tensors have one shape, so that any may meet any other.
Graph random_graph(uint32_t seed) {
  std::mt19937 random(seed);
  Net net;
  const Shape shape{2, 16, 3, 3};
  NodeIds pool{net.floats(shape), net.broadcast(net.number(0.5), shape)};
  const auto any = [&] {
    return pool[pool.size() - 1 - random() % std::min<size_t>(pool.size(), 4)];
  };
  for (int i = 0; i < 7; ++i) {
    const NodeId a = any();
    const NodeId b = any();
    const size_t axis = random() % 2;
    const std::array<std::function<NodeIds()>, 7> layers{
        [&] { return mirror_and_double(net, a); },
        [&] { return NodeIds{add_positive(net, a, b)}; },
        [&] { return NodeIds{add_positive(net, b, pool[0])}; },
        [&] { return NodeIds{net.convolve(a, shape[1])}; },
        [&] { return NodeIds{net.plus(a, b)}; },
        [&] { return NodeIds{net.transpose(a, {0, 1, 3, 2})}; },
        [&] {
          return NodeIds{
              net.concat({net.split(a, axis, 1).second, net.split(b, axis, 1).first}, axis)};
        },
    };
    std::ranges::copy(layers.at(random() % layers.size())(), std::back_inserter(pool));
  }
  return net.finish({pool.back(), any()});
}

TEST(ShaderPlacement, RandomGraphsAgreeWithTheEvaluator) {
  const std::array<CompileOptions, 3> options{{{.threads = 2},
                                               {.threads = 1, .layout = Layout::blocked16},
                                               {.threads = 1, .disabled = {"in-place"}}}};
  for (uint32_t seed = 0; seed < 90; ++seed) {
    SCOPED_TRACE(seed);
    expect_right(random_graph(seed), network_tolerance,
                 shared_compiler(options.at(seed % options.size())));
  }
}

} // namespace
} // namespace sennit::test
