// Pools, reductions, softmax, normalization, resizes, gathers and maps against the evaluator.
#include "cpu/surroundings.hpp"

#include <cmath>

namespace sennit::test {
namespace {

using graph::Reducer;

Shape random_shape(Random& random, size_t rank) {
  Shape shape(rank);
  for (int64_t& extent : shape) {
    extent = random.between(1, 3);
  }
  for (int wide = 0; wide < 2; ++wide) {
    shape[random.below(rank)] = random.pick({5, 16, 19, 32, 45});
  }
  return shape;
}

Reducer random_reducer(Random& random) {
  return random.pick<Reducer>({Reducer::sum, Reducer::product, Reducer::minimum, Reducer::maximum});
}

ElementType random_number_type(Random& random) {
  return random.pick<ElementType>({f32, f32, f32, f32, f64, i8, u8, i32, i64});
}

ElementType random_element_type(Random& random) {
  return random.one_in(2) ? f32 : all_element_types[random.below(all_element_types.size())];
}

/// For a sum of elements up to 1.
double reduction_tolerance(int64_t terms) {
  return sum_tolerance(terms) * std::sqrt(terms);
}

void check(Surroundings& net, NodeId result, double tolerance) {
  const Graph graph = net.deliver(result);
  expect_right(graph, tolerance, shared_compiler(net.options()));
}

TEST(Pool, RandomOnesAgreeWithTheEvaluator) {
  for_each_seed(3, [](Random& random) {
    Surroundings net(random);
    Shape shape{random.between(1, 2), random.pick({1, 3, 16, 21, 32})};
    graph::Window window(2);
    for (graph::WindowAxis& axis : window) {
      axis = {random.one_in(12) ? 18 : random.between(1, 4), random.between(1, 3),
              random.pick({1, 1, 2})};
      axis.pad_before = random.between(0, axis.span() / 2);
      axis.pad_after = random.between(0, axis.span() / 2);
      shape.push_back(axis.span() + random.pick({0, 1, 4, 11, 36}));
    }
    const NodeId x = net.operand(shape, random_number_type(random));
    check(net, net.pool(x, window, random_reducer(random)),
          reduction_tolerance(window[0].taps * window[1].taps));
  });
}

TEST(Reduce, RandomOnesAgreeWithTheEvaluator) {
  for_each_seed(3, [](Random& random) {
    Surroundings net(random);
    const Shape shape = random_shape(random, random.between(1, 4));
    Axes axes = random.permutation(shape.size());
    axes.resize(std::min<size_t>(shape.size(), random.between(1, 2)));
    const NodeId x = net.operand(shape, random_number_type(random));
    check(net, net.reduce(x, axes, random_reducer(random)),
          reduction_tolerance(element_count(permuted(shape, axes))));
  });
}

TEST(SoftmaxAndNormalize, RandomOnesAgreeWithTheEvaluator) {
  for_each_seed(3, [](Random& random) {
    Surroundings net(random);
    const Shape shape = random_shape(random, random.between(1, 4));
    const size_t axis = random.below(shape.size());
    const NodeId x = net.operand(shape);
    // Normalizing divides the error of the mean by no less than the root of epsilon.
    constexpr float epsilon = 0.01F;
    check(net, random.one_in(2) ? net.softmax(x, axis) : net.normalize(x, axis, epsilon),
          sum_tolerance(shape[axis]) / std::sqrt(epsilon));
  });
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

Tensor random_indices(Random& random, const Shape& shape, int64_t low, int64_t high,
                      ElementType element = i32) {
  std::vector<double> indices(element_count(shape));
  for (double& index : indices) {
    index = static_cast<double>(random.between(low, high));
  }
  return tensor_of(element, shape, indices);
}

TEST(Resize, RandomTablesAgreeWithTheEvaluator) {
  for_each_seed(4, [](Random& random) {
    Surroundings net(random);
    const Shape shape = random_shape(random, 4);
    const int64_t taps = random.pick({1, 1, 2, 4});
    Tensors tables;
    for (const size_t axis : {2, 3}) {
      tables.push_back(random_indices(random, {random.pick({1, 4, 21}), taps}, 0, shape[axis] - 1));
    }
    for (size_t i = 0; i < 2 && taps > 1; ++i) {
      tables.push_back(varied({f32, tables[i].shape()}, i, 1 / std::sqrt(taps)));
    }
    const NodeId x = net.operand(shape, taps == 1 ? random_element_type(random) : f32);
    check(net, net.resize(x, tables), sum_tolerance(taps * taps));
  });
}

TEST(Gather, RandomOnesAgreeWithTheEvaluator) {
  for_each_seed(3, [](Random& random) {
    Surroundings net(random);
    const Shape shape = random_shape(random, random.between(1, 3));
    const size_t axis = random.below(shape.size());
    const auto picks = random.pick<Shape>({{1}, {7}, {19}, {2, 17}});
    const NodeId x = net.operand(shape, random_element_type(random));
    // Indices that come from an input lie anywhere, and are mostly clamped.
    const NodeId indices =
        random.one_in(3)
            ? net.operand(picks, random.pick<ElementType>({i8, u8, i32, u32, i64, u64}))
            : net.constant(random_indices(random, picks, -shape[axis], shape[axis] - 1,
                                          random.pick<ElementType>({i32, i64})));
    check(net, net.gather(x, indices, axis), sum_tolerance(1));
  });
}

TEST(Map, RandomOnesAgreeWithTheEvaluator) {
  for_each_seed(3, [](Random& random) {
    Surroundings net(random);
    const Shape shape = random_shape(random, random.between(1, 5));
    const ElementType element = random_element_type(random);
    const NodeIds operands{net.operand(shape, boolean), net.operand(shape, element),
                           net.operand(shape, element)};
    check(net,
          net.map("choose", operands,
                  [](const kernel::Exprs& x) { return select(x[0], x[1], x[2]); }),
          sum_tolerance(1));
  });
}

} // namespace
} // namespace sennit::test
