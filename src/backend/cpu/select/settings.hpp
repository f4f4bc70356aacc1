// What the choice of algorithms, tiles and tasks depends on, apart from the step itself.
#pragma once

#include "backend/cpu/target.hpp"
#include "base/arithmetic.hpp"
#include "base/size.hpp"
#include "vectorize/options.hpp"

namespace sennit::cpu {

struct Settings {
  Target target;
  int threads = 1;
  bool winograd = true;
  /// Whether products may round their operands to bf16. That works on any target, and pays only
  /// with `Target::has_bf16_dot`.
  bool bf16 = false;
  vectorize::Options vectorizer;
  bool compressed_weights = true;
  /// Whether sizes that look constant follow the input's shape.
  bool has_pinned_sizes = false;
  /// See `memory::Schedule`.
  bool has_open_model = false;
  bool paired_products = false;

  /// The extent to choose a register tile for, given one that follows the input's shape. A tile
  /// that fits each shape gains a few percent, and costs a kernel to compile.
  int64_t tiled_extent(Size extent) const {
    return extent.is_open() || has_pinned_sizes ? int64_t{1} << 16 : static_cast<int64_t>(extent);
  }

  /// How long equal tasks take, in units of one. Cores never run quite in step, and the faster can
  /// only help in whole tasks.
  double rounds(int64_t tasks) const {
    return static_cast<double>(divide_up(tasks, threads)) + (threads > 1 ? 0.5 : 0);
  }
};

} // namespace sennit::cpu
