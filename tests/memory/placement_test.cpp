// What placement reports, and views of every element type.
#include "memory/place.hpp"
#include "support/run.hpp"

namespace sennit::test {
namespace {

using Words = std::vector<std::string>;

const Shape image{2, 4, 6, 7};
constexpr size_t bytes_of_8_channels = size_t{2} * 8 * 6 * 7 * 4;

Words outcomes(const Explanation& explanation) {
  Words words;
  for (const PlacementReport& placement : explanation.placements) {
    words.push_back(placement.outcome);
  }
  return words;
}

class Placement : public testing::Test {
protected:
  NodeId make(const std::string& name) {
    return net.named(name, [&] { return net.convolve(x, 8); });
  }
  NodeId join(const NodeIds& operands) {
    return net.named("cat", [&] { return net.concat(operands, 1); });
  }

  Net net;
  NodeId x = net.named("x", [&] { return net.floats(image); });
};

TEST_F(Placement, ReportsOperandsInPlace) {
  const Explanation report = expect_right(net.finish({net.max_pool(join({make("a"), make("b")}))}));
  ASSERT_EQ(outcomes(report), (Words{"in place", "in place"}));
  const PlacementReport& second = report.placements[1];
  EXPECT_EQ((Words{second.node, second.kind, second.operand}), (Words{"cat", "concat", "b"}));
  EXPECT_EQ(second.bytes, bytes_of_8_channels);
  EXPECT_EQ(report.steps[0].writes, report.steps[1].writes);
  EXPECT_EQ(report.duplicated_bytes, 0);
}

TEST_F(Placement, ReportsPieces) {
  const Explanation report = expect_right(net.finish({net.max_pool(join({x, make("a")}))}));
  ASSERT_EQ(outcomes(report), (Words{"read in pieces", "read in pieces"}));
  EXPECT_NE(report.placements[0].reason.find("graph input"), std::string::npos);
  EXPECT_EQ(report.steps.back().reads.size(), 2);
  EXPECT_EQ(report.duplicated_bytes, 0);
}

TEST_F(Placement, ReportsWhatIsStoredTwice) {
  const NodeId a = make("a");
  const Explanation report = expect_right(net.finish({a, join({a, make("b")})}));
  ASSERT_EQ(outcomes(report), (Words{"stored twice", "in place"}));
  EXPECT_NE(report.placements[0].reason.find("'a' has its home elsewhere"), std::string::npos);
  EXPECT_EQ(report.duplicated_bytes, bytes_of_8_channels);
  EXPECT_TRUE(report.copies.empty());
}

TEST_F(Placement, CopiesOnlyTheOperandThatNeedsItAndSaysWhy) {
  const Explanation report = expect_right(net.finish({join({make("a"), x})}));
  ASSERT_EQ(outcomes(report), (Words{"in place", "copied"}));
  ASSERT_EQ(report.copies.size(), 1);
  EXPECT_EQ(report.copies[0].node, "cat");
  EXPECT_EQ(report.copies[0].bytes, bytes_of_8_channels / 2);
  EXPECT_EQ(report.copies[0].reason, "it is a graph input, which lies in the caller's memory");
  EXPECT_EQ(report.placements[1].reason, report.copies[0].reason);
}

TEST_F(Placement, CopiesEveryOperandAndPartWhenDisabled) {
  const auto [u, v] = net.split(make("a"), 1, 3);
  const Graph graph = net.finish({net.max_pool(join({u, v, make("b")}))});
  EXPECT_EQ(outcomes(expect_right(graph)),
            (Words{"view", "view", "in place", "in place", "in place"}));
  const Explanation report = expect_right(
      graph, network_tolerance, shared_compiler({.threads = 1, .disabled = {"in-place"}}));
  EXPECT_EQ(outcomes(report), Words(5, "copied"));
  ASSERT_EQ(report.copies.size(), 5);
  EXPECT_EQ(report.copies[0].reason, "in-place is disabled");
}

TEST_F(Placement, ReportsASliceThatIsAnOutput) {
  const NodeId a = make("a");
  const Explanation report = expect_right(net.finish({net.slice(a, 1, 2, 3), net.max_pool(a)}));
  EXPECT_EQ(outcomes(report), Words{"view"});
  EXPECT_EQ(report.duplicated_bytes, bytes_of_8_channels / 8 * 3);
}

TEST_F(Placement, ReportsBytesStoredTwiceBesideBytesNeverStored) {
  const NodeId part = net.slice(make("a"), 1, 2, 3);
  const Explanation report = expect_right(net.finish({join({part, part})}));
  EXPECT_EQ(report.duplicated_bytes, bytes_of_8_channels / 8 * 3);
  EXPECT_EQ(outcomes(report), (Words{"view", "stored twice", "stored twice"}));
}

TEST_F(Placement, GivesAConcatOfManyPiecesABuffer) {
  NodeIds operands{x};
  while (operands.size() < 20) {
    operands.push_back(make("a"));
  }
  const Explanation report = expect_right(net.finish({net.max_pool(join(operands))}));
  EXPECT_EQ(report.copies.size(), 1);
  EXPECT_EQ(report.steps.back().reads.size(), 1);
}

TEST_F(Placement, BoundsTheStoresOfOneProducer) {
  const Explanation report = expect_right(net.finish(NodeIds(12, make("a"))));
  EXPECT_EQ(report.steps[0].writes.size(), 8);
  EXPECT_EQ(report.copies.size(), 4);
}

TEST_F(Placement, SurvivesDeepNesting) {
  NodeId joined = net.leaky(x);
  for (int level = 0; level < 600; ++level) {
    joined = net.concat({joined, net.leaky(x)}, 0);
  }
  expect_right(net.finish({joined}), 0);
}

TEST_F(Placement, SurvivesRepeatedDoubling) {
  NodeId joined = net.leaky(x);
  for (int level = 0; level < 40; ++level) {
    joined = net.slice(net.concat({joined, joined}, 3), 3, 3, 7);
  }
  expect_right(net.finish({joined, net.leaky(joined)}), 0);
}

TEST_F(Placement, ChecksBlocksWithoutVisitingEveryPath) {
  NodeId joined = net.max_pool(net.floats({1, 16, 1, 1}), 1);
  for (int level = 0; level < 34; ++level) {
    joined = net.concat({joined, joined}, 2);
  }
  const memory::Schedule schedule =
      memory::place(net.finish({net.slice(joined, 2, 5, 1)}), {.blocked = true});
  EXPECT_FALSE(schedule.steps.empty());
}

TEST_F(Placement, ReturnsInputsAndConstants) {
  const Graph graph = net.finish({x, net.weights({3, 5}), x, net.transpose(x, {3, 1, 0, 2})});
  EXPECT_EQ(expect_right(graph, 0).copies.size(), 4);
}

TEST(Pads, AreReadInPiecesOnEveryAxis) {
  for (size_t axis = 0; axis < 4; ++axis) {
    Net net;
    const NodeId a = net.convolve(net.floats(image), 8);
    const NodeId padded = net.pad(a, axis, 2, 1, net.number(0.5));
    const NodeId cropped = net.pad(a, axis, -1, 3, net.number(-2));
    const Graph graph =
        net.finish({net.convolve(padded, 8, 3), net.max_pool(padded), net.leaky(cropped)});
    EXPECT_TRUE(expect_right(graph).copies.empty()) << "axis " << axis;
  }
}

TEST(Pads, OnAllAxesAtOnce) {
  Net net;
  NodeId padded = net.convolve(net.floats(image), 8);
  for (size_t axis = 0; axis < 4; ++axis) {
    padded = net.pad(padded, axis, 1, 2, net.number(0.25 * axis));
  }
  expect_right(net.finish({net.max_pool(padded), padded}));
}

TEST(Views, MoveEveryElementType) {
  for (const ElementType element : all_element_types) {
    SCOPED_TRACE(name_of(element));
    Net net;
    const NodeId x = net.input({element, {2, 19, 21}});
    const NodeId y = net.input({element, {2, 19, 21}});
    const NodeId chosen =
        net.map("choose", {net.input({boolean, {21}}), x, y}, [](const kernel::Exprs& values) {
          return select(values[0], values[1], values[2]);
        });
    const auto [u, v] = net.split(chosen, 2, 5);
    const NodeId joined = net.concat({v, x, u}, 2);
    const Graph graph = net.finish({joined, net.transpose(joined, {0, 2, 1}),
                                    net.slice(net.concat({y, chosen}, 1), 2, 20, 11, -2)});
    for (const std::string& target : runnable_targets()) {
      expect_right(graph, 0, shared_compiler({.threads = 1, .target = target}));
    }
  }
}

} // namespace
} // namespace sennit::test
