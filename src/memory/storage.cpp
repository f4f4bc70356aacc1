#include "memory/storage.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace sennit::memory {
namespace {

Shape unravel(int64_t index, const Shape& shape) {
  Shape coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

/// The row-major positions of a box's elements within `shape`, as a view of one axis.
View positions(const Shape& shape, const Shape& origin, const Shape& extents) {
  View view = View::dense(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    view = *view.sliced(axis, origin[axis], extents[axis]);
  }
  return *view.reshaped({element_count(extents)});
}

std::optional<Piece> reshape_piece(const Piece& piece, const Shape& from, const Shape& to) {
  // If the elements form a box in the new shape, their first and last are its corners.
  const View before = positions(from, piece.origin, piece.view.shape());
  const Shape origin = unravel(before.offset, to);
  Shape extents = unravel(before.offset + before.displacement(0, piece.size() - 1), to);
  for (size_t axis = 0; axis < to.size(); ++axis) {
    extents[axis] += 1 - origin[axis];
    if (extents[axis] <= 0) {
      return std::nullopt;
    }
  }
  if (positions(to, origin, extents) != before) {
    return std::nullopt;
  }
  std::optional<View> view = piece.view.reshaped(extents);
  if (!view) {
    return std::nullopt;
  }
  return Piece{piece.root, origin, std::move(*view)};
}

/// The first i >= 0 at which `start + i * step` has crossed `boundary`, which lies between the
/// coordinates `boundary - 1` and `boundary`.
int64_t first_across(int64_t boundary, int64_t start, int64_t step) {
  const int64_t distance = step > 0 ? boundary - start : start - boundary + 1;
  return distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1;
}

} // namespace

Storage Storage::whole(ElementType element, RootId root, const View& view) {
  return {{element, view.shape()}, {{root, Shape(view.rank(), 0), view}}};
}

int64_t Storage::stored_elements() const {
  int64_t sum = 0;
  for (const Piece& piece : pieces) {
    sum += piece.size();
  }
  return sum;
}

Storage Storage::transposed(const Axes& permutation) const {
  Storage result{{type.element, permuted(shape(), permutation)}, {}};
  for (const Piece& piece : pieces) {
    result.pieces.push_back(
        {piece.root, permuted(piece.origin, permutation), piece.view.transposed(permutation)});
  }
  return result;
}

Storage Storage::broadcast(const Shape& wider) const {
  Storage result{{type.element, wider}, pieces};
  for (Piece& piece : result.pieces) {
    Shape extents = piece.view.shape();
    for (size_t axis = 0; axis < rank(); ++axis) {
      extents[axis] = shape()[axis] == 1 ? wider[axis] : extents[axis];
    }
    piece.view = piece.view.broadcast(extents);
  }
  return result;
}

std::optional<Storage> Storage::reshaped(const Shape& other) const {
  Storage result{{type.element, other}, {}};
  for (const Piece& piece : pieces) {
    std::optional<Piece> moved = reshape_piece(piece, shape(), other);
    if (!moved) {
      return std::nullopt;
    }
    result.pieces.push_back(std::move(*moved));
  }
  return result;
}

std::optional<Storage> Storage::sliced(size_t axis, int64_t start, int64_t count,
                                       int64_t step) const {
  Storage result{type, {}};
  result.type.shape[axis] = count;
  for (const Piece& piece : pieces) {
    const int64_t lower = first_across(piece.origin[axis], start, step);
    const int64_t upper = first_across(piece.end(axis), start, step);
    const int64_t first = std::min(lower, upper);
    const int64_t last = std::min(std::max(lower, upper), count);
    if (first >= last) {
      continue;
    }
    std::optional<View> view =
        piece.view.sliced(axis, start + first * step - piece.origin[axis], last - first, step);
    if (!view) {
      return std::nullopt;
    }
    result.pieces.push_back({piece.root, piece.origin, std::move(*view)});
    result.pieces.back().origin[axis] = first;
  }
  return result;
}

Storage Storage::embedded(size_t axis, int64_t start, int64_t extent) const {
  Storage result = *this;
  result.type.shape[axis] = extent;
  for (Piece& piece : result.pieces) {
    piece.origin[axis] += start;
  }
  return result;
}

void Storage::append(const Storage& other) {
  pieces.insert(pieces.end(), other.pieces.begin(), other.pieces.end());
}

std::ostream& operator<<(std::ostream& out, const Storage& storage) {
  std::vector<std::string> pieces;
  for (const Piece& piece : storage.pieces) {
    const std::string place = storage.is_whole() ? "" : text(" at (", join(piece.origin), ')');
    pieces.push_back(text('r', piece.root, ' ', piece.view, place));
  }
  return out << storage.type << " {" << join(pieces, "; ") << '}';
}

} // namespace sennit::memory
