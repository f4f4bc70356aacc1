// The kernels that slide a window over each channel on its own: pools and depthwise convolutions.
#pragma once

#include "backend/common/window_fold.hpp"
#include "backend/cpu/generate/access.hpp"

namespace sennit::cpu {

/// What a convolution has beyond a pool.
struct Filters {
  /// An output sees every channel of its group, which are neighbouring lanes.
  int64_t group_size = 1;
  /// The weights for that many channels, which is 1 or a vector. Taps count on from one channel of
  /// the group to the next.
  std::function<Expr(Expr channel, Expr tap, int count)> load = [](Expr, Expr, int) {
    return Expr{};
  };
};

WindowFold depthwise_fold(const Problem& problem);
/// They are the step's weights, or else that one of its parameters.
Filters depthwise_filters(Writer& writer, const Problem& problem,
                          std::optional<size_t> parameter = {});

/// Adds neighbouring taps of one row to the sums of a strip, whose outputs see inputs `spacing`
/// apart. `load` gives an input by its distance from the leftmost, and is asked for each once.
void add_strip_taps(const WindowFold& fold, const Exprs& weights, int64_t spacing,
                    const std::function<Expr(int64_t distance)>& load, Exprs& sums);

/// A block of outputs. The channels start a vector, and a strip fits before the columns' end.
struct WindowTask {
  Expr image;
  Range channels;
  Range rows;
  Range columns;
  PortAccess input;
  PortAccess output;
};

void emit_window_task(Writer& writer, const WindowFold& fold, const Filters& filters,
                      const WindowTask& task);
/// With the lanes along the channels, which are read where they lie.
void emit_window(Writer& writer, const WindowFold& fold, const Filters& filters = {});
void emit_depthwise(Writer& writer, const Problem& problem);

} // namespace sennit::cpu
