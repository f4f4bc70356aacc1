#include "backend/cpu/generate/access.hpp"

#include "base/allocation.hpp"

#include <algorithm>
#include <limits>

namespace sennit::cpu {
namespace {

/// Inner extents up to this are blocks, heads or upsampling factors rather than image sizes. As
/// part of the code, they spare a division.
constexpr int64_t largest_fixed_extent = 4;

bool is_vector(Expr value) {
  return value.type().lanes > 1;
}

bool is_repeated(const Factors& factors) {
  return factors.empty() || (factors.size() == 1 && factors[0].stride == 0);
}

bool is_one_element(const View& view) {
  return std::ranges::all_of(view.axes, is_repeated);
}

bool differs_only_by_lane(const Writer& writer, const memory::Storage& storage, Walk walk) {
  if (storage.pieces.size() != 1) {
    return false;
  }
  View view = storage.pieces[0].view;
  if (walk.lane_axis) {
    view.axes[*walk.lane_axis].clear();
  }
  return writer.root(storage.pieces[0].root).space == runtime::Space::constant &&
         is_one_element(view);
}

} // namespace

Access::Access(Writer& writer, const memory::Storage& storage, Walk walk)
    : writer_(&writer), walk_(walk), element_(storage.type.element) {
  for (const memory::Piece& piece : storage.pieces) {
    const memory::Root& root = writer.root(piece.root);
    pieces_.push_back(describe(piece, storage.shape(), writer.buffer(piece), root.size));
    pieces_.back().is_streamed = root.space != runtime::Space::constant;
  }
}

Access::Access(Writer& writer, Expr scratch, const View& view, const Exprs& origin, Walk walk)
    : writer_(&writer), walk_(walk), element_(scratch.type().element) {
  const memory::Storage whole = memory::Storage::whole(element_, 0, view);
  Piece& piece = pieces_.emplace_back(describe(whole.pieces[0], whole.shape(), scratch, 0));
  piece.base = 0 - offset(piece, origin);
}

Access::Piece Access::describe(const memory::Piece& piece, const Sizes& shape, Expr buffer,
                               Size buffer_size) const {
  Writer& w = *writer_;
  const View& view = piece.view;
  // An axis that repeats elements can be longer than the whole root.
  const auto fits_i32 = [](Size count) { return count <= std::numeric_limits<int32_t>::max(); };
  const bool is_small = fits_i32(buffer_size) && std::ranges::all_of(shape, fits_i32);
  Piece result{piece, buffer, {}, is_small ? ElementType::i32 : ElementType::i64, w.index(0)};
  const Size lane_step = walk_.lane_axis ? view.step(*walk_.lane_axis) : Size(-1);
  const bool has_vectors = lane_step == 0 || lane_step == 1;
  for (size_t i = 0; i < view.rank(); ++i) {
    Axis& axis = result.axes.emplace_back();
    if (view.extent(i) != shape[i]) {
      axis.origin = w.argument(piece.origin[i]);
      axis.end = w.argument(piece.end(i));
    }
    if (is_one_element(view)) {
      continue;
    }
    // An axis of extent 1 gets a stride like any other, so that batch 1 needs no code of its own.
    const Factors factors = view.axes[i].empty() ? Factors{{1, 0}} : view.axes[i];
    for (const Factor& factor : factors) {
      const bool is_fixed = has_vectors && &factor == &factors.back() &&
                            (i == walk_.lane_axis || i == walk_.pixel_axis);
      Digit digit{{}, is_fixed ? w.fixed(factor.stride) : w.argument(factor.stride)};
      if (!axis.digits.empty()) {
        digit.extent = is_fixed && i == walk_.lane_axis
                           ? w.fixed(factor.extent)
                           : w.count(factor.extent, largest_fixed_extent);
      }
      axis.digits.push_back(digit);
    }
  }
  return result;
}

Expr Access::offset(const Piece& piece, const Exprs& at) const {
  Expr shared = piece.base;
  Expr by_lane;
  for (size_t i = 0; i < piece.axes.size(); ++i) {
    const Axis& axis = piece.axes[i];
    const ElementType element = is_vector(at[i]) ? piece.index_element : ElementType::i64;
    Expr rest = convert(at[i], element);
    rest = axis.origin ? rest - convert(axis.origin, element) : rest;
    if (!axis.digits.empty()) {
      Expr& sum = is_vector(rest) ? by_lane : shared;
      sum = displaced(sum, rest, axis.digits);
    }
  }
  return by_lane ? by_lane + convert(shared, piece.index_element) : shared;
}

Access::Address Access::address(const Piece& piece, Exprs at, const Lanes& lanes) const {
  if (walk_.lane_axis && lanes.count > 1) {
    const size_t axis = *walk_.lane_axis;
    const Factors& factors = piece.placement.view.axes[axis];
    const bool is_even =
        factors.size() <= 1 ||
        (lanes.aligned && factors.back().extent.is_always_multiple_of(lanes.count) &&
         piece.placement.origin[axis].is_always_multiple_of(lanes.count));
    const Size step = piece.placement.view.step(axis);
    if (is_even && step == 1 && std::ranges::none_of(at, is_vector)) {
      return {Address::Kind::consecutive, offset(piece, at)};
    }
    if (!is_even || step != 0) {
      at[axis] = convert(at[axis], piece.index_element) +
                 writer_->lane_index({piece.index_element, lanes.count});
    } else if (factors.empty()) {
      at[axis] = piece.axes[axis].origin ? piece.axes[axis].origin : writer_->index(0);
    }
  }
  const Expr index = offset(piece, at);
  return {is_vector(index) ? Address::Kind::scattered : Address::Kind::uniform, index};
}

Access::Coverage Access::coverage(const Piece& piece, const Exprs& at, const Lanes& lanes) const {
  Coverage result;
  for (size_t i = 0; i < piece.axes.size(); ++i) {
    const Axis& axis = piece.axes[i];
    if (!axis.origin) {
      continue;
    }
    if (i == walk_.lane_axis && lanes.count > 1) {
      result.any = both(result.any, (at[i] + lanes.count > axis.origin) & (at[i] < axis.end));
      result.lanes = both(result.lanes, ~first_lanes(axis.origin - at[i], lanes.count) &
                                            first_lanes(axis.end - at[i], lanes.count));
    } else {
      const Expr coordinate = convert(at[i], ElementType::i64);
      Expr& condition = is_vector(coordinate) ? result.lanes : result.any;
      condition = both(condition, (coordinate >= axis.origin) & (coordinate < axis.end));
    }
  }
  return result;
}

Expr Access::load_piece(const Piece& piece, const Exprs& at, const Lanes& lanes, Expr mask) const {
  const Address where = address(piece, at, lanes);
  if (where.kind == Address::Kind::scattered) {
    return convert(writer_->gather(piece.buffer, where.index, mask), element_);
  }
  return convert(where.kind == Address::Kind::uniform
                     ? writer_->load(piece.buffer, where.index)
                     : writer_->load(piece.buffer, where.index, lanes.count, mask),
                 element_);
}

Expr Access::load(const Exprs& at, const Lanes& lanes) const {
  if (pieces_.size() == 1) {
    return load_piece(pieces_[0], at, lanes, lanes.mask);
  }
  Expr result = writer_->constant({element_, 0}, lanes.count);
  for (const Piece& piece : pieces_) {
    const Coverage covered = coverage(piece, at, lanes);
    const auto merge = [&] {
      const Expr mask = both(lanes.mask, covered.lanes);
      const Expr value = splat(load_piece(piece, at, lanes, mask), lanes.count);
      return Exprs{covered.lanes ? select(covered.lanes, value, result) : value};
    };
    result = covered.any ? writer_->if_else(covered.any, merge, [&] { return Exprs{result}; })[0]
                         : merge()[0];
  }
  return result;
}

void Access::store(const Exprs& at, const Lanes& lanes, Expr element) const {
  for (const Piece& piece : pieces_) {
    const Expr value = convert(element, piece.buffer.type().element);
    const Coverage covered = coverage(piece, at, lanes);
    const auto write = [&] {
      const Address where = address(piece, at, lanes);
      const Expr mask = both(lanes.mask, covered.lanes);
      if (where.kind == Address::Kind::scattered) {
        writer_->scatter(piece.buffer, where.index, splat(value, lanes.count), mask);
      } else if (where.kind == Address::Kind::consecutive) {
        writer_->store(piece.buffer, where.index, splat(value, lanes.count), mask);
      } else if (!covered.lanes) {
        // The lane axis has a single element, so only the first lane is on.
        writer_->store(piece.buffer, where.index, is_vector(value) ? extract(value, 0) : value);
      } else {
        // Only the lane at the piece's origin is on; the others' addresses do not matter.
        const Expr origin = piece.axes[*walk_.lane_axis].origin - at[*walk_.lane_axis];
        writer_->store(piece.buffer, where.index - origin, splat(value, lanes.count), mask);
      }
    };
    if (covered.any) {
      writer_->if_then(covered.any, write);
    } else {
      write();
    }
  }
}

void Access::prefetch(const Exprs& at, Operand count) const {
  const Piece& piece = pieces_[0];
  const Factors& factors = piece.placement.view.axes[*walk_.lane_axis];
  if (pieces_.size() != 1 || factors.size() != 1 || factors[0].stride != 1 || !piece.is_streamed) {
    return;
  }
  const Expr first = offset(piece, at);
  const auto line = static_cast<int64_t>(cache_line_bytes / size_of(piece.buffer.type().element));
  const auto fetch = [&](Operand start) { writer_->prefetch(piece.buffer, first + start, 2); };
  constexpr int64_t most_unrolled = 8;
  const std::optional<Scalar> known = writer_->constant_of(writer_->index(count));
  if (!known || known->to_integer() > most_unrolled * line) {
    writer_->loop(0, count, line, fetch);
    return;
  }
  for (int64_t start = 0; start < known->to_integer(); start += line) {
    fetch(start);
  }
}

MapAccess::MapAccess(Writer& writer, const Port& port, Walk walk)
    : writer_(&writer), function_(port.function) {
  for (const memory::Storage& operand : port.operands) {
    operands_.emplace_back(writer, operand, walk);
    is_shared_.push_back(differs_only_by_lane(writer, operand, walk));
  }
}

Exprs MapAccess::load_shared(const Exprs& at, const Lanes& lanes) const {
  Exprs shared;
  for (size_t i = 0; i < operands_.size(); ++i) {
    shared.push_back(is_shared_[i] ? operands_[i].load(at, lanes) : Expr{});
  }
  return shared;
}

Expr MapAccess::apply(Expr passing, const Exprs& at, const Lanes& lanes,
                      const Exprs& shared) const {
  if (!function_) {
    return splat(passing, lanes.count);
  }
  Exprs arguments{passing};
  for (size_t i = 0; i < operands_.size(); ++i) {
    arguments.push_back(i < shared.size() && shared[i] ? shared[i] : operands_[i].load(at, lanes));
  }
  return writer_->vectorized(*function_, arguments, lanes.count)[0];
}

void MapAccess::prefetch(const Exprs& at, Operand count) const {
  for (const Access& operand : operands_) {
    operand.prefetch(at, count);
  }
}

} // namespace sennit::cpu
