// The block matching of Arm.MotionEngine.100: MIN_SAD, MIN_SAD_COST and RAW_SAD.
//
// Each plane of [N, C, H, W] is a picture of unsigned bytes, with zeros all around. A block of the
// first input is compared with displaced blocks of the second, by their sum of absolute
// differences.
#include "base/limits.hpp"
#include "import/tosa/operators.hpp"
#include "ops/for_each_index.hpp"

namespace sennit::import::tosa {
namespace {

using enum ElementType;

/// As in all attributes, rows come first.
using Pair = std::array<int64_t, 2>;

enum class Pattern : std::uint8_t { raster, spiral };

Pair read_pair(const Call& call, std::string_view name, int64_t least) {
  const Integers values = call.integers(name, 2, least);
  limits::window_reach.check(std::max(values[0], values[1]));
  return {values[0], values[1]};
}

/// Positions in the search window, in the order in which they win a tie.
std::vector<Pair> list_positions(Pattern pattern, Pair window, int64_t radius) {
  const Pair extent = pattern == Pattern::spiral ? Pair{2 * radius + 1, 2 * radius + 1} : window;
  limits::tosa_list.check(extent[0] * extent[1]);
  std::vector<Pair> positions;
  if (pattern == Pattern::raster) {
    for (int64_t i = 0; i < extent[0] * extent[1]; ++i) {
      positions.push_back({i / extent[1], i % extent[1]});
    }
    return positions;
  }
  // Each ring starts at its lower left corner, and runs to the right, up, to the left and down.
  positions.push_back({radius, radius});
  for (int64_t ring = 1; ring <= radius; ++ring) {
    Pair at{radius + ring, radius - ring};
    for (const Pair step : {Pair{0, 1}, Pair{-1, 0}, Pair{0, -1}, Pair{1, 0}}) {
      for (int64_t i = 0; i < 2 * ring; ++i, at = {at[0] + step[0], at[1] + step[1]}) {
        positions.push_back(at);
      }
    }
  }
  return positions;
}

class BlockMatcher {
public:
  BlockMatcher(const Call& call, Pattern pattern)
      : builder_(call.builder()), blocks_(call.tensor("input0", 4)),
        searched_(call.tensor("input1", 4)), block_(read_pair(call, "kernel_sizes", 1)),
        strides_(read_pair(call, "input_strides", 1)),
        window_strides_(read_pair(call, "window_strides", 0)),
        padding_(read_pair(call, "padding", 0)), shape_(builder_.shape(blocks_)) {
    const Shape other = builder_.shape(searched_);
    require(other[0] == shape_[0] && other[1] == shape_[1], "'input1' is ",
            builder_.type(searched_), ", but must have the batch and the channels of 'input0', ",
            builder_.type(blocks_));
    require(shape_[2] >= strides_[0] && shape_[3] >= strides_[1], "'input0' is ",
            builder_.type(blocks_), ", which is less than one stride");
    shape_[2] /= strides_[0];
    shape_[3] /= strides_[1];

    const Pair offsets = read_pair(call, "window_offsets", 0);
    Integers table;
    for (const Pair at :
         list_positions(pattern, read_pair(call, "search_window_sizes", 1), offsets[0])) {
      table.insert(table.end(), {at[0] - offsets[0], at[1] - offsets[1]});
    }
    count_ = std::ssize(table) / 2;
    displacements_ = builder_.constant(table_of(table, {count_, 2}));
  }

  /// Every sum, with those of a channel one after the other.
  NodeId all_sums() const {
    const TensorType type{i16, {shape_[0], shape_[1], count_, shape_[2], shape_[3]}};
    const auto code = [&](Arrays& arrays, const Exprs& at) {
      const Exprs block{at[0], at[1], at[3], at[4]};
      arrays.write(type).store(at, convert(sum(arrays, block, displacement(arrays, at[2])), i16));
    };
    return builder_.reshape(for_each_index(builder_, "raw_sad", type.shape, code)[0],
                            {shape_[0], shape_[1] * count_, shape_[2], shape_[3]});
  }

  /// The best displacement as x and y side by side, and perhaps its sum.
  NodeIds best(bool gives_cost) const {
    const auto search = [&](Arrays& arrays, const Exprs& at) {
      kernel::Builder& code = arrays.code();
      const Expr zero = code.as({i32}, 0);
      const Exprs found = code.loop(
          0, count_, 1, {code.constant(highest(u32)), zero, zero}, [&](Expr i, Exprs least) {
            const Exprs by = displacement(arrays, i);
            const Exprs here{convert(sum(arrays, at, by), u32), by[1], by[0]};
            const Expr is_better = here[0] < least[0];
            std::ranges::transform(here, least, least.begin(),
                                   [&](Expr a, Expr b) { return select(is_better, a, b); });
            return least;
          });
      const Array vectors = arrays.write({i8, {shape_[0], shape_[1], shape_[2], 2 * shape_[3]}});
      for (const int axis : {0, 1}) {
        vectors.store({at[0], at[1], at[2], at[3] * 2 + axis}, convert(found[1 + axis], i8));
      }
      if (gives_cost) {
        arrays.write({i16, shape_}).store(at, convert(found[0], i16));
      }
    };
    return for_each_index(builder_, "min_sad", shape_, search);
  }

private:
  Exprs displacement(Arrays& arrays, Expr number) const {
    const Array table = arrays.read(displacements_);
    return {table.load({number, arrays.code().index(0)}),
            table.load({number, arrays.code().index(1)})};
  }

  /// For the block at those four coordinates.
  Expr sum(Arrays& arrays, const Exprs& block, const Exprs& by) const {
    kernel::Builder& code = arrays.code();
    const auto pixel = [&](const Array& picture, Expr y, Expr x) {
      const Expr is_inside = is_within(y, picture.extent(2)) & is_within(x, picture.extent(3));
      const Expr byte =
          code.load(picture.buffer(), picture.index({block[0], block[1], y, x}), 1, is_inside);
      return convert(convert(byte, u8), i32);
    };
    const Array own = arrays.read(blocks_);
    const Array other = arrays.read(searched_);
    const auto moved = [&](Expr position, size_t axis) {
      return position + convert(by[axis], i64) * window_strides_.at(axis);
    };
    const auto add_row = [&](Expr row, const Exprs& above) {
      const Expr y = block[2] * strides_[0] + row - padding_[0];
      return code.loop(0, block_[1], 1, above, [&](Expr column, const Exprs& so_far) {
        const Expr x = block[3] * strides_[1] + column - padding_[1];
        return Exprs{so_far[0] +
                     absolute(pixel(own, y, x) - pixel(other, moved(y, 0), moved(x, 1)))};
      });
    };
    return code.loop(0, block_[0], 1, {code.as({i32}, 0)}, add_row)[0];
  }

  Builder& builder_;
  NodeId blocks_;
  NodeId searched_;
  Pair block_;
  Pair strides_;
  Pair window_strides_;
  Pair padding_;
  /// With an element for each block.
  Shape shape_;
  /// [count, 2], in steps of the window's strides.
  NodeId displacements_{};
  int64_t count_ = 0;
};

template <bool gives_cost>
NodeIds min_sad(const Call& call) {
  const int64_t pattern = call.scalar("search_pattern").to_integer();
  require(pattern == 0 || pattern == 1, "'search_pattern' is ", pattern,
          ", expected 0 (raster) or 1 (spiral)");
  return BlockMatcher(call, static_cast<Pattern>(pattern)).best(gives_cost);
}

NodeIds raw_sad(const Call& call) {
  return {BlockMatcher(call, Pattern::raster).all_sums()};
}

} // namespace

#define SENNIT_WINDOW                                                                              \
  "kernel_sizes search_window_sizes input_strides window_strides window_offsets padding "

OperatorTable motion_operators() {
  return {
      {"MIN_SAD",
       {{SENNIT_WINDOW "search_pattern | input0:0 input1:0 -> 0", "i8"}, min_sad<false>}},
      {"MIN_SAD_COST",
       {{SENNIT_WINDOW "search_pattern | input0:0 input1:0 -> 0 i16", "i8"}, min_sad<true>}},
      {"RAW_SAD", {{SENNIT_WINDOW "| input0:0 input1:0 -> i16", "i8"}, raw_sad}},
  };
}

} // namespace sennit::import::tosa
