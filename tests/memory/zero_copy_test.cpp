// The shapes of concat and split that networks have: how many copies they take, and their values.
#include "support/vulkan.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::test {
namespace {

/// A network in the making, whose operands all have `channels` channels unless told otherwise.
class Scene : public Net {
public:
  Scene(int64_t batch, int64_t width) : channels(width), image(floats({batch, 4, 10, 12})) {}

  /// The result of a kernel.
  NodeId make(int64_t multiple = 1) { return convolve(image, multiple * channels); }
  NodeId join(const NodeIds& operands) { return concat(operands, 1); }
  /// A reader of any feature map.
  NodeId read(NodeId x) { return convolve(x, 8, 3); }
  NodeId rescale(NodeId x) {
    return map("rescale", {x}, [](const kernel::Exprs& values) {
      return kernel::convert(round_even(kernel::convert(values[0], f32) * 0.7), i8);
    });
  }
  NodeId quantize(double scale) { return convert(times(max_pool(image), number(scale)), i8); }

  int64_t channels;
  NodeId image;
};

struct Case {
  std::string name;
  std::function<NodeIds(Scene&)> build;
  size_t copies = 0;
};

void PrintTo(const Case& shape, std::ostream* out) {
  *out << shape.name;
}

Case on_axis(size_t axis) {
  return {"OnAxis" + std::to_string(axis),
          [=](Scene& s) -> NodeIds { return {s.read(s.concat({s.make(), s.make()}, axis))}; }};
}

NodeIds other_readers(Scene& s) {
  const NodeId a = s.make();
  return {s.read(s.join({a, s.make()})), s.read(a), s.max_pool(a), s.plus(a, s.make())};
}

NodeIds pool_pyramid(Scene& s) {
  NodeIds levels{s.make()};
  while (levels.size() < 4) {
    levels.push_back(s.max_pool(levels.back(), 5));
  }
  return {s.read(s.join(levels))};
}

NodeIds bottleneck(Scene& s) {
  const auto [u, v] = s.split(s.make(2), 1, s.channels);
  return {s.read(s.join({u, v, s.plus(v, s.convolve(v, s.channels, 3))}))};
}

NodeIds swapped_halves(Scene& s) {
  const auto [u, v] = s.split(s.make(2), 1, s.channels);
  return {s.read(s.join({v, u}))};
}

NodeIds nested(Scene& s) {
  return {s.read(s.join({s.join({s.make(), s.make()}), s.make()}))};
}

NodeIds nested_across_axes(Scene& s) {
  return {s.read(s.concat({s.join({s.make(), s.make()}), s.make(2)}, 2))};
}

NodeIds dense_block(Scene& s) {
  NodeIds features{s.make(), s.make()};
  while (features.size() < 4) {
    features.push_back(s.convolve(s.leaky(s.join(features)), s.channels, 3));
  }
  return {s.read(s.join(features))};
}

NodeIds shared_middle(Scene& s) {
  const NodeId b = s.make();
  return {s.read(s.join({s.make(), b})), s.read(s.join({b, s.make()}))};
}

NodeIds shared_start(Scene& s) {
  const NodeId a = s.make();
  return {s.read(s.join({a, s.make()})), s.read(s.join({a, s.make()}))};
}

NodeIds repeated(Scene& s) {
  const NodeId a = s.make();
  return {s.read(s.join({a, a}))};
}

NodeIds with_input(Scene& s) {
  return {s.read(s.join({s.image, s.make()}))};
}

NodeIds as_output(Scene& s) {
  return {s.join({s.make(), s.make()})};
}

NodeIds operand_as_output(Scene& s) {
  const NodeId a = s.make();
  return {a, s.read(s.join({a, s.make()}))};
}

NodeIds operand_and_concat_as_outputs(Scene& s) {
  const NodeId a = s.make();
  return {a, s.join({a, s.make()})};
}

NodeIds class_token(Scene& s) {
  const int64_t batch = s.shape(s.image)[0];
  const NodeId patches = s.transpose(s.reshape(s.make(), {batch, s.channels, 120}), {0, 2, 1});
  const NodeId token = s.broadcast(s.weights({s.channels}), {batch, 1, s.channels});
  return {s.matrix_product(s.concat({token, patches}, 1), s.weights({s.channels, 8}, s.channels))};
}

NodeIds requantized(Scene& s) {
  const NodeId a = s.quantize(100);
  const NodeId joined = s.join({s.rescale(a), s.quantize(-60)});
  return {s.read(s.times(s.convert(joined, f32), s.number(0.01))), s.max_pool(a)};
}

NodeIds detection_head(Scene& s) {
  NodeIds levels;
  NodeId features = s.image;
  for (int level = 0; level < 3; ++level) {
    const Shape shape = s.shape(features);
    levels.push_back(
        s.reshape(s.convolve(features, s.channels), {shape[0], s.channels, shape[2] * shape[3]}));
    features = s.pool(features, {{2, 2}, {2, 2}}, graph::Reducer::maximum);
  }
  const NodeId weights = s.weights({8, s.channels, 1}, s.channels);
  return {s.convolution(s.concat(levels, 2), weights, {{}})};
}

NodeIds packed_attention(Scene& s) {
  const int64_t batch = s.shape(s.image)[0];
  const int64_t width = 2 * s.channels;
  const NodeId tokens = s.reshape(s.image, {batch, 40, 12});
  const NodeId packed = s.matrix_product(tokens, s.weights({12, 3 * width}, 12));
  const auto heads = [&](int64_t part, const Axes& order) {
    const NodeId sliced = s.slice(packed, 2, part * width, width);
    return s.transpose(s.reshape(sliced, {batch, 40, 2, s.channels}), order);
  };
  const NodeId scores = s.matrix_product(heads(0, {0, 2, 1, 3}), heads(1, {0, 2, 3, 1}));
  const NodeId mixed = s.matrix_product(s.softmax(scores, 3), heads(2, {0, 2, 1, 3}));
  return {s.reshape(s.transpose(mixed, {0, 2, 1, 3}), {batch, 40, width})};
}

NodeIds inputs_as_output(Scene& s) {
  return {s.join({s.image, s.floats(s.shape(s.image))})};
}

// Other runtimes have returned wrong values on the rest.

NodeIds uneven_split_then_factored(Scene& s) {
  const auto [u, v] = s.split(s.make(3), 1, s.channels);
  const NodeId factored = s.reshape(v, {s.shape(v)[0], 2, s.channels, 10, 12});
  return {s.read(u), s.softmax(factored, 1)};
}

NodeIds split_axis_dropped(Scene& s) {
  const auto [u, v] = s.split(s.make(), 1, 1);
  return {s.leaky(s.reshape(u, {s.shape(u)[0], 10, 12})), s.read(v)};
}

NodeIds normalized_slice(Scene& s) {
  const NodeId a = s.make(2);
  return {s.normalize(s.slice(a, 1, s.channels, s.channels), 1, 1e-2F),
          s.normalize(s.slice(a, 3, 3, 7), 3, 1e-2F)};
}

NodeIds operand_as_residual(Scene& s) {
  const NodeId a = s.make();
  return {s.read(s.join({a, s.plus(s.convolve(s.make(), s.channels, 3), a)}))};
}

/// The concat is as large as its producers' input, which dies as it is filled.
NodeIds as_large_as_its_source(Scene& s) {
  const auto [u, v] = s.split(s.make(2), 1, s.channels);
  return {s.read(s.join({s.leaky(v), s.leaky(u)})), s.read(s.join({s.leaky(u), s.sigmoid(v)}))};
}

NodeIds same_size_resize(Scene& s) {
  const NodeId resized =
      s.resize(s.make(), {tensor_of(i32, {10, 1}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}),
                          tensor_of(i32, {12, 1}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})});
  return {s.read(s.join({resized, s.make()}))};
}

const std::vector<Case> cases{
    on_axis(0),
    on_axis(1),
    on_axis(2),
    on_axis(3),
    {"OtherReaders", other_readers},
    {"PoolPyramid", pool_pyramid},
    {"Bottleneck", bottleneck},
    {"SwappedHalves", swapped_halves},
    {"Nested", nested},
    {"NestedAcrossAxes", nested_across_axes},
    {"DenseBlock", dense_block},
    {"SharedMiddle", shared_middle},
    {"SharedStart", shared_start},
    {"Repeated", repeated},
    {"WithInput", with_input},
    {"AsOutput", as_output},
    {"OperandAsOutput", operand_as_output},
    {"OperandAndConcatAsOutputs", operand_and_concat_as_outputs},
    {"ClassToken", class_token},
    {"Requantized", requantized},
    {"DetectionHead", detection_head},
    {"PackedAttention", packed_attention},
    {"InputsAsOutput", inputs_as_output, 2},
    {"UnevenSplitThenFactored", uneven_split_then_factored},
    {"SplitAxisDropped", split_axis_dropped},
    {"NormalizedSlice", normalized_slice},
    {"OperandAsResidual", operand_as_residual},
    {"AsLargeAsItsSource", as_large_as_its_source},
    {"SameSizeResize", same_size_resize},
};

class ZeroCopy : public testing::TestWithParam<Case> {
protected:
  static Explanation check(int64_t batch, int64_t channels, const CompileOptions& options) {
    SCOPED_TRACE(testing::Message() << "batch " << batch << ", " << channels << " channels, "
                                    << options.threads << " threads");
    Scene scene(batch, channels);
    return expect_right(scene.finish(GetParam().build(scene)), network_tolerance,
                        shared_compiler(options));
  }
};

/// One compiler sees all batch sizes, as when the batch changes between calls.
TEST_P(ZeroCopy, TakesTheStatedCopies) {
  for (const int threads : {1, 2}) {
    for (const int64_t batch : {1, 2, 3}) {
      for (const int64_t channels : {5, 16}) {
        EXPECT_EQ(check(batch, channels, {.threads = threads}).copies.size(), GetParam().copies)
            << "batch " << batch << ", " << channels << " channels";
      }
    }
  }
}

/// With 8 and 24 channels, roots fill whole blocks whose windows do not.
TEST_P(ZeroCopy, IsRightInBlocks) {
  for (const int64_t channels : {8, 24, 32}) {
    check(2, channels, {.threads = 2, .layout = Layout::blocked16});
  }
}

TEST_P(ZeroCopy, IsRightWhenDisabled) {
  check(2, 16, {.threads = 2, .disabled = {"in-place"}});
}

/// The driver compiles slowly, so the cases take turns on two kinds of device.
TEST_P(ZeroCopy, TakesTheSameCopiesOnVulkan) {
  const auto turn = std::ranges::find(cases, GetParam().name, &Case::name) - cases.begin();
  const bool on_gpu = turn % 2 == 0;
  pipeline::Compiler& compiler =
      vulkan_compiler({.gpu_tiles = on_gpu, .staged = on_gpu, .small_limits = on_gpu});
  Scene scene(2, turn / 2 % 2 == 0 ? 5 : 16);
  const Graph graph = scene.finish(GetParam().build(scene));
  EXPECT_EQ(expect_right(graph, network_tolerance, compiler).copies.size(), GetParam().copies);
}

INSTANTIATE_TEST_SUITE_P(, ZeroCopy, testing::ValuesIn(cases), testing::PrintToStringParamName());

TEST(ZeroCopyTails, KeepNaNsFromTheirNeighbours) {
  Net net;
  const NodeId clean = net.floats({2, 4, 30, 20});
  const NodeId dirty = net.floats({2, 4, 30, 20});
  const NodeIds parts{net.convolve(clean, 3), net.convolve(dirty, 5), net.convolve(clean, 13)};
  const NodeId joined = net.concat(parts, 1);
  const Graph graph =
      net.finish({net.convolve(joined, 8), net.max_pool(joined), net.convolve(parts[0], 8, 3),
                  net.convolve(parts[2], 8), net.reduce(parts[0], {1}, graph::Reducer::sum)});
  const Tensors inputs = inputs_for(graph);
  std::ranges::fill(inputs[1].values<float>(), NAN);
  for (const std::string& target : runnable_targets()) {
    for (const int threads : {1, 2, 3}) {
      pipeline::Compiler& compiler =
          shared_compiler({.threads = threads, .target = target, .disabled = {"winograd"}});
      EXPECT_TRUE(expect_right(graph, network_tolerance, compiler, inputs).copies.empty());
    }
  }
}

std::string layout_of_first_operand(int64_t first, int64_t second) {
  Net net;
  const NodeId x = net.floats({2, 4, 6, 6});
  const NodeId joined = net.concat({net.convolve(x, first), net.convolve(x, second)}, 1);
  const Explanation explanation =
      expect_right(net.finish({net.convolve(joined, 8)}), network_tolerance,
                   shared_compiler({.threads = 1, .layout = Layout::blocked16}));
  EXPECT_TRUE(explanation.copies.empty());
  return explanation.steps[0].layout;
}

TEST(Blocked16, ServesOnlyRootsOfWholeBlocksWithWindowsOnBlocks) {
  EXPECT_EQ(layout_of_first_operand(32, 16), "blocked16");
  EXPECT_EQ(layout_of_first_operand(40, 8), "channels-last");
  EXPECT_EQ(layout_of_first_operand(32, 8), "channels-last");
}

} // namespace
} // namespace sennit::test
