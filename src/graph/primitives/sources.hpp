// The primitives without operands.
#pragma once

#include "graph/primitive.hpp"

namespace sennit::graph {

struct Input {
  static constexpr Traits traits{"input", Family::source};

  size_t index = 0;
  SENNIT_FIELDS(index)

  static OpenType infer(const Operands& in);
};

/// Elements of `storage`, picked by `view`, so that slicing or transposing weights moves nothing.
struct Constant {
  static constexpr Traits traits{"constant", Family::source};

  Tensor storage;
  View view;
  /// Stands for the contents of `storage`: it keys what is folded or packed from them.
  Digest identity;

  /// Identified by hashing the elements.
  static Constant of(const Tensor& tensor);
  /// With a new identity and no hashing: for weights, which a model wraps once and keeps.
  static Constant unique(const Tensor& tensor);

  /// The elements in row-major order, shared with `storage` if they lie so already.
  Tensor dense() const;
  /// Likewise, but readable as typed values. Weights may lie at any address in their file.
  Tensor aligned() const;
  /// Stands for these elements in this shape. Only a few elements are ever hashed.
  Digest key() const;

  TensorType infer(const Operands& in) const;
};

inline void hash(Hasher& hasher, const Constant& constant) {
  hasher(constant.key());
}

/// 0, 1, 2 and so on, in row-major order, as integers. The builder folds it.
struct Iota {
  static constexpr Traits traits{"iota", Family::source};

  static TensorType infer(const Operands& in);
};

/// A u64 scalar that differs from run to run, and from which random numbers are computed. No two
/// such nodes are equal, and none is folded. To the evaluator it is zero.
struct Entropy {
  static constexpr Traits traits{"entropy", Family::source};

  /// Nodes of one stream, in any graph of a model, take turns at one sequence.
  uint64_t stream = 0;
  /// Decides that sequence.
  std::optional<uint32_t> seed;
  SENNIT_FIELDS(stream, seed)

  static TensorType infer(const Operands& in);
};

} // namespace sennit::graph
