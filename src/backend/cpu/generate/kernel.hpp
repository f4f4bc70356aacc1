// What a generator makes: a function, and everything that a launch of it needs.
#pragma once

#include "backend/cpu/jit/polling.hpp"
#include "backend/cpu/select/select.hpp"
#include "base/digest.hpp"
#include "kernel/ir.hpp"

#include <functional>

namespace sennit::cpu {

/// Weights in the order in which a kernel reads them.
struct Packing {
  /// Stands for the constant and the recipe together.
  Digest key;
  /// What `fill` reads.
  std::vector<Tensor> sources;
  size_t bytes = 0;
  /// `fill` writes one of this many parts into zeroed memory; threads may fill several at once.
  int64_t parts = 1;
  std::function<void(std::byte* packed, int64_t part)> fill;
  /// Whether to keep it out of the way of the weights that every run reads in order.
  bool is_rarely_read = false;
};

/// A generator sees no weights, and leaves recipes for packing those of each step that has its
/// kernel.
using Recipe = std::function<Packing(const Weights& weights)>;

/// What one buffer parameter points into.
struct BufferSource {
  enum class Kind : std::uint8_t { root, scratch, table, packing };

  Kind kind = Kind::root;
  size_t index = 0;
  Size byte_offset = 0;
};

/// The function holds only what stays the same from one image size to the next, so that plans can
/// share machine code. Everything else is an argument.
struct Kernel {
  kernel::Function function;
  Polling polling = Polling::unbounded_loops;
  bool flushes_denormals = false;
  std::vector<BufferSource> buffers;
  Sizes arguments;
  std::vector<Tensor> tables;
  std::vector<Recipe> recipes;
  Size tasks = 1;
  Size scratch_bytes = 0;
  /// For a shader: what predication added.
  int64_t selects = 0;
  int64_t mask_operations = 0;
};

} // namespace sennit::cpu
