// Random control-flow graphs against the scalar interpreter, under each way of blending.
#include "kernel/support.hpp"
#include "kernel/text.hpp"
#include "vectorize/blend_cost.hpp"
#include "vectorize/random_control_flow.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <iostream>

namespace sennit::vectorize {
namespace {

using namespace kernel;

/// Edge masks, the frontier method, and that together with diagrams.
const std::array<Options, 3> methods{{{.simplify_blends = false}, {.decision_diagram = false}, {}}};

uint32_t setting(const char* name, uint32_t otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoul(value);
}

Function vectorized(const RandomControlFlow& graph, const Options& options) {
  Builder b("vectorized");
  graph.emit_vectorized(b, b.parameter(Type::buffer(ElementType::i32)), options);
  return b.finish();
}

TEST(RandomControlFlow, AgreesWithTheInterpreterOnEveryAssignment) {
  const uint32_t first = setting("SENNIT_TEST_SEED", 0);
  for (uint32_t seed = first, end = first + setting("SENNIT_TEST_CASES", 3000); seed < end;
       ++seed) {
    const RandomControlFlow graph(seed, std::array{1, 4, 8, 8, 16}.at(seed % 5), seed % 3 != 0);
    const Tensor expected = graph.new_memory();
    graph.interpret(expected);
    for (Options options : methods) {
      options.skip_arms = seed % 7 != 0;
      const Function function = vectorized(graph, options);
      const Tensor actual = graph.new_memory();
      interpret(function, {actual});
      ASSERT_EQ(std::memcmp(actual.data(), expected.data(), actual.bytes()), 0)
          << "SENNIT_TEST_SEED=" << seed << '\n'
          << print(graph.function()) << print(function);
    }
  }
}

TEST(BlendCosts, BetterMethodsSaveOnRandomGraphs) {
  constexpr int graphs = 3000;
  std::array<double, 3> means{};
  for (uint32_t seed = 0; seed < graphs; ++seed) {
    const RandomControlFlow graph(seed, 8, false);
    for (size_t method = 0; method < methods.size(); ++method) {
      const Function function = vectorized(graph, methods.at(method));
      const Cost cost = blend_cost(function, function.body);
      means.at(method) += (cost.selects + cost.mask_operations) / double{graphs};
    }
  }
  std::cout << "edge masks " << means[0] << ", frontier " << means[1] << ", both " << means[2]
            << '\n';
  EXPECT_LE(means[1], 0.85 * means[0]);
  EXPECT_LE(means[2], 0.60 * means[0]);
}

} // namespace
} // namespace sennit::vectorize
