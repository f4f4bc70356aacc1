// Operators that interpolate maps at positions from the data. Every load is clamped to the map.
#include "import/onnx/operators.hpp"
#include "import/onnx/product_operands.hpp"
#include "import/onnx/resampling.hpp"
#include "import/onnx/sampler.hpp"
#include "import/onnx/windows.hpp"
#include "ops/for_each_index.hpp"

#include <array>
#include <cmath>

namespace sennit::import::onnx {
namespace {

using ops::Array;
using ops::Arrays;
using enum ElementType;

/// In the type of float that `like` has.
Expr real(Expr integer, Expr like) {
  return convert(integer, like.type().element);
}

/// The neighbours of `x`, at whole positions that are still floats and may lie anywhere.
Taps neighbours(Expr x, Filter filter) {
  if (filter == Filter::nearest) {
    return {{round_even(x), x.builder->as(x.type(), 1)}};
  }
  const Expr low = floor(x);
  const Expr t = x - low;
  if (filter == Filter::linear) {
    return {{low, 1 - t}, {low + 1, t}};
  }
  constexpr float a = -0.75F;
  const auto near = [](Expr d) { return ((a + 2) * d - (a + 3)) * d * d + 1; };
  const auto far = [](Expr d) { return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a; };
  return {{low - 1, far(t + 1)}, {low, near(t)}, {low + 1, near(1 - t)}, {low + 2, far(2 - t)}};
}

/// Makes the positions integers within `extent`.
Taps confined(Taps taps, Expr extent) {
  for (Tap& tap : taps) {
    tap.inside = (tap.position >= 0) & (tap.position < real(extent, tap.position));
    tap.position = clamped(convert(convert(tap.position, i32), i64), extent);
  }
  return taps;
}

NodeId maps_input(Call& call) {
  const NodeId maps = as_float(call.builder(), call.input(0));
  require(volume(spatial_shape(call.builder(), maps)) > 0, "the maps are empty");
  return maps;
}

/// Another operand, in the type that the maps are sampled in.
NodeId like_maps(Call& call, size_t index) {
  Builder& builder = call.builder();
  return builder.convert(as_float(builder, call.input(index)),
                         element_of(builder, call.input(0)) == f64 ? f64 : f32);
}

enum class Border { zeros, edge, reflection };

struct GridRule {
  Filter filter = Filter::linear;
  Border border = Border::zeros;
  bool aligns_corners = false;

  /// `coordinate` runs from -1 to 1 across the map.
  Taps taps(Expr coordinate, Expr extent) const {
    const Expr size = real(extent, coordinate);
    const Expr span = aligns_corners ? size - 1 : size;
    const float start = aligns_corners ? 0 : -0.5F;
    const auto fold = [&](Expr x) {
      if (border == Border::edge) {
        return minimum(maximum(x, 0), size - 1);
      }
      const Expr distance = absolute(x - start);
      const Expr rest = distance - floor(distance / (2 * span)) * (2 * span);
      return select(span > 0, span - absolute(span - rest) + start, 0);
    };
    const Expr x = aligns_corners ? (coordinate + 1) / 2 * span : ((coordinate + 1) * size - 1) / 2;
    if (border == Border::zeros) {
      return confined(neighbours(x, filter), extent);
    }
    // A far point is first brought near, in a way that changes none of its taps. Cubic ones reach
    // the map from two pixels beyond its edge.
    const Expr is_outside = (x < start) | (x > span + start);
    const Expr near =
        border == Border::edge ? minimum(maximum(x, -2), size + 1) : select(is_outside, fold(x), x);
    Taps result = neighbours(filter == Filter::nearest ? x : near, filter);
    for (Tap& tap : result) {
      tap.position = round_even(fold(tap.position));
    }
    return confined(result, extent);
  }
};

NodeIds grid_sample(Call& call) {
  Builder& builder = call.builder();
  const GridRule rule{call.choice<Filter>("mode", {{"linear", Filter::linear},
                                                   {"bilinear", Filter::linear},
                                                   {"nearest", Filter::nearest},
                                                   {"cubic", Filter::cubic},
                                                   {"bicubic", Filter::cubic}}),
                      call.choice<Border>("padding_mode", {{"zeros", Border::zeros},
                                                           {"border", Border::edge},
                                                           {"reflection", Border::reflection}}),
                      call.flag("align_corners")};
  const NodeId input = maps_input(call);
  const Shape shape = builder.shape(input);
  const int64_t rank = std::ssize(shape) - 2;
  if (rank > 3) {
    fail_unsupported("maps of ", rank, " axes are not supported");
  }
  const Shape points = part_of(require_rank(builder, call.input(1), rank + 2, "grid"), 1, rank + 1);
  require_shape(builder, call.input(1), joined(joined({shape[0]}, points), {rank}), "grid");
  const NodeId grid = builder.reshape(like_maps(call, 1), {shape[0], element_count(points), rank});
  const Channels channels(shape[1]);
  const NodeId maps = channels.arranged(builder, input);
  const Sizes outer{shape[0], element_count(points)};
  const auto code = [&](Arrays& arrays, const Exprs& at) {
    const Array places = arrays.read(grid);
    std::vector<Taps> axes;
    for (int64_t i = 0; i < rank; ++i) {
      const Expr coordinate = places.load({at[0], at[1], arrays.code().index(rank - 1 - i)});
      axes.push_back(rule.taps(coordinate, arrays.argument(shape[2 + i])));
    }
    const Sampler sampler{channels, arrays.read(maps), at[0], at[2]};
    const Exprs values = sampler.add(axes, sampler.zeros());
    sampler.store(arrays.write({sampler.element(), channels.place(outer, shape[1])}),
                  {at[0], at[1]}, values);
  };
  const NodeId samples = channels.restored(
      builder, ops::for_each_index(builder, "grid_sample", joined(outer, {channels.invocations()}),
                                   code)[0]);
  return call.give({{builder.reshape(samples, joined({shape[0], shape[1]}, points)),
                     call.held_input(0).element}});
}

NodeIds affine_grid(Call& call) {
  Builder& builder = call.builder();
  const Shape size = required(call.integers_input(1), "size");
  require(size.size() == 4 || size.size() == 5, "'size' must have 4 or 5 entries");
  const int64_t rank = std::ssize(size) - 2;
  const Shape points = part_of(size, 2, size.size());
  require_shape(builder, call.input(0), {size[0], rank, rank + 1}, "theta");
  const bool aligns_corners = call.flag("align_corners");
  NodeIds coordinates;
  for (int64_t axis = rank; axis-- > 0;) {
    const auto extent = static_cast<double>(points[axis]);
    const NodeId line =
        builder.map("grid", {positions(builder, points[axis], rank - axis)}, [&](const Exprs& x) {
          const Expr place = convert(x[0], f64);
          return aligns_corners ? 2 * place / std::max(extent - 1, 1.0) - 1
                                : (2 * place + 1) / extent - 1;
        });
    coordinates.push_back(builder.broadcast(line, points));
  }
  coordinates.push_back(filled(builder, f64, 1, points));
  const NodeId theta = builder.widen(call.input(0));
  require(is_float(element_of(builder, theta)), "expected floats");
  const NodeId base =
      builder.reshape(stacked(builder, coordinates, rank), {element_count(points), rank + 1});
  const NodeId grid = matrix_product_of(builder, builder.convert(base, element_of(builder, theta)),
                                        moved_axis(builder, theta, 1, 2));
  return call.give({{builder.reshape(grid, joined(joined({size[0]}, points), {rank})),
                     call.held_input(0).element}});
}

/// Along one axis, the evenly spaced samples of one bin of a region.
struct Bin {
  Expr start;
  Expr size;
  Expr samples;
  Expr extent;

  /// The samples [first, end) that can lie on the map. The others are zero, and there can be any
  /// number of them.
  std::pair<Expr, Expr> reach() const {
    const auto sample_at = [&](Expr x) { return (x - start) / size * real(samples, size); };
    const auto bounded = [&](Expr x) { return clamped(convert(x, i64), samples + 1); };
    const Expr rises = size > 0;
    return {select(rises, bounded(sample_at(size.builder->as(size.type(), -1)) - 2), 0),
            select(rises, bounded(sample_at(real(extent, size)) + 2), samples)};
  }

  Taps taps(Expr sample) const {
    const Expr x = start + (real(sample, size) + 0.5) * size / real(samples, size);
    Taps result =
        confined(neighbours(minimum(maximum(x, 0), real(extent - 1, x)), Filter::linear), extent);
    for (Tap& tap : result) {
      tap.inside = (x >= -1) & (x <= real(extent, x));
    }
    return result;
  }
};

Exprs pool_bin(const Sampler& sampler, const Bin& rows, const Bin& columns) {
  kernel::Builder& code = *sampler.image.builder;
  const auto [top, bottom] = rows.reach();
  const std::pair<Expr, Expr> sides = columns.reach();
  const Expr zero = sampler.zeros()[0];
  const Expr count = real(rows.samples, zero) * real(columns.samples, zero);
  const Expr has_zeros = equal(count, 0) | (bottom - top < rows.samples) |
                         (sides.second - sides.first < columns.samples);
  const Exprs initial(sampler.channels.each(),
                      sampler.takes_maximum ? select(has_zeros, zero, -HUGE_VAL) : zero);
  Exprs totals = code.loop(top, bottom, 1, initial, [&](Expr row, const Exprs& above) {
    const Taps down = rows.taps(row);
    return code.loop(sides.first, sides.second, 1, above, [&](Expr column, const Exprs& so_far) {
      return sampler.add({down, columns.taps(column)}, so_far);
    });
  });
  for (Expr& total : totals) {
    total = sampler.takes_maximum ? total : total / maximum(count, 1);
  }
  return totals;
}

NodeIds region_align(Call& call) {
  // Beyond it, f32 cannot tell neighbouring samples apart.
  constexpr float most_samples = 0x1p22F;
  Builder& builder = call.builder();
  const NodeId input = maps_input(call);
  const Sizes shape = require_rank(builder, input, 4, "X");
  const NodeId regions = like_maps(call, 1);
  const Size count = require_rank(builder, call.input(2), 1, "batch_indices")[0];
  require_shape(builder, regions, {count, 4}, "rois");
  const NodeId images = builder.convert(call.input(2), i64);
  call.require_within(images, 0, shape[0] - 1, "batch indices");
  const bool averages = call.choice<bool>("mode", {{"avg", true}, {"max", false}});
  const bool is_centred =
      call.opset() >= 16 && call.choice<bool>("coordinate_transformation_mode",
                                              {{"half_pixel", true}, {"output_half_pixel", false}});
  const float scale = call.real("spatial_scale", 1);
  const int64_t ratio = call.integer("sampling_ratio", 0);
  require(ratio >= 0 && ratio <= 1024, "'sampling_ratio' is ", ratio, ", expected 0 to 1024");
  require(shape[0] > 0 || count == 0, "there is no image");
  const Sizes bins{count, call.integer("output_height", 1), call.integer("output_width", 1)};
  const Channels channels(shape[1]);
  const NodeId arranged = channels.arranged(builder, input);
  const auto code = [&](Arrays& arrays, const Exprs& at) {
    const Array maps = arrays.read(arranged);
    const Array corners = arrays.read(regions);
    const auto bin = [&](size_t axis) {
      const auto corner = [&](size_t index) {
        return corners.load({at[0], arrays.code().index(index)}) * scale - (is_centred ? 0.5 : 0.0);
      };
      const Expr start = corner(3 - axis);
      const Expr length = corner(5 - axis) - start;
      const Expr size = (is_centred ? length : maximum(length, 1)) / bins[axis - 1];
      const Expr samples = ratio > 0
                               ? arrays.code().index(ratio)
                               : convert(minimum(maximum(ceiling(size), 0), most_samples), i64);
      return Bin{start + real(at[axis - 1], size) * size, size, samples,
                 arrays.argument(shape[axis])};
    };
    const Expr image = clamped(arrays.read(images).load({at[0]}), maps.extent(0));
    const Bin rows = bin(2);
    const Sampler sampler{channels, maps, image, at[3], !averages};
    const Exprs values = pool_bin(sampler, rows, bin(3));
    sampler.store(arrays.write({sampler.element(), channels.place(bins, shape[1])}),
                  part_of(at, 0, 3), values);
  };
  const NodeId pooled =
      ops::for_each_index(builder, "region_align", joined(bins, {channels.invocations()}), code)[0];
  return call.give({{channels.restored(builder, pooled), call.held_input(0).element}});
}

/// What each tap of each window sees, as [batch, outputs, taps, channels]. `offsets` are [batch,
/// groups, taps, axes, outputs...], and a `mask` has one of those axes.
NodeId sample_windows(Builder& builder, NodeId input, NodeId offsets, std::optional<NodeId> mask,
                      const graph::Window& window) {
  const Shape shape = builder.shape(offsets);
  const Shape given = builder.shape(input);
  const Sizes outputs = part_of(shape, 4, shape.size());
  const Channels channels(given[1] / shape[1], true);
  const NodeId maps = channels.arranged(builder, input);
  const Sizes outer = joined(joined({shape[0]}, outputs), {shape[2]});
  const size_t tap_axis = outer.size() - 1;
  const auto code = [&](Arrays& arrays, const Exprs& at) {
    const Expr group = at[tap_axis + 1];
    const auto of_tap = [&](const Array& values, size_t axis) {
      return values.load(joined(Exprs{at[0], group, at[tap_axis], arrays.code().index(axis)},
                                part_of(at, 1, tap_axis)));
    };
    const Array shifts = arrays.read(offsets);
    const Exprs tap = delinearize(at[tap_axis], taps_of(window));
    std::vector<Taps> axes;
    for (size_t i = 0; i < window.size(); ++i) {
      const Expr shift = of_tap(shifts, i);
      const Expr x = real(seen_position(window[i], at[1 + i], tap[i]), shift) + shift;
      axes.push_back(confined(neighbours(x, Filter::linear), arrays.argument(given[2 + i])));
    }
    const Sampler sampler{channels, arrays.read(maps), at[0],
                          group * (given[1] / shape[1]) + at.back()};
    Exprs values = sampler.add(axes, sampler.zeros());
    if (mask) {
      const Expr factor = of_tap(arrays.read(*mask), 0);
      std::ranges::transform(values, values.begin(), [&](Expr value) { return value * factor; });
    }
    sampler.store(arrays.write({sampler.element(), joined(outer, {given[1]})}),
                  part_of(at, 0, outer.size()), values);
  };
  const NodeId seen = ops::for_each_index(
      builder, "sample_windows", joined(outer, {shape[1], channels.invocations()}), code)[0];
  return builder.reshape(seen, {shape[0], volume(outputs), shape[2], given[1]});
}

NodeIds deformable_convolution(Call& call) {
  Builder& builder = call.builder();
  const NodeId input = maps_input(call);
  const NodeId weights = like_maps(call, 1);
  const Shape shape = builder.shape(input);
  const Shape extents = spatial_shape(builder, input);
  if (extents.size() > 3) {
    fail_unsupported("maps of ", extents.size(), " axes are not supported");
  }
  const graph::Window window = read_window(call, extents, read_taps(call, weights));
  const Shape outputs = output_extents(window, extents);
  const int64_t taps = element_count(taps_of(window));
  const int64_t groups = call.integer("offset_group", 1);
  require(groups > 0 && shape[1] % groups == 0, "the channels do not divide into ", groups,
          " groups");
  const auto per_tap = [&](size_t index, const Shape& inner, std::string_view name) {
    require_shape(builder, call.input(index), joined({shape[0], element_count(inner)}, outputs),
                  name);
    return builder.reshape(like_maps(call, index), joined(joined({shape[0]}, inner), outputs));
  };
  const NodeId offsets = per_tap(2, {groups, taps, std::ssize(window)}, "offset");
  const std::optional<NodeId> mask =
      call.has_input(4) ? std::optional(per_tap(4, {groups, taps, 1}, "mask")) : std::nullopt;
  const NodeId seen = sample_windows(builder, input, offsets, mask, window);

  // Within each group of the convolution, the taps' channels lie side by side.
  const Shape filters = builder.shape(weights);
  const int64_t parts = call.integer("group", 1);
  require(parts > 0 && shape[1] % parts == 0 && shape[1] / parts == filters[1], "the weights ",
          filters, " do not fit the input ", shape, " in ", parts, " groups");
  const int64_t pixels = element_count(outputs);
  const NodeId grouped = builder.transpose(
      builder.reshape(seen, {shape[0], pixels, taps, parts, filters[1]}), {0, 3, 2, 4, 1});
  const NodeId by_tap =
      moved_axis(builder, builder.reshape(weights, {filters[0], filters[1], taps}), 2, 1);
  const int64_t terms = filters[1] * taps;
  NodeId sums = 0;
  if (element_of(builder, input) == f64) {
    sums = builder.reshape(
        matrix_product_of(builder, builder.reshape(by_tap, {parts, filters[0] / parts, terms}),
                          builder.reshape(grouped, {shape[0], parts, terms, pixels})),
        {shape[0], filters[0], pixels});
  } else {
    sums = builder.convolution(builder.reshape(grouped, {shape[0], parts * terms, pixels}),
                               builder.reshape(by_tap, {filters[0], terms, 1}), graph::Window(1),
                               parts);
  }
  std::optional<NodeId> bias;
  if (call.has_input(3)) {
    require_shape(builder, call.input(3), {filters[0]}, "B");
    bias = with_axis(builder, like_maps(call, 3), 1);
  }
  const NodeId result = scale_and_bias(builder, sums, std::nullopt, bias);
  return call.give({{builder.reshape(result, joined({shape[0], filters[0]}, outputs)),
                     call.held_input(0).element}});
}

/// The pixels [first, end) of one of `cells` along an axis of a region. Rounds as Caffe does.
std::array<Expr, 2> cell_span(Expr low, Expr high, Expr cell, int64_t cells, Expr extent) {
  const auto rounded = [](Expr x) { return select(x < 0, ceiling(x - 0.5), floor(x + 0.5)); };
  const Expr step = maximum(rounded(high) - rounded(low) + 1, 1) / cells;
  const auto pixel = [&](Expr offset) {
    return minimum(maximum(convert(rounded(low) + offset, i64), 0), extent);
  };
  return {pixel(floor(real(cell, step) * step)), pixel(ceiling(real(cell + 1, step) * step))};
}

NodeIds region_maxima(Call& call) {
  Builder& builder = call.builder();
  const NodeId input = as_f32(builder, maps_input(call));
  const Shape shape = require_rank(builder, input, 4, "X");
  const NodeId regions = as_f32(builder, call.input(1));
  const int64_t count = require_rank(builder, regions, 2, "rois")[0];
  require_shape(builder, regions, {count, 5}, "rois");
  const Integers cells = required(call.attribute<Integers>("pooled_shape"), "pooled_shape");
  require_length("pooled_shape", cells.size(), 2);
  require(shape[0] > 0 || count == 0, "there are regions but no images");
  call.require_within(builder.convert(picked(builder, regions, 1, 0), i32), 0, shape[0] - 1,
                      "batch indices");
  const float scale = call.real("spatial_scale", 1);
  const TensorType type{f32, {count, shape[1], cells[0], cells[1]}};
  call.declare_results(call.held_input(0).element);
  return ops::for_each_index(
      builder, "region_maxima", type.shape, [&](Arrays& arrays, const Exprs& at) {
        kernel::Builder& code = arrays.code();
        const Array maps = arrays.read(input);
        const Array boxes = arrays.read(regions);
        const auto field = [&](int64_t index) { return boxes.load({at[0], code.index(index)}); };
        const Expr image = clamped(convert(field(0), i64), maps.extent(0));
        const auto rows =
            cell_span(field(2) * scale, field(4) * scale, at[2], cells[0], maps.extent(2));
        const auto columns =
            cell_span(field(1) * scale, field(3) * scale, at[3], cells[1], maps.extent(3));
        const auto visit_row = [&](Expr row, const Exprs& above) {
          return code.loop(columns[0], columns[1], 1, above, [&](Expr column, const Exprs& peak) {
            return Exprs{maximum(maps.load({image, at[1], row, column}), peak[0])};
          });
        };
        const Expr is_empty = (rows[0] >= rows[1]) | (columns[0] >= columns[1]);
        const Expr start = select(is_empty, code.as({f32}, 0), -HUGE_VAL);
        arrays.write(type).store(at, code.loop(rows[0], rows[1], 1, {start}, visit_row)[0]);
      });
}

} // namespace

OperatorTable sampling_operators() {
  return {{"AffineGrid", affine_grid},
          {"DeformConv", deformable_convolution},
          {"GridSample", grid_sample},
          {"MaxRoiPool", region_maxima},
          {"RoiAlign", region_align}};
}

} // namespace sennit::import::onnx
