// The primitives without operands.
#pragma once

#include "base/element.hpp"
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

  /// `value` in every element.
  static Constant filled(Scalar value, const Sizes& shape);

  /// The elements in row-major order, shared with `storage` if they lie so already.
  Tensor dense() const;
  /// Likewise, but readable as typed values. Weights may lie at any address in their file.
  Tensor aligned() const;
  /// Stands for these elements in this shape. Only a few elements are ever hashed.
  Digest key() const;

  SizedType infer(const Operands& in) const;
};

inline bool has_open_sizes(const Constant& constant) {
  return constant.view.is_open();
}

inline void hash(Hasher& hasher, const Constant& constant) {
  hasher(constant.key());
}

/// A few whole numbers, of which some are open sizes: a shape as a tensor, or arithmetic on one.
struct SizeList {
  static constexpr Traits traits{"size_list", Family::source};
  static constexpr int64_t longest = 64;

  /// In row-major order.
  Sizes values;
  SENNIT_FIELDS(values)

  static bool can_hold(ElementType element) {
    return element == ElementType::i32 || element == ElementType::i64 ||
           element == ElementType::f32;
  }
  SizedType infer(const Operands& in) const;
};

/// 0, 1, 2 and so on, in row-major order, as integers. The builder folds it unless its shape is
/// open.
struct Iota {
  static constexpr Traits traits{"iota", Family::source};

  static SizedType infer(const Operands& in);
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

  static SizedType infer(const Operands& in);
};

} // namespace sennit::graph
