// One task:
//
//   for each row, each strip of neighbouring outputs in it, and each vector of channels:
//     for each row of taps that is inside the input:
//       load each input of the strip once, and add it to every output that sees it
//     apply the epilogue, and store
#include "backend/cpu/generate/window.hpp"

#include "backend/cpu/generate/access.hpp"
#include "backend/cpu/generate/packing.hpp"

#include <algorithm>
#include <map>

namespace sennit::cpu {
namespace {

/// Gives each lane the value of one member of its group.
Expr spread_member(Expr vector, int64_t group_size, int64_t member) {
  std::vector<int64_t> lanes;
  for (int64_t lane = 0; lane < vector.type().lanes; ++lane) {
    lanes.push_back(lane / group_size * group_size + member);
  }
  return group_size == 1 ? vector : shuffle(vector, vector, lanes);
}

class WindowGenerator {
public:
  WindowGenerator(Writer& writer, const WindowFold& fold, const Filters& filters,
                  const WindowTask& task)
      : w_(writer), fold_(fold), filters_(filters), task_(task), rows_(fold.window[0]),
        columns_(fold.window[1]), input_(task.input), output_(task.output),
        unrolled_taps_(columns_.taps <= most_unrolled_taps ? columns_.taps : 1),
        strip_(choose_strip(columns_, fold.output.shape()[3])),
        input_width_(writer.argument(fold.input.shape()[3])) {}

  void emit() {
    const Expr input_height = w_.argument(fold_.input.shape()[2]);
    const bool is_ragged = !fold_.output.shape()[1].is_always_multiple_of(w_.lanes());
    w_.loop_over(task_.rows, [&](Expr y) {
      const Expr top = y * rows_.stride - rows_.pad_before;
      const auto taps_before = [&](Expr row) {
        return minimum((maximum(row - top, 0) + (rows_.dilation - 1)) / rows_.dilation, rows_.taps);
      };
      const Range taps{taps_before(w_.index(0)), taps_before(input_height)};
      w_.loop(task_.columns.begin, task_.columns.end, strip_, [&](Expr fresh) {
        // The last strip moves back to end with the row, and stores only what is new.
        const Expr x = minimum(fresh, task_.columns.end - strip_);
        for_lanes(w_, task_.channels, w_.lanes(), is_ragged, [&](Expr channel, const Lanes& lanes) {
          const Expr image = task_.image;
          prefetch_below({image, channel, y, x});
          const Exprs results = reduce_strip({image, channel, top, x}, taps, lanes);
          const Exprs shared = output_.load_shared({image, channel, y, x}, lanes);
          for (int64_t i = 0; i < strip_; ++i) {
            w_.if_then(x + i >= fresh, [&] {
              output_.store({image, channel, y, x + i}, lanes, results[i], shared);
            });
          }
        });
      });
    });
  }

private:
  /// What the strip below will be the first to touch.
  void prefetch_below(const Exprs& at) {
    const Expr bottom =
        at[2] * rows_.stride - rows_.pad_before + std::max(rows_.stride, rows_.span());
    w_.loop(0, std::min(rows_.stride, rows_.span()), 1, [&](Expr row) {
      for (int64_t i = 0; i < strip_ * std::min<int64_t>(columns_.stride, 2); ++i) {
        input_.prefetch({at[0], at[1], bottom + row, at[3] * columns_.stride + i}, w_.lanes());
      }
    });
    for (int64_t i = 0; i < strip_; ++i) {
      output_.prefetch({at[0], at[1], at[2] + 1, at[3] + i}, w_.lanes());
    }
  }

  Exprs reduce_strip(const Exprs& corner, const Range& row_taps, const Lanes& lanes) {
    const Exprs initial(strip_, w_.constant(fold_.identity, lanes.count));
    return fold_.summation.loop(
        row_taps.begin, row_taps.end, 1, rows_.taps, initial,
        [&](Expr row_tap, const Exprs& above) {
          return fold_.summation.loop(
              0, columns_.taps, unrolled_taps_, columns_.taps / unrolled_taps_, above,
              [&](Expr column_tap, Exprs sums) {
                const Exprs first{corner[0], corner[1], corner[2] + row_tap * rows_.dilation,
                                  corner[3] * columns_.stride - columns_.pad_before +
                                      column_tap * columns_.dilation};
                for (int64_t member = 0; member < filters_.group_size; ++member) {
                  add_taps(first, (row_tap + member * rows_.taps) * columns_.taps + column_tap,
                           member, lanes, sums);
                }
                return sums;
              });
        });
  }

  /// The unrolled taps of one row, for one member of each group. `first` is the leftmost input.
  void add_taps(const Exprs& first, Expr first_tap, int64_t member, const Lanes& lanes,
                Exprs& sums) {
    Exprs weights;
    for (int64_t tap = 0; tap < unrolled_taps_; ++tap) {
      weights.push_back(filters_.load(first[1], first_tap + tap, w_.lanes()));
    }
    const auto load_member = [&](int64_t distance) {
      return spread_member(
          load({first[0], first[1], first[2], first[3] + distance}, lanes, distance),
          filters_.group_size, member);
    };
    add_strip_taps(fold_, weights, columns_.stride, load_member, sums);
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
                  w_.constant(fold_.identity, lanes.count));
  }

  Writer& w_;
  const WindowFold& fold_;
  const Filters& filters_;
  const WindowTask& task_;
  graph::WindowAxis rows_;
  graph::WindowAxis columns_;
  const PortAccess& input_;
  const PortAccess& output_;
  int64_t unrolled_taps_;
  int64_t strip_;
  Expr input_width_;
};

} // namespace

WindowFold depthwise_fold(const Problem& problem) {
  return {problem.input,
          problem.output,
          problem.window,
          {ElementType::f32, 0},
          [](Expr so_far, Expr value, Expr weight) { return multiply_add(value, weight, so_far); },
          problem.summation()};
}

Filters depthwise_filters(Writer& writer, const Problem& problem, std::optional<size_t> parameter) {
  const int lanes = writer.lanes();
  const auto pack = [=](const Weights& source) {
    return pack_direct(parameter ? source.parameters[*parameter] : source.constant, 1,
                       {1, 1, lanes}, Staging::planar);
  };
  const Expr weights = writer.packed(pack, ElementType::f32);
  const int64_t steps = problem.channels() * problem.taps();
  return {problem.channels(), [=](Expr channel, Expr tap, int count) {
            const Expr lane = count == 1 ? channel & (lanes - 1) : channel.builder->index(0);
            return channel.builder->load(weights, (channel - lane) * steps + lane + tap * lanes,
                                         count);
          }};
}

void add_strip_taps(const WindowFold& fold, const Exprs& weights, int64_t spacing,
                    const std::function<Expr(int64_t distance)>& load, Exprs& sums) {
  // By distance, the outputs and taps that see an input.
  std::map<int64_t, std::vector<std::pair<int64_t, int64_t>>> users;
  for (int64_t tap = 0; tap < std::ssize(weights); ++tap) {
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      users[i * spacing + tap * fold.window[1].dilation].emplace_back(i, tap);
    }
  }
  for (const auto& [distance, uses] : users) {
    const Expr input = load(distance);
    for (const auto& [i, tap] : uses) {
      sums[i] = fold.add(sums[i], input, weights[tap]);
    }
  }
}

void emit_window_task(Writer& writer, const WindowFold& fold, const Filters& filters,
                      const WindowTask& task) {
  WindowGenerator(writer, fold, filters, task).emit();
}

void emit_window(Writer& w, const WindowFold& fold, const Filters& filters) {
  constexpr int64_t task_work = 65536;
  const Sizes& shape = fold.output.shape();
  // A row is the least that a task does, so more work than a task's need not be counted.
  const int64_t window_work =
      std::min(fold.window[0].taps * fold.window[1].taps * filters.group_size, task_work);
  const Size row_work = shape[1] * shape[3] * window_work;
  const Range rows = w.share(shape[2], divide_up(shape[2] * row_work, task_work));
  const Walk walk{1, 3};
  emit_window_task(w, fold, filters,
                   {w.each(shape[0]),
                    {w.index(0), w.fixed(shape[1])},
                    rows,
                    {w.index(0), w.argument(shape[3])},
                    {w, fold.input, walk},
                    {w, fold.output, walk}});
}

void emit_depthwise(Writer& writer, const Problem& problem) {
  emit_window(writer, depthwise_fold(problem), depthwise_filters(writer, problem));
}

} // namespace sennit::cpu
