// Random graphs of kernels and views give the same values however their tensors are placed.
#include "evaluate/evaluate.hpp"
#include "graph/text.hpp"
#include "memory/random_graph.hpp"
#include "support/vulkan.hpp"

namespace sennit::test {
namespace {

Shape small_image(Random& random) {
  return {random.between(1, 3), random.pick({3, 16, 16}), 4, 8};
}

TEST(RandomGraphs, AgreeWithCopyingAndWithTheEvaluator) {
  for_each_seed(1, [](Random& random) {
    const Layout layout = random.pick<Layout>({Layout::channels_last, Layout::blocked16});
    const GuardSide side = random.pick<GuardSide>({GuardSide::before, GuardSide::after});
    const Graph graph = random_graph(random, small_image(random));
    const Tensors inputs = inputs_for(graph);
    pipeline::Compiler& placing = shared_compiler({.threads = 1, .layout = layout});
    pipeline::Compiler& copying = shared_compiler({.threads = 1, .disabled = {"in-place"}});

    const Tensors placed = run(placing, graph, inputs, side).outputs;
    ASSERT_TRUE(agree(placed, graph::evaluate(graph, inputs), network_tolerance))
        << graph::print(graph) << placing.dump(graph, "place");
    ASSERT_TRUE(agree(run(copying, graph, inputs, side).outputs, placed, network_tolerance))
        << graph::print(graph) << copying.dump(graph, "place");
  });
}

TEST(RandomGraphsOnVulkan, AgreeWithTheEvaluator) {
  for_each_seed(30, [](Random& random) {
    const VulkanSetup setup{.gpu_tiles = random.one_in(2), .small_limits = random.one_in(2)};
    const Layout layout = random.one_in(4) ? Layout::blocked16 : Layout::channels_last;
    expect_right(random_graph(random, small_image(random)), network_tolerance,
                 vulkan_compiler(setup, {.layout = layout}));
  });
}

} // namespace
} // namespace sennit::test
