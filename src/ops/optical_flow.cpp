// Vectors are in pixels of their own level until the end.
#include "ops/optical_flow.hpp"

#include "ops/for_each_index.hpp"
#include "ops/tensors.hpp"

namespace sennit::ops {
namespace {

using enum ElementType;
using kernel::Operand;

/// The top level has at least this many rows and columns.
constexpr int64_t smallest_side = 8;
/// How far it is searched in every direction.
constexpr int search_radius = 3;
/// Of the blocks that are matched. A small one is enough to choose among a few vectors.
constexpr int block_radius = 2;
constexpr int small_block_radius = 1;
/// Of the windows whose gradients are summed.
constexpr int window_radius = 4;
/// Holds a vector where it is along directions in which its window has no contrast.
constexpr float damping = 0.5F;
/// Beyond any picture, and within f16.
constexpr float longest_vector = 32768;

Expr clamped(Expr value, Operand low, Operand high) {
  return minimum(maximum(value, low), high);
}

/// x and y.
using Point = std::array<Expr, 2>;

Point offset(Point point, Operand x, Operand y) {
  return {point[0] + x, point[1] + y};
}

Point converted(Point point, ElementType element) {
  return {convert(point[0], element), convert(point[1], element)};
}

/// Reads f32[planes x rows x columns] at i32 points. Its edges go on for ever.
class Planes {
public:
  Planes(Arrays& arrays, NodeId tensor)
      : array_(arrays.read(tensor)), size_(converted({array_.extent(2), array_.extent(1)}, i32)) {}

  Expr at(Point point, int plane = 0) const {
    return inside({nearest(point[0], 0), nearest(point[1], 1)}, plane);
  }

  Expr nearest(Expr coordinate, size_t axis) const {
    return clamped(coordinate, 0, size_.at(axis) - 1);
  }

  /// For a point within the edges. Unless its x was clamped, neighbouring pixels load one vector.
  Expr inside(Point point, int plane = 0) const {
    const Expr index = (size_[1] * plane + point[1]) * size_[0] + point[0];
    return index.builder->load(array_.buffer(), convert(index, i64));
  }

  Point vector_at(Point point) const { return {at(point, 0), at(point, 1)}; }

  /// Bilinear, at `point` moved by f32s.
  Expr at(Point point, Point by) const {
    const Point whole{floor(by[0]), floor(by[1])};
    const Point corner = offset(point, convert(whole[0], i32), convert(whole[1], i32));
    const auto mix = [](Expr a, Expr b, Expr weight) { return multiply_add(b - a, weight, a); };
    const auto row = [&](int y) {
      const Expr left = at(offset(corner, 0, y));
      return mix(left, at(offset(corner, 1, y)), by[0] - whole[0]);
    };
    const Expr top = row(0);
    return mix(top, row(1), by[1] - whole[1]);
  }

  /// Whether a point, moved by f32s, is within the edges.
  Expr holds(Point point, Point by) const {
    const auto along = [&](size_t axis) {
      const Expr position = convert(point.at(axis), f32) + by.at(axis);
      return (position >= 0) & (position <= convert(size_.at(axis) - 1, f32));
    };
    return along(0) & along(1);
  }

private:
  Array array_;
  Point size_;
};

using PixelCode = std::function<Exprs(Arrays& arrays, Point point)>;

/// A plane for each value that `code` gives.
NodeId for_each_pixel(Builder& builder, const std::string& name, const Sizes& size,
                      const PixelCode& code) {
  builder.set_name(name);
  return for_each_index(builder, name, size, [&](Arrays& arrays, const Exprs& at) {
    const Exprs values = code(arrays, converted({at[1], at[0]}, i32));
    const Array result = arrays.write({f32, {std::ssize(values), size[0], size[1]}});
    for (int plane = 0; const Expr value : values) {
      result.store({arrays.code().index(plane++), at[0], at[1]}, value);
    }
  })[0];
}

Sizes size_of_planes(const Builder& builder, NodeId planes) {
  const Sizes shape = builder.shape(planes);
  return {shape[1], shape[2]};
}

Expr median_of(Expr a, Expr b, Expr c) {
  return maximum(minimum(a, b), minimum(maximum(a, b), c));
}

/// Of 3 x 3 values: with each row sorted, it is the median along one diagonal.
Expr median_around(const Planes& planes, Point point, int plane) {
  Exprs least;
  Exprs middle;
  Exprs greatest;
  for (const int y : {-1, 0, 1}) {
    const Exprs row{planes.at(offset(point, -1, y), plane), planes.at(offset(point, 0, y), plane),
                    planes.at(offset(point, 1, y), plane)};
    least.push_back(minimum(minimum(row[0], row[1]), row[2]));
    middle.push_back(median_of(row[0], row[1], row[2]));
    greatest.push_back(maximum(maximum(row[0], row[1]), row[2]));
  }
  return median_of(maximum(maximum(least[0], least[1]), least[2]),
                   median_of(middle[0], middle[1], middle[2]),
                   minimum(minimum(greatest[0], greatest[1]), greatest[2]));
}

/// The sums of the first planes of `terms` along one axis of a window. Pixels whose vectors are a
/// pixel or more from the middle one's are left out, so that edges between motions stay sharp.
Exprs sum_window(const Planes& terms, int planes, const Planes& flow, Point middle, size_t axis) {
  kernel::Builder& code = *middle[0].builder;
  const Point own{flow.inside(middle, 0), flow.inside(middle, 1)};
  const Exprs zeros(planes, code.as({f32}, 0));
  return code.loop(-window_radius, window_radius + 1, 1, zeros, [&](Expr step, Exprs sums) {
    Point point = middle;
    point.at(axis) = flow.nearest(point.at(axis) + convert(step, i32), axis);
    const Point other{flow.inside(point, 0), flow.inside(point, 1)};
    const Expr is_alike = absolute(other[0] - own[0]) + absolute(other[1] - own[1]) < 1;
    for (int plane = 0; plane < planes; ++plane) {
      sums[plane] = sums[plane] + select(is_alike, terms.inside(point, plane), 0);
    }
    return sums;
  });
}

/// The two pictures at one size.
class Level {
public:
  Level(Builder& builder, NodeId input, NodeId reference)
      : builder_(&builder), input_(input), reference_(reference),
        size_(size_of_planes(builder, input)) {}

  Level coarser() const {
    const auto halved = [&](NodeId picture) {
      return shrunk(*builder_, shrunk(*builder_, picture, 1, 2), 2, 2);
    };
    const NodeId input = halved(input_);
    return {*builder_, input, halved(reference_)};
  }
  bool can_be_halved() const { return divide_up(std::min(size_[0], size_[1]), 2) >= smallest_side; }

  /// Tries every whole vector within the search radius.
  NodeId search() const {
    constexpr int side = 2 * search_radius + 1;
    return choose("search", side * side, block_radius, [](Arrays&, Point, Expr number) {
      // Counting from the middle lets no motion win a tie.
      const Expr position = (number + side * side / 2) % (side * side);
      return converted({position % side - search_radius, position / side - search_radius}, f32);
    });
  }

  /// Tries the vectors of the level above: the pixel's own, and four from further off, which may be
  /// on its side of an edge where its own is not.
  NodeId inherit(NodeId coarse) const {
    return choose("inherit", 5, small_block_radius, [&](Arrays& arrays, Point point, Expr number) {
      const auto step = [&](int back, int forth) {
        return select(equal(number, back), number.builder->as({i32}, -block_radius),
                      select(equal(number, forth), number.builder->as({i32}, block_radius), 0));
      };
      const Point vector =
          Planes(arrays, coarse)
              .vector_at(offset({point[0] >> 1, point[1] >> 1}, step(1, 2), step(3, 4)));
      return Point{vector[0] * 2, vector[1] * 2};
    });
  }

  /// `hint` is `finer` levels below this one.
  NodeId consider(NodeId flow, NodeId hint, int finer) const {
    return choose("consider_hint", 2, block_radius, [&](Arrays& arrays, Point point, Expr number) {
      const Point own = Planes(arrays, flow).vector_at(point);
      const Expr scale = convert(arrays.argument(int64_t{1} << finer), i32);
      Point vector =
          Planes(arrays, hint)
              .vector_at(offset({point[0] * scale, point[1] * scale}, scale / 2, scale / 2));
      for (const size_t axis : {0, 1}) {
        vector.at(axis) =
            select(equal(number, 0), own.at(axis), vector.at(axis) / convert(scale, f32));
      }
      return vector;
    });
  }

  NodeId median(NodeId flow) const {
    return for_each_pixel(*builder_, "median", size_, [&](Arrays& arrays, Point point) {
      const Planes planes(arrays, flow);
      return Exprs{median_around(planes, point, 0), median_around(planes, point, 1)};
    });
  }

  /// One Gauss-Newton step. Each pixel's equation is for the whole vector rather than for a change,
  /// so that it serves every window that holds the pixel.
  NodeId refine(NodeId flow) const {
    Builder& builder = *builder_;
    const NodeId terms =
        for_each_pixel(builder, "linearize", size_, [&](Arrays& arrays, Point point) {
          const Planes input(arrays, input_);
          const Planes reference(arrays, reference_);
          const Point vector = Planes(arrays, flow).vector_at(point);
          // A pixel that has left the picture tells nothing.
          const Expr half = convert(reference.holds(point, vector), f32) * 0.5;
          const auto slope = [&](int x, int y) {
            const Expr after = input.at(offset(point, x, y));
            return (after - input.at(offset(point, -x, -y))) * half;
          };
          const Expr across = slope(1, 0);
          const Expr down = slope(0, 1);
          const Expr brightness = input.at(point);
          const Expr change =
              across * vector[0] + down * vector[1] + (brightness - reference.at(point, vector));
          return Exprs{across * across, across * down, down * down, across * change, down * change};
        });
    const auto sum_along = [&](size_t axis, NodeId planes, Arrays& arrays, Point point) {
      const Planes vectors(arrays, flow);
      return sum_window(Planes(arrays, planes), 5, vectors, point, axis);
    };
    const NodeId rows =
        for_each_pixel(builder, "sum_rows", size_, std::bind_front(sum_along, 0, terms));
    return for_each_pixel(builder, "solve", size_, [&](Arrays& arrays, Point point) {
      const Exprs s = sum_along(1, rows, arrays, point);
      const Point old = Planes(arrays, flow).vector_at(point);
      const Point rest{s[3] - s[0] * old[0] - s[1] * old[1], s[4] - s[1] * old[0] - s[2] * old[1]};
      // The second term keeps the determinant above its rounding errors.
      const Expr diagonal = (s[0] + s[2]) * 1e-3 + damping;
      const Expr xx = s[0] + diagonal;
      const Expr yy = s[2] + diagonal;
      const Expr inverse = 1 / (xx * yy - s[1] * s[1]);
      return Exprs{old[0] + clamped((yy * rest[0] - s[1] * rest[1]) * inverse, -1, 1),
                   old[1] + clamped((xx * rest[1] - s[1] * rest[0]) * inverse, -1, 1)};
    });
  }

  NodeId cost(NodeId flow) const {
    return for_each_pixel(*builder_, "cost", size_, [&](Arrays& arrays, Point point) {
      const Planes input(arrays, input_);
      const Planes reference(arrays, reference_);
      const Point vector = Planes(arrays, flow).vector_at(point);
      return Exprs{sum_block(point, block_radius, [&](Point at) {
        const Expr brightness = input.at(at);
        return absolute(brightness - reference.at(at, vector));
      })};
    });
  }

private:
  /// Gives the vector of that i32 number.
  using Candidates = std::function<Point(Arrays& arrays, Point point, Expr number)>;

  static Expr sum_block(Point middle, int radius, const std::function<Expr(Point)>& term) {
    kernel::Builder& code = *middle[0].builder;
    return code.loop(-radius, radius + 1, 1, {code.as({f32}, 0)}, [&](Expr y, Exprs sum) {
      for (int x = -radius; x <= radius; ++x) {
        sum[0] = sum[0] + term(offset(middle, x, convert(y, i32)));
      }
      return sum;
    })[0];
  }

  /// The first of the vectors whose block matches best, to the nearest pixel.
  NodeId choose(const std::string& name, int count, int radius,
                const Candidates& candidates) const {
    return for_each_pixel(*builder_, name, size_, [&](Arrays& arrays, Point point) {
      kernel::Builder& code = arrays.code();
      const Planes input(arrays, input_);
      const Planes reference(arrays, reference_);
      const Expr zero = code.as({f32}, 0);
      Exprs best = code.loop(
          0, count, 1, {zero, zero, code.constant(highest(f32))},
          [&](Expr number, const Exprs& so_far) {
            const Point vector = candidates(arrays, point, convert(number, i32));
            const Point whole = converted({round_even(vector[0]), round_even(vector[1])}, i32);
            const auto match = [&] {
              return sum_block(point, radius, [&](Point at) {
                const Expr brightness = input.at(at);
                return absolute(brightness - reference.at(offset(at, whole[0], whole[1])));
              });
            };
            // Where the motion is smooth, most candidates round to the best so far.
            const Expr is_new = equal(number, 0) |
                                not_equal(round_even(vector[0]), round_even(so_far[0])) |
                                not_equal(round_even(vector[1]), round_even(so_far[1]));
            const Expr cost = code.branch(is_new, match, [&] { return so_far[2]; });
            const Expr is_better = cost < so_far[2];
            return Exprs{select(is_better, vector[0], so_far[0]),
                         select(is_better, vector[1], so_far[1]), minimum(cost, so_far[2])};
          });
      best.pop_back();
      return best;
    });
  }

  Builder* builder_;
  NodeId input_;
  NodeId reference_;
  Sizes size_;
};

} // namespace

NodeId shrunk(Builder& builder, NodeId tensor, size_t axis, int factor) {
  if (factor == 1) {
    return tensor;
  }
  Sizes shape = builder.shape(tensor);
  shape[axis] = divide_up(shape[axis], factor);
  builder.set_name("shrink");
  return for_each_index(builder, "shrink", shape, [&](Arrays& arrays, const Exprs& at) {
    const Array source = arrays.read(tensor);
    // The weights add up to at most 128, so the sum of bytes fits in 16 bits.
    const ElementType element = builder.type(tensor).element == u8 ? i16 : f32;
    const auto tap = [&](int number) {
      Exprs from = at;
      from[axis] = clamped(at[axis] * factor + (number - factor / 2), 0, source.extent(axis) - 1);
      return convert(source.load(from), element);
    };
    Expr sum = arrays.code().as({element}, 0);
    for (int i = 0; i < factor; ++i) {
      const Expr before = tap(i);
      sum = sum + (before + tap(2 * factor - 1 - i)) * (2 * i + 1);
    }
    arrays.write({f32, shape}).store(at, convert(sum, f32) * (0.5 / (factor * factor)));
  })[0];
}

Flow estimate_flow(Builder& builder, const FlowProblem& problem) {
  std::vector<Level> levels{{builder, problem.input, problem.reference}};
  while (levels.back().can_be_halved()) {
    levels.push_back(levels.back().coarser());
  }
  const double pixel = problem.grid;
  std::optional<NodeId> hint;
  if (problem.hint) {
    hint = builder.map("limit", {*problem.hint}, [&](const Exprs& x) {
      return clamped(x[0], -longest_vector, longest_vector) * (1 / pixel);
    });
  }
  NodeId flow = levels.back().search();
  for (size_t index = levels.size(); index-- > 0;) {
    const Level& level = levels[index];
    if (index + 1 < levels.size()) {
      flow = level.inherit(flow);
    }
    if (hint) {
      flow = level.consider(flow, *hint, static_cast<int>(index));
    }
    flow = level.median(flow);
    for (int i = 0; i < problem.iterations; ++i) {
      flow = level.refine(flow);
    }
  }
  const NodeId cost = levels[0].cost(flow);
  return {scaled(builder, flow, pixel), cost};
}

} // namespace sennit::ops
