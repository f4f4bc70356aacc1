// Operands and results as kernels see them, and rearranging the axes of several at once.
#pragma once

#include "graph/graph.hpp"
#include "memory/schedule.hpp"

namespace sennit::backend {

/// Storages that a kernel walks together.
using Storages = std::vector<memory::Storage*>;

/// A tensor, with the map that its elements pass on their way into or out of a kernel.
struct Port {
  memory::Storage storage;
  /// May be null. It takes the passing element, and then one of each of `operands`.
  kernel::SharedFunction function;
  std::vector<memory::Storage> operands;

  const Sizes& shape() const { return storage.shape(); }
  /// The type of what comes out of the function.
  ElementType element_after() const;
  Storages storages();
};

/// Operand 0 with its prologue, and the result with its epilogue.
Port input_port(const graph::Node& node, const memory::Step& step);
Port output_port(const graph::Node& node, const memory::Step& step);

Storages operator+(Storages a, const Storages& b);

void transpose(const Storages& storages, const Axes& permutation);

/// Replaces `count` axes from `first` on by `extents`, if every new axis gets a plain stride in
/// every storage. Otherwise it changes nothing and returns false.
bool regroup(const Storages& storages, size_t first, size_t count, const Sizes& extents);

/// The axes of a storage, from the outermost in memory to the innermost.
Axes memory_order(const memory::Storage& storage);

/// Gives all but the last `kept` axes the fewest plain strides that they can have, in the memory
/// order of the first storage, and leaves at least two of them.
void simplify_axes(const Storages& storages, size_t kept = 0);

/// Whether neighbours along the axis are neighbours in memory, in the largest piece.
bool is_contiguous(const memory::Storage& storage, size_t axis);

} // namespace sennit::backend
