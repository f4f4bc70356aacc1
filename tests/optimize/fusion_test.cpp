// The passes that move maps and pads into operators: what they build, and that values stay.
#include "base/limits.hpp"
#include "evaluate/evaluate.hpp"
#include "graph/text.hpp"
#include "graph/verify.hpp"
#include "optimize/absorb_pads.hpp"
#include "optimize/fuse.hpp"
#include "optimize/hoist_maps.hpp"
#include "support/net.hpp"

namespace sennit::test {
namespace {

using Words = std::vector<std::string>;

class Rewrite : public testing::Test {
protected:
  using Pass = std::optional<Graph> (*)(const Graph&, graph::Folder&);

  /// Runs the passes, which must keep every bit of the outputs. Lists the nodes that compute or
  /// join, with `<` for a prologue and `>` for an epilogue.
  Words after(const std::vector<Pass>& passes, const NodeIds& outputs) {
    const Graph original = net.finish(outputs);
    result = original;
    for (const Pass pass : passes) {
      result = pass(result, graph::uncached_folder()).value_or(result);
      graph::verify(result);
    }
    const Tensors inputs = inputs_for(original);
    EXPECT_TRUE(agree(graph::evaluate(result, inputs), graph::evaluate(original, inputs)))
        << graph::print(result);
    Words words;
    for (const graph::Node& node : result.nodes) {
      if (node.is_computed() || node.is<graph::Concat>()) {
        words.push_back((node.prologue ? "<" : "") + std::string(name_of(node.operation)) +
                        (node.epilogue ? ">" : ""));
      }
    }
    return words;
  }

  const graph::Node& output() const { return result[result.outputs[0]]; }

  Net net;
  NodeId x = net.floats({2, 4, 6, 6});
  Graph result;
};

class Fuse : public Rewrite {
protected:
  Words fused(const NodeIds& outputs) { return after({optimize::fuse}, outputs); }
};

TEST_F(Fuse, BiasSiluAndResidualBecomeOneEpilogue) {
  const NodeId sums = net.named("conv", [&] { return net.convolve(x, 4, 3); });
  const NodeId biased = net.named("bias", [&] { return net.plus(sums, net.weights({4, 1, 1})); });
  const NodeId silu = net.named("silu", [&] { return net.times(biased, net.sigmoid(biased)); });
  EXPECT_EQ(fused({net.named("add", [&] { return net.plus(x, silu); })}), Words{"convolution>"});
  EXPECT_EQ(output().name, "conv");
  EXPECT_EQ(output().fused, (Words{"bias", "silu", "add"}));
  EXPECT_EQ(output().epilogue.operands.size(), 2);
}

TEST_F(Fuse, MapsAloneBecomeOneMap) {
  EXPECT_EQ(fused({net.convert(net.plus(net.leaky(x), net.sigmoid(x)), f16)}), Words{"map"});
  EXPECT_EQ(output().operands.size(), 1);
}

TEST_F(Fuse, AMapOfAnInputBecomesAPrologueAheadOfThePadding) {
  const NodeId normalized = net.sigmoid(net.plus(net.weights({4, 1, 1}), x));
  EXPECT_EQ(fused({net.leaky(net.convolve(normalized, 4, 3))}), Words{"<convolution>"});
}

TEST_F(Fuse, ProloguesAndEpiloguesMayChangeTheType) {
  const NodeId bytes = net.convert(net.input({u8, {2, 4, 6, 6}}), f32);
  EXPECT_EQ(fused({net.convert(net.convolve(bytes, 4), i8)}), Words{"<convolution>"});
}

TEST_F(Fuse, AnEpilogueIsPreferredToAPrologue) {
  EXPECT_EQ(fused({net.convolve(net.leaky(net.convolve(x, 4)), 4)}),
            (Words{"convolution>", "convolution"}));
}

TEST_F(Fuse, OverlappingWindowsTakeNoPrologue) {
  const NodeId tiled = net.pool(net.leaky(x), {{2, 2}, {2, 2}}, graph::Reducer::sum);
  EXPECT_EQ(fused({tiled, net.max_pool(net.sigmoid(x))}), (Words{"<pool", "map", "pool"}));
}

TEST_F(Fuse, AValueThatIsAlsoTheWeightsIsNoPrologue) {
  const NodeId both = net.leaky(x);
  EXPECT_EQ(fused({net.convolution(both, both, {{6}, {6}})}), (Words{"map", "convolution"}));
}

TEST_F(Fuse, AValueThatIsAlsoTheResidualIsStored) {
  const NodeId both = net.leaky(x);
  EXPECT_EQ(fused({net.plus(net.convolve(both, 4), both)}), (Words{"map", "convolution>"}));
}

TEST_F(Fuse, AValueWithOtherReadersIsComputedOnce) {
  const NodeId shared = net.convolve(x, 4);
  EXPECT_EQ(fused({net.leaky(shared), net.sigmoid(shared)}), (Words{"convolution", "map", "map"}));
}

TEST_F(Fuse, AnOutputEndsItsGroup) {
  const NodeId first = net.leaky(net.convolve(x, 4));
  EXPECT_EQ(fused({first, net.sigmoid(first)}), (Words{"convolution>", "map"}));
}

TEST_F(Fuse, OfTwoOperatorsTheLaterTakesTheSum) {
  const NodeId earlier = net.max_pool(x);
  EXPECT_EQ(fused({net.plus(net.convolve(x, 4), earlier)}), (Words{"pool", "convolution>"}));
}

TEST_F(Fuse, ALongChainIsCutIntoBoundedKernels) {
  NodeId y = x;
  for (int i = 0; i < 70; ++i) {
    y = net.plus(y, x);
  }
  EXPECT_EQ(fused({y}), Words(3, "map"));
}

class HoistMaps : public Rewrite {
protected:
  Words hoisted(const NodeIds& outputs) {
    return after({optimize::hoist_maps, optimize::fuse}, outputs);
  }
  NodeId tokens(NodeId y) { return net.transpose(net.reshape(y, {2, 4, 36}), {2, 0, 1}); }
};

TEST_F(HoistMaps, ThroughReshapesAndTransposesWithTheirOtherOperands) {
  const NodeId biased = net.plus(tokens(net.convolve(x, 4)), net.weights({4}));
  const NodeId sum = net.plus(net.floats({36, 2, 4}), net.times(biased, net.sigmoid(biased)));
  EXPECT_EQ(hoisted({net.convert(sum, f16)}), Words{"convolution>"});
  EXPECT_TRUE(output().is<graph::Transpose>());
}

TEST_F(HoistMaps, NotPastAValueThatOthersRead) {
  const NodeId shared = net.convolve(x, 4);
  EXPECT_EQ(hoisted({net.leaky(tokens(shared)), shared}), (Words{"convolution", "map"}));
  EXPECT_TRUE(output().is<graph::Map>());
}

TEST_F(HoistMaps, NotTowardsAnInput) {
  EXPECT_EQ(hoisted({net.leaky(tokens(x))}), Words{"map"});
  EXPECT_TRUE(output().is<graph::Map>());
}

TEST_F(HoistMaps, NotThroughEndlessViews) {
  NodeId y = net.softmax(net.floats({2, 3}), 1);
  for (int round = 0; round < 1500; ++round) {
    y = net.leaky(net.reshape(net.leaky(net.transpose(y, {1, 0})), {2, 3}));
  }
  EXPECT_LT(hoisted({y}).size(), 300);
}

class AbsorbPads : public Rewrite {
protected:
  Words absorbed(NodeId y) { return after({optimize::absorb_pads}, {y}); }
  NodeId padded(NodeId y, size_t axis, double fill = 0) {
    return net.pad(y, axis, 1, 2, net.number(fill));
  }
};

TEST_F(AbsorbPads, ZerosAroundRowsAndColumnsJoinTheWindow) {
  const NodeId y = net.pad(padded(x, 2), 3, 3, 0, net.number(0));
  EXPECT_EQ(absorbed(net.convolve(y, 4, 3)), Words{"convolution"});
  EXPECT_EQ(output().as<graph::Convolution>()->window,
            (graph::Window{{3, 1, 1, 2, 3}, {3, 1, 1, 4, 1}}));
}

TEST_F(AbsorbPads, NotOtherValues) {
  EXPECT_EQ(absorbed(net.convolve(padded(x, 2, 0.5), 4, 3)), (Words{"concat", "convolution"}));
}

TEST_F(AbsorbPads, NotChannels) {
  EXPECT_EQ(absorbed(net.convolve(padded(x, 1), 4, 3)), (Words{"concat", "convolution"}));
}

TEST_F(AbsorbPads, NotZerosBetweenTwoTensors) {
  const NodeId gap = net.broadcast(net.number(0), {2, 4, 1, 6});
  EXPECT_EQ(absorbed(net.convolve(net.concat({x, gap, x}, 2), 4, 3)),
            (Words{"concat", "convolution"}));
}

TEST_F(AbsorbPads, NotIntoAMaximumWhereZerosCount) {
  EXPECT_EQ(absorbed(net.max_pool(padded(x, 2))), (Words{"concat", "pool"}));
}

TEST_F(AbsorbPads, NotMoreThanAWindowMayHave) {
  const NodeId y = net.pad(x, 3, limits::window_reach.most + 1, 0, net.number(0));
  EXPECT_FALSE(optimize::absorb_pads(net.finish({net.convolve(y, 4)}), graph::uncached_folder()));
}

} // namespace
} // namespace sennit::test
