// Where the elements of a tensor live: boxes of it, each a view into a root buffer.
#pragma once

#include "base/fields.hpp"
#include "base/view.hpp"

#include <optional>
#include <vector>

namespace sennit::memory {

using RootId = uint32_t;

/// The elements from `origin` up to `origin + view.shape()`.
struct Piece {
  RootId root = 0;
  Sizes origin;
  View view;
  SENNIT_FIELDS(root, origin, view)

  Size end(size_t axis) const { return origin[axis] + view.extent(axis); }
  Size size() const { return volume(view.shape()); }
  bool operator==(const Piece&) const = default;
};

/// For reading, the pieces cover the shape exactly once. For writing, an element goes to every
/// piece that holds it, which may be several or none.
struct Storage {
  SizedType type;
  std::vector<Piece> pieces;
  SENNIT_FIELDS(type, pieces)

  static Storage whole(ElementType element, RootId root, const View& view);

  const Sizes& shape() const { return type.shape; }
  size_t rank() const { return type.shape.size(); }
  /// Whether there is one piece, which holds everything.
  bool is_whole() const { return pieces.size() == 1 && pieces[0].view.shape() == shape(); }
  /// The elements of all pieces together.
  Size stored_elements() const;

  // These follow `View`'s functions, and also fail when a piece would no longer be a box.
  Storage transposed(const Axes& permutation) const;
  Storage broadcast(const Sizes& wider) const;
  std::optional<Storage> reshaped(const Sizes& other) const;
  std::optional<Storage> sliced(size_t axis, Size start, Size count, int64_t step = 1) const;
  /// The same pieces, as part of a tensor that has `extent` along `axis`, from `start` on.
  Storage embedded(size_t axis, Size start, Size extent) const;

  void append(const Storage& other);
  bool operator==(const Storage&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Storage& storage);

} // namespace sennit::memory
