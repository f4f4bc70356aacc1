#include "memory/storage.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace sennit::memory {
namespace {

Sizes unravel(Size index, const Sizes& shape) {
  Sizes coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

/// The row-major positions of a box's elements within `shape`, as a view of one axis.
View positions(const Sizes& shape, const Sizes& origin, const Sizes& extents) {
  View view = View::dense(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    view = *view.sliced(axis, origin[axis], extents[axis]);
  }
  return *view.reshaped({volume(extents)});
}

/// Changes the origin and the extents of a box from the shape `from` to the shape `to`. Returns
/// whether its elements form a box there.
bool reshape_box(Sizes& origin, Sizes& extents, const Sizes& from, const Sizes& to) {
  if (extents == from) {
    origin.assign(to.size(), 0);
    extents = to;
    return true;
  }
  // If they do, their first and last are its corners.
  const View before = positions(from, origin, extents);
  origin = unravel(before.offset, to);
  extents = unravel(before.offset + before.displacement(0, volume(extents) - 1), to);
  for (size_t axis = 0; axis < to.size(); ++axis) {
    extents[axis] += 1 - origin[axis];
    if (extents[axis] <= 0) {
      return false;
    }
  }
  return positions(to, origin, extents) == before;
}

/// The axes that the two shapes have in common at either end stay out of the arithmetic.
std::optional<Piece> reshape_piece(const Piece& piece, const Sizes& from, const Sizes& to) {
  const auto is_same = [](Size a, Size b) { return a.always_equals(b); };
  const size_t leading = std::ranges::mismatch(from, to, is_same).in1 - from.begin();
  const size_t trailing =
      std::mismatch(from.rbegin(), from.rend() - leading, to.rbegin(), to.rend() - leading, is_same)
          .first -
      from.rbegin();
  const auto middle = [&](const Sizes& all) {
    return part_of(all, leading, all.size() - trailing);
  };
  const auto with_middle = [&](const Sizes& all, const Sizes& other) {
    return joined(joined(part_of(all, 0, leading), other),
                  part_of(all, all.size() - trailing, all.size()));
  };
  const Sizes box = piece.view.shape();
  Sizes origin = middle(piece.origin);
  Sizes extents = middle(box);
  if (!reshape_box(origin, extents, middle(from), middle(to))) {
    return std::nullopt;
  }
  std::optional<View> view = piece.view.reshaped(with_middle(box, extents));
  if (!view) {
    return std::nullopt;
  }
  return Piece{piece.root, with_middle(piece.origin, origin), std::move(*view)};
}

/// The first i >= 0 at which `start + i * step` has crossed `boundary`, which lies between the
/// coordinates `boundary - 1` and `boundary`.
Size first_across(Size boundary, Size start, int64_t step) {
  const Size distance = step > 0 ? boundary - start : start - boundary + 1;
  return distance <= 0 ? Size(0) : (distance - 1) / std::abs(step) + 1;
}

} // namespace

Storage Storage::whole(ElementType element, RootId root, const View& view) {
  return {{element, view.shape()}, {{root, Sizes(view.rank(), 0), view}}};
}

Size Storage::stored_elements() const {
  Size sum = 0;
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

Storage Storage::broadcast(const Sizes& wider) const {
  Storage result{{type.element, wider}, pieces};
  for (Piece& piece : result.pieces) {
    Sizes extents = piece.view.shape();
    for (size_t axis = 0; axis < rank(); ++axis) {
      extents[axis] = shape()[axis] == 1 ? wider[axis] : extents[axis];
    }
    piece.view = piece.view.broadcast(extents);
  }
  return result;
}

std::optional<Storage> Storage::reshaped(const Sizes& other) const {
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

std::optional<Storage> Storage::sliced(size_t axis, Size start, Size count, int64_t step) const {
  Storage result{type, {}};
  result.type.shape[axis] = count;
  for (const Piece& piece : pieces) {
    Size first = 0;
    Size last = count;
    if (!piece.view.extent(axis).always_equals(shape()[axis])) {
      first = first_across(step > 0 ? piece.origin[axis] : piece.end(axis), start, step);
      last = std::min(first_across(step > 0 ? piece.end(axis) : piece.origin[axis], start, step),
                      count);
    }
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

Storage Storage::embedded(size_t axis, Size start, Size extent) const {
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
