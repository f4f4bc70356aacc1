// The kernels beside products that only a GPU gets: fused attention, and transposition by tiles.
#include "support/random.hpp"
#include "support/vulkan.hpp"

#include <cmath>

namespace sennit::test {
namespace {

void allow_many_buffers(vulkan::Target& target) {
  target.most_buffers = 16;
}

const VulkanSetup gpu{.gpu_tiles = true, .small_limits = true, .adjust = allow_many_buffers};

struct Extents {
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t features;
};

/// Hides all keys before `first_key`, and whatever is added to the other scores.
void check_attention(const Extents& of, int64_t first_key, bool squares_weights) {
  Net net;
  const NodeId keys = net.transpose(net.floats({2, of.keys, of.depth}), {0, 2, 1});
  const NodeId scores = net.matrix_product(net.floats({2, of.queries, of.depth}), keys);
  const Tensor mask(f32, {of.keys});
  std::fill_n(mask.values<float>().begin(), first_key, -INFINITY);
  NodeId weights = net.softmax(net.plus(scores, net.constant(mask)), 2);
  if (squares_weights) {
    weights =
        net.map("square", {weights}, [](const kernel::Exprs& x) { return x[0] * x[0] + 0.5; });
  }
  const Graph graph =
      net.finish({net.matrix_product(weights, net.floats({2, of.keys, of.features}))});
  const Explanation plan =
      expect_right(graph, sum_tolerance(of.keys + of.depth), vulkan_compiler(gpu));
  ASSERT_EQ(plan.steps.size(), 1);
  EXPECT_EQ(plan.steps[0].kind, "attention");
}

TEST(Attention, TakesAnyNumberOfBlocksAndSlabs) {
  check_attention({1, 3, 5, 2}, 1, false);
  check_attention({13, 64, 16, 64}, 1, false);
  check_attention({70, 131, 38, 141}, 1, false);
}

TEST(Attention, PassesOverBlocksThatAreMaskedWhole) {
  check_attention({9, 150, 8, 8}, 130, false);
}

TEST(Attention, GivesNaNsIfAllIsMasked) {
  check_attention({9, 70, 8, 8}, 70, false);
}

TEST(Attention, AppliesAFunctionToTheFinalWeights) {
  check_attention({20, 100, 12, 70}, 66, true);
}

TEST(Transposition, GoesByTilesWhereBothAxesAreLong) {
  for_each_seed(30, [](Random& random) {
    const ElementType element = random.pick<ElementType>({f32, u8, f16, i64, boolean});
    const Shape shape{random.between(1, 3), random.between(16, 70), random.between(1, 3),
                      random.between(16, 70)};
    Net net;
    NodeId result = net.transpose(net.input({element, shape}), {0, 3, 2, 1});
    if (element == f32) {
      result = net.plus(result, net.weights({shape[1]}));
    }
    const Explanation plan = expect_right(net.finish({result}), 0, vulkan_compiler(gpu));
    EXPECT_TRUE(plan.steps.back().kind.ends_with("tiled")) << plan.steps.back().kind;
  });
}

} // namespace
} // namespace sennit::test
