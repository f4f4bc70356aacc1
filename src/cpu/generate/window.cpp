// One task:
//
//   for each row, each strip of neighbouring outputs in it, and each vector of channels:
//     for each row of taps that is inside the input:
//       load each input of the strip once, and add it to every output that sees it
//     apply the epilogue, and store
#include "cpu/generate/window.hpp"

#include "cpu/generate/access.hpp"
#include "cpu/generate/packing.hpp"
#include "cpu/generate/reducer.hpp"

#include <map>

namespace sennit::cpu {
namespace {

/// Windows with more columns than this loop over them, one output at a time.
constexpr int64_t most_unrolled_taps = 16;
constexpr int64_t widest_strip = 8;

struct WindowOperation {
  graph::Window window;
  /// What padding holds, and what the outputs start as.
  Scalar identity;
  /// Gives what `add` needs for a tap of a vector of channels, such as its weights.
  std::function<Expr(Expr channel, Expr tap)> prepare;
  std::function<Expr(Expr so_far, Expr input, Expr prepared)> add;
};

class WindowGenerator {
public:
  WindowGenerator(Writer& writer, const Port& input, const Port& output, WindowOperation operation)
      : w_(writer), operation_(std::move(operation)), rows_(operation_.window[0]),
        columns_(operation_.window[1]), input_shape_(input.shape()), shape_(output.shape()),
        input_(writer, input, {1, 3}), output_(writer, output, {1, 3}),
        unrolled_taps_(columns_.taps <= most_unrolled_taps ? columns_.taps : 1),
        strip_(choose_strip()), input_width_(writer.argument(input_shape_[3])) {}

  void emit() {
    constexpr int64_t task_work = 65536;
    const int64_t row_work = shape_[1] * shape_[3] * rows_.taps * columns_.taps;
    const Range rows = w_.share(shape_[2], divide_up(shape_[2] * row_work, task_work));
    const Expr image = w_.each(shape_[0]);
    const Expr width = w_.argument(shape_[3]);
    const Expr input_height = w_.argument(input_shape_[2]);

    w_.loop_over(rows, [&](Expr y) {
      const Expr top = y * rows_.stride - rows_.pad_before;
      const auto taps_before = [&](Expr row) {
        return minimum((maximum(row - top, 0) + (rows_.dilation - 1)) / rows_.dilation, rows_.taps);
      };
      const Range taps{taps_before(w_.index(0)), taps_before(input_height)};
      w_.loop(0, width, strip_, [&](Expr fresh) {
        // The last strip moves back to end with the row, and stores only what is new.
        const Expr x = minimum(fresh, width - strip_);
        for_lanes(w_, shape_[1], [&](Expr channel, const Lanes& lanes) {
          const Exprs results = reduce_strip({image, channel, top, x}, taps, lanes);
          for (int64_t i = 0; i < strip_; ++i) {
            w_.if_then(x + i >= fresh,
                       [&] { output_.store({image, channel, y, x + i}, lanes, results[i]); });
          }
        });
      });
    });
  }

private:
  /// Narrow maps get the width that divides them best.
  int64_t choose_strip() const {
    if (unrolled_taps_ != columns_.taps) {
      return 1;
    }
    const int64_t widest = w_.target().registers > 16 ? widest_strip : widest_strip / 2;
    return shape_[3] > 4 * widest ? widest : divide_up(shape_[3], divide_up(shape_[3], widest));
  }

  Exprs reduce_strip(const Exprs& corner, const Range& row_taps, const Lanes& lanes) {
    const Exprs initial(strip_, w_.constant(operation_.identity, lanes.count));
    return w_.loop(row_taps.begin, row_taps.end, 1, initial, [&](Expr row_tap, const Exprs& above) {
      return w_.loop(0, columns_.taps, unrolled_taps_, above, [&](Expr first_tap, Exprs sums) {
        const Expr y = corner[2] + row_tap * rows_.dilation;
        const Expr left =
            corner[3] * columns_.stride - columns_.pad_before + first_tap * columns_.dilation;
        Exprs prepared;
        // By distance from `left`, the outputs and taps that see an input.
        std::map<int64_t, std::vector<std::pair<int64_t, int64_t>>> users;
        for (int64_t tap = 0; tap < unrolled_taps_; ++tap) {
          prepared.push_back(
              operation_.prepare(corner[1], row_tap * columns_.taps + first_tap + tap));
          for (int64_t i = 0; i < strip_; ++i) {
            users[i * columns_.stride + tap * columns_.dilation].emplace_back(i, tap);
          }
        }
        for (const auto& [distance, uses] : users) {
          const Expr input = load({corner[0], corner[1], y, left + distance}, lanes, distance);
          for (const auto& [i, tap] : uses) {
            sums[i] = operation_.add(sums[i], input, prepared[tap]);
          }
        }
        return sums;
      });
    });
  }

  /// Strips lie within the output row, so only their outermost inputs can be padding.
  Expr load(Exprs at, const Lanes& lanes, int64_t distance) {
    const int64_t from_end = patch_extent(columns_, strip_) - 1 - distance;
    const bool may_be_padding = unrolled_taps_ != columns_.taps || distance < columns_.pad_before ||
                                from_end < columns_.pad_after;
    if (!may_be_padding) {
      return input_.load(at, lanes);
    }
    const Expr x = at[3];
    at[3] = minimum(maximum(x, 0), input_width_ - 1);
    return select(splat(equal(x, at[3]), lanes.count), input_.load(at, lanes),
                  w_.constant(operation_.identity, lanes.count));
  }

  Writer& w_;
  WindowOperation operation_;
  graph::WindowAxis rows_;
  graph::WindowAxis columns_;
  Shape input_shape_;
  Shape shape_;
  PortAccess input_;
  PortAccess output_;
  int64_t unrolled_taps_;
  int64_t strip_;
  Expr input_width_;
};

} // namespace

void emit_pool(Writer& writer, const graph::Node& node, const plan::Step& step) {
  const graph::Pool& pool = *node.as<graph::Pool>();
  const Port input = input_port(node, step);
  const WindowOperation operation{
      pool.window, identity_of(pool.reducer, input.element_after()),
      [](Expr, Expr) { return Expr{}; },
      [&](Expr so_far, Expr value, Expr) { return combine(pool.reducer, so_far, value); }};
  WindowGenerator(writer, input, output_port(node, step), operation).emit();
}

void emit_depthwise(Writer& writer, const Problem& problem) {
  const Tile one_vector{1, 1, writer.lanes()};
  const Expr weights = writer.packed(
      pack_direct(*problem.constant_weights, 1, one_vector, Staging::planar), ElementType::f32);
  const WindowOperation operation{
      problem.window, Scalar{ElementType::f32, 0},
      [&](Expr channel, Expr tap) {
        return writer.load(weights, channel * problem.taps() + tap * writer.lanes(),
                           writer.lanes());
      },
      [](Expr so_far, Expr value, Expr weight) { return multiply_add(value, weight, so_far); }};
  WindowGenerator(writer, problem.input, problem.output, operation).emit();
}

} // namespace sennit::cpu
