#include "support/cases.hpp"

#include <cmath>

namespace sennit::test {
namespace {

using graph::Reducer;
using graph::Window;
using graph::WindowAxis;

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

Tensor random_indices(Random& random, const Shape& shape, int64_t low, int64_t high,
                      ElementType element = i32) {
  std::vector<double> indices(element_count(shape));
  for (double& index : indices) {
    index = static_cast<double>(random.between(low, high));
  }
  return tensor_of(element, shape, indices);
}

NodeId random_weights(Random& random, Surroundings& net, const Shape& shape, int64_t terms) {
  if (random.one_in(4)) {
    return net.times(net.operand(shape), net.number(1 / std::sqrt(terms)));
  }
  return net.weights(shape, terms, random.pick<ElementType>({f32, f32, f32, f16, bf16}));
}

struct Geometry {
  Window window;
  int64_t groups = 1;
  Shape input;
  Shape weights;
};

Geometry random_geometry(Random& random) {
  const Window window =
      random.one_in(6) ? Window(2) : Window{random_axis(random), random_axis(random)};
  const bool is_depthwise = random.one_in(5);
  const int64_t groups =
      is_depthwise ? random.pick({3, 16, 21, 32}) : random.pick({1, 1, 1, 2, 3, 8});
  const int64_t channels = is_depthwise ? 1 : random.pick({1, 3, 4, 8, 16, 17, 32});
  const int64_t outputs = is_depthwise       ? random.pick({1, 1, 2})
                          : random.one_in(5) ? channels
                                             : random.pick({1, 5, 16, 35, 70});
  return {window,
          groups,
          {random.pick({1, 1, 2, 3}), groups * channels, random_extent(random, window[0]),
           random_extent(random, window[1])},
          {groups * outputs, channels, window[0].taps, window[1].taps}};
}

} // namespace

double reduction_tolerance(int64_t terms) {
  return sum_tolerance(terms) * std::sqrt(terms);
}

WindowAxis random_axis(Random& random) {
  WindowAxis axis{random.pick({1, 1, 2, 3, 3, 3, 5, 7}), random.pick({1, 1, 1, 2, 2, 3}),
                  random.pick({1, 1, 1, 1, 2, 3})};
  if (!random.one_in(3)) {
    axis.pad_before = random.between(0, axis.span());
    axis.pad_after = random.between(0, axis.span());
  }
  return axis;
}

int64_t random_extent(Random& random, const WindowAxis& axis) {
  return std::max<int64_t>(1, axis.span() - axis.pad_before - axis.pad_after) +
         random.between(0, random.one_in(3) ? 2 : 20);
}

Case random_pool(Random& random) {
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
  return {net.deliver(net.pool(x, window, random_reducer(random))),
          reduction_tolerance(window[0].taps * window[1].taps)};
}

Case random_reduce(Random& random) {
  Surroundings net(random);
  const Shape shape = random_shape(random, random.between(1, 4));
  Axes axes = random.permutation(shape.size());
  axes.resize(std::min<size_t>(shape.size(), random.between(1, 2)));
  const NodeId x = net.operand(shape, random_number_type(random));
  return {net.deliver(net.reduce(x, axes, random_reducer(random))),
          reduction_tolerance(element_count(permuted(shape, axes)))};
}

Case random_softmax_or_normalize(Random& random) {
  Surroundings net(random);
  const Shape shape = random_shape(random, random.between(1, 4));
  const size_t axis = random.below(shape.size());
  const NodeId x = net.operand(shape);
  // Normalizing divides the error of the mean by no less than the root of epsilon.
  constexpr float epsilon = 0.01F;
  return {net.deliver(random.one_in(2) ? net.softmax(x, axis) : net.normalize(x, axis, epsilon)),
          sum_tolerance(shape[axis]) / std::sqrt(epsilon)};
}

Case random_resize(Random& random) {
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
  return {net.deliver(net.resize(x, tables)), sum_tolerance(taps * taps)};
}

Case random_gather(Random& random) {
  Surroundings net(random);
  const Shape shape = random_shape(random, random.between(1, 3));
  const size_t axis = random.below(shape.size());
  const auto picks = random.pick<Shape>({{1}, {7}, {19}, {2, 17}});
  const NodeId x = net.operand(shape, random_element_type(random));
  // Indices that come from an input lie anywhere, and are mostly clamped.
  const NodeId indices =
      random.one_in(3) ? net.operand(picks, random.pick<ElementType>({i8, u8, i32, u32, i64, u64}))
                       : net.constant(random_indices(random, picks, -shape[axis], shape[axis] - 1,
                                                     random.pick<ElementType>({i32, i64})));
  return {net.deliver(net.gather(x, indices, axis)), sum_tolerance(1)};
}

Case random_map(Random& random) {
  Surroundings net(random);
  const Shape shape = random_shape(random, random.between(1, 5));
  const ElementType element = random_element_type(random);
  const NodeIds operands{net.operand(shape, boolean), net.operand(shape, element),
                         net.operand(shape, element)};
  return {net.deliver(net.map("choose", operands,
                              [](const kernel::Exprs& x) { return select(x[0], x[1], x[2]); })),
          sum_tolerance(1)};
}

Case random_convolution(Random& random) {
  Surroundings net(random);
  const auto [window, groups, input, shape] = random_geometry(random);
  const NodeId x = net.operand(input);
  const NodeId weights = random_weights(random, net, shape, element_count(shape) / shape[0]);
  return {net.deliver(net.convolution(x, weights, window, groups)),
          sum_tolerance(element_count(shape) / shape[0])};
}

Case random_integer_convolution(Random& random) {
  Surroundings net(random);
  const auto [window, groups, input, shape] = random_geometry(random);
  const auto element = random.pick<ElementType>({u8, i8});
  const int64_t zero_point = lowest(element).to_integer() + random.pick({0, 128, 255, 37});
  const NodeId x = net.operand(input, element);
  NodeId weights = net.weights(shape, 1, i8);
  if (random.one_in(3)) {
    weights = net.plus(net.convert(weights, i16), net.scalar(Scalar::from_integer(i16, 100)));
  }
  return {net.deliver(net.convolution(x, weights, window, groups, false, zero_point)), 0};
}

Case random_matrix_product(Random& random) {
  Surroundings net(random);
  const int64_t terms = random.pick({1, 2, 7, 16, 33, 64, 300});
  const auto shape = [&](int64_t rows, int64_t columns) {
    Shape extents = random.pick<Shape>({{}, {}, {1}, {3}, {2, 1}, {2, 3}});
    extents.insert(extents.end(), {rows, columns});
    return extents;
  };
  const Shape left = shape(random.pick({1, 1, 2, 9, 16, 37}), terms);
  const Shape right = shape(terms, random.pick({1, 5, 16, 37, 80}));
  const size_t form = random.below(3);
  const NodeId a = form == 0 ? net.weights(left, terms) : net.operand(left);
  const NodeId b = form == 1 ? random_weights(random, net, right, terms) : net.operand(right);
  const double scale = form == 2 ? std::sqrt(terms) : 1;
  return {net.deliver(net.matrix_product(a, b)), sum_tolerance(terms) * scale};
}

Case random_attention(Random& random) {
  Surroundings net(random);
  const int64_t heads = random.between(1, 3);
  const int64_t depth = random.pick({1, 8, 19, 32});
  const int64_t keys = random.pick({1, 7, 16, 50, 130});
  const NodeId queries = net.operand({heads, random.pick({1, 2, 3, 9, 40}), depth});
  const NodeId products = net.matrix_product(queries, net.operand({heads, depth, keys}));
  NodeId scores = net.times(products, net.number(1 / std::sqrt(depth)));
  scores = random.one_in(2) ? net.plus(scores, net.operand(net.shape(scores))) : scores;
  const NodeId values = net.operand({heads, keys, random.pick({1, 16, 21, 64})});
  NodeId shares = net.softmax(scores, 2);
  shares = random.one_in(3) ? net.times(shares, net.number(-0.5)) : shares;
  // An error in a score changes the share of its value by up to twice as much.
  return {net.deliver(net.matrix_product(shares, values)),
          2 * sum_tolerance(depth) + sum_tolerance(keys)};
}

void check_on_cpu(uint32_t thinning, Case (*make)(Random&)) {
  for_each_seed(thinning, [&](Random& random) {
    const auto [graph, tolerance] = make(random);
    expect_right(graph, tolerance, shared_compiler(random_options(random)));
  });
}

} // namespace sennit::test
