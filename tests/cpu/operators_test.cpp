// Pools, reductions, softmax, normalization, resizes, gathers and maps against the evaluator.
#include "support/cases.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::test {
namespace {

using graph::Reducer;

TEST(Pool, RandomOnesAgreeWithTheEvaluator) {
  check_on_cpu(3, random_pool);
}

TEST(Window, PlanarMapsAndWideWindowsAreStaged) {
  for_each_seed(6, [](Random& random) {
    Net net;
    const bool is_planar = random.one_in(2);
    const int64_t channels = is_planar ? random.pick({2, 3, 19}) : random.pick({16, 19});
    const int64_t taps = is_planar ? random.pick({2, 3, 9}) : random.pick({17, 31});
    const graph::Window window{
        {random.between(2, 3), random.between(1, 2), random.between(1, 2), 2, 1},
        {taps, random.between(1, 3), random.between(1, 2), taps - 1, taps}};
    const int64_t rows = random.pick({3, 150});
    const int64_t columns = random.pick({24, 45, 1100});
    const NodeId x = is_planar
                         ? net.floats({2, channels, rows, columns})
                         : net.transpose(net.floats({2, rows, columns, channels}), {0, 3, 1, 2});
    const NodeId y =
        random.one_in(2)
            ? net.pool(x, window, Reducer::maximum)
            : net.convolution(x, net.weights({channels, 1, window[0].taps, taps}, taps), window,
                              channels);
    const Explanation plan = expect_right(net.finish({net.leaky(y)}), network_tolerance,
                                          shared_compiler(random_options(random)));
    EXPECT_TRUE(std::ranges::any_of(plan.steps, [&](const StepReport& step) {
      return step.kind.ends_with(is_planar ? "planar" : "staged");
    }));
  });
}

TEST(PartialSort, RandomOnesAgreeWithTheEvaluator) {
  for_each_seed(3, [](Random& random) {
    Surroundings net(random);
    const auto element = random.pick<ElementType>({i8, u8, i16, i32, u32, i64, u64});
    const int64_t length = random.pick({1, 2, 7, 16, 33, 300, 2000});
    const int64_t count =
        random.pick({1, length, random.between(1, length), std::min<int64_t>(length, 16)});
    const NodeId keys = net.operand({random.between(1, 3), random.pick({1, 9}), length}, element);
    expect_right(net.finish({net.partial_sort(keys, count)}), 0,
                 shared_compiler(random_options(random)));
  });
}

TEST(Map, FewColumnsAreInterleaved) {
  for (const int64_t columns : {2, 3, 4}) {
    for (const ElementType element : {u8, f32, i64}) {
      Net net;
      const NodeId x = net.input({element, {2, columns, 37}});
      expect_right(net.finish({net.transpose(x, {0, 2, 1})}), 0);
    }
  }
}

TEST(Reduce, RandomOnesAgreeWithTheEvaluator) {
  check_on_cpu(3, random_reduce);
}

TEST(SoftmaxAndNormalize, RandomOnesAgreeWithTheEvaluator) {
  check_on_cpu(3, random_softmax_or_normalize);
}

TEST(RowOperators, WorkAlongEveryAxisInBothOrders) {
  for (size_t axis = 0; axis < 4; ++axis) {
    Net net;
    NodeIds outputs;
    const NodeId planar = net.floats({3, 19, 5, 18});
    for (const NodeId x : {planar, net.max_pool(planar, 1)}) {
      outputs.insert(outputs.end(),
                     {net.softmax(net.times(x, net.number(128)), axis),
                      net.normalize(x, axis, 0.01F), net.reduce(x, {axis}, Reducer::sum)});
    }
    expect_right(net.finish(outputs), reduction_tolerance(19));
  }
}

/// Terms that are nearly equal all round the same way, so that their errors add up.
TEST(RowOperators, StayAccurateOverLongFlatRows) {
  constexpr int64_t length = 200'003;
  for (const size_t axis : {0, 1}) {
    Net net;
    const NodeId x = net.floats(axis == 0 ? Shape{length, 3} : Shape{3, length});
    const Graph graph =
        net.finish({net.reduce(x, {axis}, Reducer::sum), net.normalize(x, axis, 1)});
    const Tensors inputs{varied(graph[graph.inputs[0]].type, 1, 0.002)};
    for (float& value : inputs[0].values<float>()) {
      value += 0.3F;
    }
    // No more than 128 terms are summed in f32.
    expect_right(graph, 128 * 0x1p-24, shared_compiler(), inputs);
  }
}

TEST(Extremes, AreNaNWhereverTheNaNIs) {
  Net net;
  const NodeId x = net.floats({1, 19, 3, 18});
  NodeIds outputs;
  for (const Reducer reducer : {Reducer::minimum, Reducer::maximum}) {
    outputs.insert(outputs.end(), {net.pool(x, same_window(3), reducer),
                                   net.reduce(x, {1}, reducer), net.reduce(x, {3}, reducer)});
  }
  const Graph graph = net.finish(outputs);
  const Tensors inputs = inputs_for(graph);
  for (int64_t i = 0; i < inputs[0].size(); i += 23) {
    inputs[0].values<float>()[i] = i % 4 == 0 ? -INFINITY : NAN;
  }
  for (const std::string& target : runnable_targets()) {
    expect_right(graph, 0, shared_compiler({.threads = 1, .target = target}), inputs);
  }
}

TEST(Resize, RandomTablesAgreeWithTheEvaluator) {
  check_on_cpu(4, random_resize);
}

TEST(Gather, RandomOnesAgreeWithTheEvaluator) {
  check_on_cpu(3, random_gather);
}

TEST(Gather, ReachesAlongAnAxisThatIsLongerThanItsMemory) {
  constexpr int64_t repeats = (int64_t{1} << 32) + 1;
  Net net;
  const NodeId repeated =
      net.reshape(net.broadcast(net.floats({3, 1}), {3, repeats}), {3 * repeats});
  const Graph graph = net.finish({net.gather(repeated, net.input({i64, {4}}), 0)});
  const Tensors inputs{tensor_of(f32, {3, 1}, {5, 6, 7}),
                       tensor_of(i64, {4}, {1000, repeats - 1, repeats, -1})};
  EXPECT_TRUE(
      agree(run(shared_compiler(), graph, inputs).outputs, {tensor_of(f32, {4}, {5, 5, 6, 7})}));
}

TEST(Map, RandomOnesAgreeWithTheEvaluator) {
  check_on_cpu(3, random_map);
}

} // namespace
} // namespace sennit::test
