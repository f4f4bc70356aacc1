// Puts one operator between random views and maps, so that its kernel meets every kind of storage.
#pragma once

#include "support/random.hpp"
#include "support/run.hpp"

namespace sennit::test {

/// The surroundings are exact or round once, and keep floats within -1 and 1.
class Surroundings : public Net {
public:
  explicit Surroundings(Random& random) : random_(random) {}

  /// A value made from new inputs: in any axis order, in pieces, strided or behind a prologue.
  NodeId operand(const Shape& shape, ElementType element = f32);
  /// Ends the graph: `result` is stored in any order, in a window, in part, twice or behind an
  /// epilogue.
  Graph deliver(NodeId result);

private:
  NodeId transposed_input(const TensorType& type, const Axes& order);
  NodeId strided_input(TensorType type, size_t axis);
  NodeId factored_input(const TensorType& type, size_t axis);
  NodeId pieces(TensorType type, size_t axis);
  NodeId repeated(const TensorType& type, size_t axis);
  /// A feature map goes through a kernel, and so lies in the arena in the chosen layout.
  NodeId stored(NodeId x);

  Random& random_;
};

/// For one of the CPU's targets, layouts and numbers of threads.
CompileOptions random_options(Random& random);

} // namespace sennit::test
