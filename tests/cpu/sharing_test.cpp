// What the steps and the plans of a model share, and what the back end lets go of.
#include "backend/cpu/backend.hpp"
#include "memory/arena.hpp"
#include "memory/place.hpp"
#include "runtime/cpu/executor.hpp"
#include "support/run.hpp"

#include <memory>
#include <vector>

namespace sennit::test {
namespace {

memory::Schedule schedule_of(const Graph& graph) {
  memory::Schedule schedule = memory::place(graph, {});
  memory::assign_arena(schedule, true);
  return schedule;
}

TEST(Choices, AreEqualForStepsThatDifferOnlyInBuffersAndWeights) {
  Net net;
  const NodeId first = net.convolve(net.floats({1, 16, 9, 9}), 16);
  const NodeId second = net.convolve(first, 16, 3);
  const NodeId third = net.convolve(second, 16, 3);
  const NodeId square = net.times(third, third);
  const NodeId product = net.times(square, second);
  const NodeId sum = net.plus(product, third);
  const Graph graph = net.finish({net.convolve(net.times(sum, first), 4)});
  const std::vector<cpu::Choice> choices = cpu::select(
      graph, schedule_of(graph), {cpu::find_target("host")}, [](const auto&...) { return false; });
  std::vector<size_t> firsts;
  firsts.reserve(choices.size());
  for (const cpu::Choice& choice : choices) {
    firsts.push_back(std::ranges::find(choices, choice.key, &cpu::Choice::key) - choices.begin());
  }
  EXPECT_EQ(firsts, (std::vector<size_t>{0, 1, 1, 3, 4, 5, 4, 7}));
  expect_right(graph);
}

class Plans : public testing::Test {
protected:
  /// Multiplies by weights that stay, and then by some that depend on the number of rows.
  backend::Compilation compile(int64_t rows, int64_t shift = 0) {
    Net net;
    const NodeId x = net.matrix_product(net.floats({rows, 16}), net.constant(weights));
    const NodeId y = net.matrix_product(x, net.constant(varied({f32, {16, 16}}, rows)));
    const Graph graph =
        net.finish({net.map("shift", {y}, [&](const kernel::Exprs& e) { return e[0] + shift; })});
    return backend.compile(graph, schedule_of(graph));
  }

  graph::Constant weights = graph::Constant::unique(varied({f32, {16, 16}}, 0));
  cpu::Backend backend{{cpu::find_target("host")}, nullptr, 2};
};

TEST_F(Plans, KeepPackedWeightsOnlyWhileInUse) {
  const backend::Compilation first = compile(48);
  {
    const backend::Compilation held = compile(96);
    compile(96);
    EXPECT_EQ(backend.statistics().constants_packed, 3);
  }
  compile(96);
  EXPECT_EQ(backend.statistics().constants_packed, 4);
}

TEST_F(Plans, FreeOldKernelsOnceThereAreTooMany) {
  const std::weak_ptr<const void> code =
      dynamic_cast<const cpu::Executable&>(*compile(48).executable).program().code;
  compile(48, 1);
  EXPECT_FALSE(code.expired());
  for (int64_t shift = 2; shift < 8; ++shift) {
    compile(48, shift);
  }
  EXPECT_TRUE(code.expired());
}

} // namespace
} // namespace sennit::test
