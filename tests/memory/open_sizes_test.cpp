// Plans that were traced at one shape are right at the others that pass their guards.
#include "compile/plan_cache.hpp"
#include "evaluate/evaluate.hpp"
#include "graph/text.hpp"
#include "memory/random_graph.hpp"
#include "memory/verify.hpp"
#include "support/run.hpp"

namespace sennit::test {
namespace {

/// Batch, rows and columns.
constexpr std::array<OpenAxes, 2> open_axes{0b1101, 0b1101};

/// The message of the error, if there is one.
std::string failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_NE(error.kind(), ErrorKind::internal) << error.what();
    return error.what();
  }
  return "";
}

/// The first, some with its remainders, and some with sizes that the graphs also have as constants.
std::vector<Shape> random_shapes(Random& random) {
  const Shape first{random.between(1, 3), random.pick({3, 16, 16}), random.between(4, 7),
                    random.between(8, 11)};
  std::vector<Shape> shapes(5, first);
  shapes[1][2] += 4;
  shapes[1][3] += 4;
  shapes[2][0] = first[0] == 1 ? 1 : 5 - first[0];
  shapes[2][3] = random.between(4, 15);
  shapes[3][2] = random.between(4, 15);
  shapes[4][random.pick<size_t>({0, 2, 3})] = random.pick({0, 1, 2, 3, 5, 16, first[2], first[3]});
  return shapes;
}

TEST(RandomGraphs, AreRightAtShapesThatTheyWereNotTracedAt) {
  int64_t seeds = 0;
  int64_t bound = 0;
  for_each_seed(2, [&](Random& random) {
    const CompileOptions options{.threads = static_cast<int>(random.between(1, 2)),
                                 .layout =
                                     random.one_in(4) ? Layout::blocked16 : Layout::channels_last};
    const GuardSide side = random.pick<GuardSide>({GuardSide::before, GuardSide::after});
    const std::vector<Shape> shapes = random_shapes(random);
    const auto graph_for = [&](const Sizes& image) {
      Random same = random;
      return random_graph(same, image);
    };
    graph::Body body{Digest::unique(), random_graph_outputs};
    body.lower = [&](graph::Builder& builder, const NodeIds& inputs) {
      return splice(builder, graph_for(builder.shape(inputs[0])), inputs);
    };

    pipeline::Observer observer;
    pipeline::PlanCache plans(shared_compiler(options), &observer);
    for (const Shape& shape : shapes) {
      SCOPED_TRACE(testing::PrintToString(shape));
      const Tensors inputs{varied({f32, shape}, 0), varied({f32, shape}, 1)};
      const size_t traces = observer.schedules.size();
      Graph fixed;
      runtime::SizedProgram found;
      const std::string failure = failure_of([&] { fixed = graph_for(shape); });
      ASSERT_EQ(
          failure_of([&] { found = plans.find(body, {inputs, open_axes}, pipeline::Goal::model); }),
          failure);
      if (!failure.empty()) {
        continue;
      }
      bound += observer.schedules.size() == traces && shape != shapes[0] ? 1 : 0;
      const runtime::SharedStage& stage = found.program->only_stage;
      ASSERT_TRUE(agree(run(*stage, found.sizes, inputs, side), graph::evaluate(fixed, inputs),
                        network_tolerance))
          << graph::print(fixed);
      const SizeScope scope(found.sizes);
      memory::verify(observer.schedules.at(stage));
    }
    ++seeds;
  });
  RecordProperty("bound", bound);
  EXPECT_GT(bound, seeds);
}

} // namespace
} // namespace sennit::test
