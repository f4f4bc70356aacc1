// The arena: updates in place where they are safe, and little more memory than is live.
#include "support/run.hpp"

#include <algorithm>

namespace sennit::test {
namespace {

class Update : public testing::Test {
protected:
  NodeId make() { return net.convolve(x, 8); }

  /// Whether `result` takes over the memory of `old`. A pool keeps it from being an output.
  bool is_in_place(const std::function<NodeId()>& result,
                   const std::set<std::string>& disabled = {}) {
    NodeIds outputs{net.max_pool(net.named("new", result))};
    if (after) {
      outputs.push_back(after());
    }
    const Explanation report = expect_right(net.finish(outputs), network_tolerance,
                                            shared_compiler({.threads = 2, .disabled = disabled}));
    const auto buffer = [&](const std::string& name) {
      const auto step = std::ranges::find(report.steps, name, &StepReport::node);
      return report.buffers.at(report.steps.at(step - report.steps.begin()).writes[0]);
    };
    return buffer("old").offset == buffer("new").offset;
  }

  Net net;
  NodeId x = net.floats({2, 4, 21, 21});
  NodeId old = net.named("old", [&] { return make(); });
  /// Makes an output after the update.
  std::function<NodeId()> after;
};

TEST_F(Update, OfADyingResidual) {
  EXPECT_TRUE(is_in_place([&] { return net.plus(net.convolve(x, 8, 3), old); }));
}

TEST_F(Update, OfAPoolsResidualWhoseStripsOverlap) {
  const NodeId other = make();
  EXPECT_TRUE(is_in_place([&] { return net.plus(net.max_pool(other), old); }));
}

TEST_F(Update, OfAWinogradResidualWithPartialPatches) {
  const NodeId wide = net.convolve(x, 64);
  EXPECT_TRUE(is_in_place([&] { return net.plus(net.convolve(wide, 8, 3), old); }));
}

TEST_F(Update, ByAMap) {
  EXPECT_TRUE(is_in_place([&] { return net.times(old, old); }, {"fuse"}));
}

TEST_F(Update, NotWhenDisabled) {
  EXPECT_FALSE(is_in_place([&] { return net.plus(make(), old); }, {"in-place"}));
}

TEST_F(Update, NotWhenTheOperandIsReadLater) {
  after = [&] { return net.max_pool(old); };
  EXPECT_FALSE(is_in_place([&] { return net.plus(make(), old); }));
}

TEST_F(Update, NotWhenAViewOfTheOperandIsReadLater) {
  after = [&] { return net.leaky(net.slice(old, 1, 7, 1)); };
  EXPECT_FALSE(is_in_place([&] { return net.plus(make(), old); }));
}

TEST_F(Update, NotWhenTheConvolutionReadsItsResidual) {
  EXPECT_FALSE(is_in_place([&] { return net.plus(net.convolve(old, 8), old); }));
}

TEST_F(Update, NotWhenTheOperandIsAlsoReadTransposed) {
  EXPECT_FALSE(is_in_place([&] { return net.plus(old, net.transpose(old, {0, 1, 3, 2})); }));
}

TEST_F(Update, NotWhenTheOperandIsReadBackwards) {
  EXPECT_FALSE(is_in_place([&] { return net.plus(make(), net.slice(old, 3, 20, 21, -1)); }));
}

TEST_F(Update, NotWhenPartOfTheOperandIsBroadcast) {
  EXPECT_FALSE(is_in_place([&] { return net.plus(old, net.slice(old, 2, 0, 1)); }));
}

TEST_F(Update, NotWhenElementsGrow) {
  EXPECT_FALSE(is_in_place([&] { return net.convert(old, f64); }, {"fuse"}));
}

NodeId residual_network(Net& net, NodeId x) {
  for (const int64_t channels : {16, 32, 64}) {
    x = net.convolve(net.pool(x, {{2, 2}, {2, 2}}, graph::Reducer::maximum), channels);
    for (int block = 0; block < 3; ++block) {
      const NodeId narrow = net.convolve(net.convolve(x, channels / 4), channels / 4, 3);
      x = net.leaky(net.plus(net.convolve(narrow, channels), x));
    }
  }
  return x;
}

NodeId dense_network(Net& net, NodeId x) {
  for (int block = 0; block < 3; ++block) {
    NodeIds features{net.convolve(net.pool(x, {{2, 2}, {2, 2}}, graph::Reducer::sum), 16)};
    while (features.size() < 6) {
      features.push_back(net.convolve(net.convolve(net.concat(features, 1), 32), 8, 3));
    }
    x = net.concat(features, 1);
  }
  return net.max_pool(x);
}

/// Split blocks on the way down, whose results all live until the way up.
NodeId pyramid_network(Net& net, NodeId x) {
  NodeIds skips;
  for (int level = 0; level < 3; ++level) {
    const auto [u, v] = net.split(net.convolve(x, 32), 1, 16);
    skips.push_back(net.convolve(net.concat({u, v, net.plus(v, net.convolve(v, 16, 3))}, 1), 16));
    x = net.pool(skips.back(), {{2, 2}, {2, 2}}, graph::Reducer::maximum);
  }
  for (; !skips.empty(); skips.pop_back()) {
    const Shape from = net.shape(x);
    const NodeId spread = net.reshape(x, {from[0], from[1], from[2], 1, from[3], 1});
    const NodeId doubled = net.broadcast(spread, {from[0], from[1], from[2], 2, from[3], 2});
    x = net.convolve(net.concat({net.reshape(doubled, net.shape(skips.back())), skips.back()}, 1),
                     16);
  }
  return x;
}

TEST(Arena, IsNearTheLargestSumOfLiveRoots) {
  for (const auto network : {residual_network, dense_network, pyramid_network}) {
    Net net;
    const Graph graph = net.finish({network(net, net.floats({2, 3, 32, 32}))});
    const Explanation placed = expect_right(graph);
    const Explanation copied = expect_right(
        graph, network_tolerance, shared_compiler({.threads = 1, .disabled = {"in-place"}}));
    EXPECT_GE(placed.arena_bytes, placed.peak_live_bytes);
    EXPECT_LE(placed.arena_bytes, 1.1 * placed.peak_live_bytes);
    EXPECT_LE(placed.arena_bytes, 1.25 * copied.arena_bytes);
    EXPECT_EQ(placed.duplicated_bytes, 0);
    EXPECT_TRUE(placed.copies.empty());
  }
}

TEST(Arena, HoldsTwoLayersOfAChain) {
  Net net;
  NodeId x = net.floats({1, 16, 8, 8});
  for (int layer = 0; layer < 10; ++layer) {
    x = net.max_pool(x);
  }
  const Explanation report = expect_right(net.finish({x}), 0);
  EXPECT_EQ(report.peak_live_bytes, 2 * 16 * 8 * 8 * 4);
  EXPECT_EQ(report.arena_bytes, report.peak_live_bytes);
}

TEST(Arena, ReusesMemoryAmongHundredsOfLiveRoots) {
  Net net;
  NodeId x = net.floats({1, 16, 6, 6});
  for (int fan = 0; fan < 2; ++fan) {
    NodeIds branches;
    for (int64_t i = 0; i < 200; ++i) {
      // Pools that were alike would be computed once.
      const NodeId shifted =
          net.plus(net.slice(x, 2, 0, 3 + i % 4), net.scalar(Scalar::from_integer(f32, i)));
      branches.push_back(net.max_pool(shifted));
    }
    for (size_t i = 0; i < branches.size(); ++i) {
      const NodeId branch = branches[i * 37 % branches.size()];
      x = net.plus(net.max_pool(x), net.slice(branch, 2, 1, 1));
    }
  }
  const Explanation report = expect_right(net.finish({x}));
  EXPECT_GT(report.peak_live_bytes, 200 * 16 * 3 * 6 * 4);
  EXPECT_LE(report.arena_bytes, 1.1 * report.peak_live_bytes);
}

TEST(Arena, AConcatThatGrowsForLongIsCopiedRarely) {
  Net net;
  const NodeId x = net.floats({1, 4});
  NodeId joined = net.sigmoid(x);
  for (int i = 0; i < 300; ++i) {
    joined = net.concat({joined, net.plus(x, net.number(i))}, 0);
  }
  EXPECT_LE(expect_right(net.finish({net.softmax(joined, 0)})).copies.size(), 2);
}

} // namespace
} // namespace sennit::test
