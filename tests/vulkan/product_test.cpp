// Each tile and each arithmetic of convolutions and matrix products, and f16 storage.
#include "evaluate/evaluate.hpp"
#include "support/random.hpp"
#include "support/vulkan.hpp"

#include <algorithm>
#include <cmath>
#include <regex>

namespace sennit::test {
namespace {

constexpr double f16_rounding = 0x1p-11;

void drop_matrices(vulkan::Target& target) {
  target.has_cooperative_matrix = false;
}

const VulkanSetup gpu{.gpu_tiles = true, .adjust = drop_matrices};
const VulkanSetup gpu_with_matrices{.gpu_tiles = true};
const CompileOptions in_f16{.precision = Precision::f16};

NodeId channels_last(Net& net, ElementType element, const Shape& shape) {
  return net.transpose(net.input({element, permuted(shape, {0, 2, 3, 1})}), {0, 3, 1, 2});
}

Graph layer(const Shape& image, int64_t outputs, int64_t taps, int64_t groups = 1) {
  Net net;
  const Shape shape{outputs, image[1] / groups, taps, taps};
  const NodeId weights = net.weights(shape, element_count(shape) / outputs);
  const NodeId y =
      net.convolution(channels_last(net, f32, image), weights, same_window(taps), groups);
  return net.finish({net.transpose(y, {0, 2, 3, 1})});
}

std::string kind_after_check(const Graph& graph, double tolerance, pipeline::Compiler& compiler) {
  return expect_right(graph, tolerance, compiler).steps.back().kind;
}

void resemble_a_desktop(vulkan::Target& target) {
  target.subgroup_size = target.least_subgroup_size = 32;
}

TEST(Tiles, GrowWithTheProblemAndTheDevice) {
  const auto tile_for = [](const Shape& image, int64_t outputs, const VulkanSetup& setup) {
    const Graph graph = layer(image, outputs, 1);
    return kind_after_check(graph, sum_tolerance(image[1]), vulkan_compiler(setup)).substr(16);
  };
  const VulkanSetup desktop{.gpu_tiles = true, .adjust = resemble_a_desktop};
  const VulkanSetup least{.gpu_tiles = true, .small_limits = true};
  EXPECT_EQ(tile_for({1, 4, 63, 65}, 252, desktop), "tiled 128x128");
  EXPECT_EQ(tile_for({1, 4, 63, 65}, 252, gpu), "tiled 128x64");
  EXPECT_EQ(tile_for({1, 4, 63, 65}, 252, least), "tiled 64x64");
  EXPECT_EQ(tile_for({2, 4, 90, 91}, 31, gpu), "tiled 128x32");
  EXPECT_EQ(tile_for({2, 20, 90, 91}, 16, gpu), "tiled 64x16");
  EXPECT_TRUE(tile_for({1, 4, 1, 2}, 70, {}).starts_with("direct"));
}

TEST(Tiles, ThinProblemsOnAGpuSkipSharedMemory) {
  pipeline::Compiler& compiler = vulkan_compiler(gpu);
  EXPECT_EQ(kind_after_check(layer({1, 3, 50, 51}, 12, 3), sum_tolerance(27), compiler),
            "convolution 3x3 direct 2x12");
  EXPECT_EQ(kind_after_check(layer({1, 512, 1, 1}, 50, 1), sum_tolerance(512), compiler),
            "convolution 1x1 direct 1x4");
  EXPECT_EQ(kind_after_check(layer({2, 24, 9, 11}, 24, 3, 24), sum_tolerance(9), compiler),
            "convolution 3x3 depthwise");
}

void drop_dot(vulkan::Target& target) {
  target.has_integer_dot = false;
}

void prefer_signed_dots(vulkan::Target& target) {
  drop_matrices(target);
  target.prefers_signed_dot = true;
}

TEST(IntegerProducts, AreExactWithAndWithoutDotProducts) {
  const auto build = [](ElementType element, const Shape& image, int64_t zero_point) {
    Net net;
    const NodeId x = channels_last(net, element, image);
    const NodeId weights = net.weights({18, image[1], 3, 3}, 1, i8);
    return net.finish({net.convolution(x, weights, same_window(3), 1, false, zero_point)});
  };
  const Graph wide = build(u8, {1, 22, 7, 6}, 201);
  EXPECT_TRUE(kind_after_check(wide, 0, vulkan_compiler()).ends_with("dot"));
  EXPECT_TRUE(kind_after_check(wide, 0, vulkan_compiler(gpu)).ends_with("tiled 64x64 dot"));
  EXPECT_TRUE(kind_after_check(wide, 0, vulkan_compiler({.gpu_tiles = true, .adjust = drop_dot}))
                  .ends_with("i32"));
  EXPECT_TRUE(kind_after_check(wide, 0, vulkan_compiler(gpu_with_matrices)).ends_with(" i8"));
  pipeline::Compiler& only_signed =
      vulkan_compiler({.gpu_tiles = true, .adjust = prefer_signed_dots});
  expect_right(wide, 0, only_signed);
  EXPECT_EQ(only_signed.dump(wide, "assembly").find("OpSUDot"), std::string::npos);
  EXPECT_NE(vulkan_compiler(gpu).dump(wide, "assembly").find("OpSUDot"), std::string::npos);
  // Several invocations share the channels, and the zero point must count once.
  EXPECT_TRUE(kind_after_check(build(i8, {1, 128, 1, 2}, -7), 0, vulkan_compiler(gpu))
                  .ends_with("direct 2x4 dot"));
}

TEST(F16, HalvesFeatureMapsAndWeightsButNotTheSignature) {
  Net net;
  const NodeId a = net.convolve(net.floats({1, 16, 8, 8}), 32, 3);
  const NodeId joined = net.concat({a, net.max_pool(a)}, 1);
  const Graph graph = net.finish({net.convolve(net.sigmoid(joined), 16)});
  const Explanation full = vulkan_compiler().compile(graph)->explain({});
  // Each layer rounds its operands, its result and up to 16 partial sums, all of about 1.
  const double tolerance = 2 * std::sqrt(3 + 16) * f16_rounding;
  for (const VulkanSetup& setup : {VulkanSetup{}, gpu}) {
    pipeline::Compiler& compiler = vulkan_compiler(setup, in_f16);
    const Explanation half = expect_right(graph, tolerance, compiler);
    EXPECT_EQ(half.arena_bytes * 2, full.arena_bytes);
    EXPECT_TRUE(half.copies.empty());
    EXPECT_EQ(half.steps[0].kind.ends_with("f16"), setup.gpu_tiles);
    // Sums in f16 would double the error of a deep network.
    EXPECT_EQ(compiler.dump(graph, "assembly").find("half %1 Fma"), std::string::npos);
    EXPECT_TRUE(setup.gpu_tiles || half.constant_bytes * 2 == full.constant_bytes);
  }
}

TEST(CooperativeMatrices, ServeRaggedProductsOfHalvesAndOfBytes) {
  for_each_seed(30, [](Random& random) {
    const int64_t groups = random.between(1, 2);
    const int64_t taps = random.pick<int64_t>({1, 3});
    const Shape image{random.between(1, 2), groups * random.between(13, 70), random.between(4, 40),
                      random.between(4, 40)};
    const int64_t outputs = groups * random.between(16, 70);
    Graph graph = layer(image, outputs, taps, groups);
    double tolerance = 4 * f16_rounding;
    if (random.one_in(2)) {
      Net net;
      const ElementType element = random.pick<ElementType>({u8, i8});
      const NodeId x =
          random.one_in(2) ? channels_last(net, element, image) : net.input({element, image});
      const NodeId weights = net.weights({outputs, image[1] / groups, taps, taps}, 1, i8);
      graph = net.finish(
          {net.convolution(x, weights, same_window(taps), groups, false, random.below(128))});
      tolerance = 0;
    }
    const std::string kind =
        kind_after_check(graph, tolerance, vulkan_compiler(gpu_with_matrices, in_f16));
    EXPECT_NE(kind.find("cooperative"), std::string::npos) << kind;
  });
}

TEST(CooperativeMatrices, TakeWeightsThatAreInputs) {
  Net net;
  const NodeId right = net.transpose(net.floats({3, 37, 45}), {0, 2, 1});
  const Graph graph = net.finish({net.matrix_product(net.floats({3, 50, 45}), right)});
  EXPECT_TRUE(kind_after_check(graph, 2 * std::sqrt(45) * f16_rounding,
                               vulkan_compiler(gpu_with_matrices, in_f16))
                  .starts_with("matrix product cooperative"));
}

template <int64_t Rows, int64_t Columns, int64_t Depth>
void list_matrices(vulkan::Target& target) {
  resemble_a_desktop(target);
  target.f16_matrices = {Rows, Columns, Depth};
}

/// lavapipe cannot run these, but every shader passes SPIR-V's validator, which checks the shapes.
TEST(CooperativeMatrices, HaveTheShapeThatTheDeviceLists) {
  const Graph graph = layer({1, 32, 64, 64}, 256, 1);
  const auto products = [&](void (*adjust)(vulkan::Target&)) {
    const std::string code =
        vulkan_compiler({.gpu_tiles = true, .adjust = adjust}, in_f16).dump(graph, "assembly");
    const std::regex product("OpCooperativeMatrixMulAddKHR");
    return std::distance(std::sregex_iterator(code.begin(), code.end(), product), {});
  };
  // A subgroup has 64 by 32 sums, and a slab 32 channels.
  EXPECT_EQ(products(list_matrices<16, 16, 16>), 4 * 2 * 2);
  EXPECT_EQ(products(list_matrices<16, 8, 16>), 4 * 4 * 2);
  EXPECT_EQ(products(list_matrices<8, 16, 32>), 8 * 2 * 1);
}

TEST(CompressedWeights, AreExpandedByEachKernel) {
  using graph::Code;
  for_each_seed(20, [](Random& random) {
    const Code code = random.pick<Code>({Code::u2, Code::i2, Code::u4, Code::i4, Code::nf4,
                                         Code::fp4, Code::e2m1, Code::u8, Code::i8});
    const graph::CompressedProduct product{code, random.one_in(4) ? 0U : 1U,
                                           random.pick<int64_t>({16, 32}),
                                           is_integer(code) ? random.between(0, 1) : 0};
    const Shape weights{4 * random.between(1, 12), product.block * random.between(1, 5)};
    Shape bytes = weights;
    bytes[product.packed_axis] /= codes_per_byte(code);
    const Shape blocks{weights[0], weights[1] / product.block};
    Net net;
    NodeIds operands{net.floats({random.pick<int64_t>({1, 3, 40}), weights[1]}),
                     net.weights(bytes, 1, u8), net.weights(blocks, weights[1])};
    if (is_integer(code) && random.one_in(2)) {
      operands.push_back(net.weights(blocks));
    }
    const Graph graph = net.finish(
        {net.add({product, operands, {f32, {net.shape(operands[0])[0], weights[0]}}, "product"})});
    const bool is_half = random.one_in(3);
    pipeline::Compiler& compiler =
        is_half ? vulkan_compiler(gpu_with_matrices, in_f16) : vulkan_compiler(gpu);
    const double tolerance = is_half ? 4 * f16_rounding : sum_tolerance(weights[1]);
    EXPECT_TRUE(kind_after_check(graph, tolerance, compiler).ends_with(name_of(code)));
  });
}

TEST(F16, LeavesSumsOfIntegersExact) {
  Net net;
  const auto bytes = [&](const Shape& shape) { return net.convert(net.input({i8, shape}), f32); };
  const NodeId sums = net.convert(net.matrix_product(bytes({20, 200}), bytes({200, 20})), i32);
  const Graph graph = net.finish({net.convert(sums, f32)});
  for (const std::set<std::string>& disabled : {std::set<std::string>{}, {"fuse"}}) {
    expect_right(graph, 0,
                 vulkan_compiler(gpu, {.precision = Precision::f16, .disabled = disabled}));
  }
}

TEST(F16, LeavesASoftmaxItsMask) {
  Net net;
  const NodeId scores = net.matrix_product(net.floats({4, 8}), net.weights({8, 8}, 8));
  const NodeId masked = net.plus(scores, net.number(-1e30));
  const Graph graph =
      net.finish({net.softmax(masked, 1), net.reduce(masked, {1}, graph::Reducer::sum)});
  expect_right(graph, sum_tolerance(8), vulkan_compiler({}, in_f16));
}

} // namespace
} // namespace sennit::test
