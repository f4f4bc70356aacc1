// Generated kernels against the evaluator, with a CPU's tiles and a GPU's, and at the least limits.
#include "support/cases.hpp"
#include "support/vulkan.hpp"

#include <cmath>

namespace sennit::test {
namespace {

using graph::Reducer;

/// Random surroundings read more inputs than the least limits allow buffers.
void allow_many_buffers(vulkan::Target& target) {
  target.most_buffers = 16;
}

void drop_widths(vulkan::Target& target) {
  target.has_i64 = target.has_i8 = target.has_8_bit_storage = false;
}

/// As RDNA2.
void prefer_signed_dots_to_matrices(vulkan::Target& target) {
  target.has_cooperative_matrix = false;
  target.prefers_signed_dot = true;
}

const std::vector<VulkanSetup> setups{
    {},
    {.gpu_tiles = true},
    {.gpu_tiles = true, .adjust = drop_widths},
    {.gpu_tiles = true, .adjust = prefer_signed_dots_to_matrices},
    {.gpu_tiles = true, .small_limits = true, .adjust = allow_many_buffers}};

/// The driver compiles slowly, so there are few cases unless `SENNIT_TEST_CASES` asks for more.
void check_on_vulkan(uint32_t thinning, Case (*make)(Random&)) {
  for_each_seed(thinning, [&](Random& random) {
    const auto [graph, tolerance] = make(random);
    const Layout layout = random.one_in(4) ? Layout::blocked16 : Layout::channels_last;
    expect_right(graph, tolerance, vulkan_compiler(random.pick(setups), {.layout = layout}));
  });
}

TEST(RandomKernels, Convolutions) {
  check_on_vulkan(60, random_convolution);
}

TEST(RandomKernels, IntegerConvolutions) {
  check_on_vulkan(100, random_integer_convolution);
}

TEST(RandomKernels, MatrixProducts) {
  check_on_vulkan(60, random_matrix_product);
}

TEST(RandomKernels, Attention) {
  check_on_vulkan(40, random_attention);
}

TEST(RandomKernels, Pools) {
  check_on_vulkan(50, random_pool);
}

TEST(RandomKernels, Reductions) {
  check_on_vulkan(20, random_reduce);
}

TEST(RandomKernels, SoftmaxAndNormalize) {
  check_on_vulkan(30, random_softmax_or_normalize);
}

TEST(RandomKernels, Resizes) {
  check_on_vulkan(40, random_resize);
}

TEST(RandomKernels, Gathers) {
  check_on_vulkan(30, random_gather);
}

TEST(RandomKernels, Maps) {
  check_on_vulkan(30, random_map);
}

void drop_subgroups(vulkan::Target& target) {
  target.has_subgroup_arithmetic = false;
}

TEST(SharedRows, KeepNaNsAndInfinitiesWithAndWithoutSubgroups) {
  Net net;
  const NodeId x = net.floats({5, 300});
  const Graph graph =
      net.finish({net.reduce(x, {1}, Reducer::maximum), net.reduce(x, {1}, Reducer::minimum),
                  net.softmax(x, 1), net.normalize(x, 1, 0.01F)});
  const Tensors inputs = inputs_for(graph);
  const std::span<float> values = inputs[0].values<float>();
  values[0] = NAN;
  values[300 + 299] = NAN;
  values[600 + 77] = -INFINITY;
  values[900 + 78] = INFINITY;
  for (const bool has_subgroups : {true, false}) {
    pipeline::Compiler& compiler =
        vulkan_compiler({.gpu_tiles = true, .adjust = has_subgroups ? nullptr : drop_subgroups});
    expect_right(graph, sum_tolerance(300) * 10, compiler, inputs);
    EXPECT_EQ(compiler.dump(graph, "assembly").find("OpGroupNonUniformFMax") != std::string::npos,
              has_subgroups);
  }
}

} // namespace
} // namespace sennit::test
