// Loads and stores by logical coordinates. Every kernel reaches its tensors through this, which is
// why any of them can read pieces, store twice, or write a region of a larger buffer, and
// find f32 tensors in roots of bf16.
#pragma once

#include "backend/common/port.hpp"
#include "backend/cpu/generate/lanes.hpp"

namespace sennit::cpu {

/// How a kernel walks a tensor. Strides are arguments, except those that this makes part of the
/// code: a lane stride of 0 or 1, and then also the stride on `pixel_axis`, if one is named.
struct Walk {
  /// Absent when coordinates differ between lanes only by being vectors themselves.
  std::optional<size_t> lane_axis;
  std::optional<size_t> pixel_axis;
};

class Access {
public:
  Access(Writer& writer, const memory::Storage& storage, Walk walk);
  /// For a block of a tensor that is held in scratch memory, with the strides of `view`. `origin`
  /// has the coordinates of the buffer's first element.
  Access(Writer& writer, Expr scratch, const View& view, const Exprs& origin, Walk walk);

  /// A scalar if all lanes would get the same element. Otherwise lanes that are off get zero.
  Expr load(const Exprs& at, const Lanes& lanes) const;
  void store(const Exprs& at, const Lanes& lanes, Expr element) const;

  /// Asks for `count` elements along the lane axis to be brought into the core's cache, if they are
  /// neighbours in memory. The coordinates may be out of range.
  void prefetch(const Exprs& at, Operand count) const;

  /// For a storage of one piece: its buffer, and the index of an element in that.
  Expr buffer() const { return pieces_[0].buffer; }
  Expr index(const Exprs& at) const { return offset(pieces_[0], at); }

private:
  struct Axis {
    /// None if the piece spans the axis.
    Expr origin;
    Expr end;
    std::vector<Digit> digits;
  };
  struct Piece {
    memory::Piece placement;
    Expr buffer;
    std::vector<Axis> axes;
    /// The narrowest type that holds any index, for gathers.
    ElementType index_element;
    /// The index of the element whose coordinates are all zero.
    Expr base;
    /// Whether it may have to come from far away.
    bool is_streamed = false;
  };
  /// Whether any lane may be in a piece, and which are. None stands for true.
  struct Coverage {
    Expr any;
    Expr lanes;
  };
  struct Address {
    enum class Kind : std::uint8_t { uniform, consecutive, scattered } kind;
    Expr index;
  };

  Piece describe(const memory::Piece& piece, const Sizes& shape, Expr buffer,
                 Size buffer_size) const;
  Expr offset(const Piece& piece, const Exprs& at) const;
  Address address(const Piece& piece, Exprs at, const Lanes& lanes) const;
  Coverage coverage(const Piece& piece, const Exprs& at, const Lanes& lanes) const;
  Expr load_piece(const Piece& piece, const Exprs& at, const Lanes& lanes, Expr mask) const;

  Writer* writer_;
  Walk walk_;
  ElementType element_;
  std::vector<Piece> pieces_;
};

/// The map of a port in code, which loads its other operands by itself.
class MapAccess {
public:
  MapAccess(Writer& writer, const Port& port, Walk walk);

  /// The constants that differ only from lane to lane, such as a bias, and nothing for the other
  /// operands. They serve every position with the same lanes.
  Exprs load_shared(const Exprs& at, const Lanes& lanes) const;
  /// Always a vector. Lanes that are off hold anything.
  Expr apply(Expr passing, const Exprs& at, const Lanes& lanes, const Exprs& shared = {}) const;
  void prefetch(const Exprs& at, Operand count) const;

private:
  Writer* writer_;
  kernel::SharedFunction function_;
  std::vector<Access> operands_;
  std::vector<bool> is_shared_;
};

/// A port in code: loads that pass through a prologue, or stores that pass through an epilogue.
class PortAccess {
public:
  PortAccess(Writer& writer, const Port& port, Walk walk)
      : access_(writer, port.storage, walk), map_(writer, port, walk) {}
  /// `access` stands in for the port's storage.
  PortAccess(Writer& writer, const Port& port, Walk walk, Access access)
      : access_(std::move(access)), map_(writer, port, walk) {}

  Expr load(const Exprs& at, const Lanes& lanes) const {
    return map_.apply(access_.load(at, lanes), at, lanes);
  }
  Exprs load_shared(const Exprs& at, const Lanes& lanes) const {
    return map_.load_shared(at, lanes);
  }
  void store(const Exprs& at, const Lanes& lanes, Expr value, const Exprs& shared = {}) const {
    access_.store(at, lanes, map_.apply(value, at, lanes, shared));
  }
  void prefetch(const Exprs& at, Operand count) const {
    access_.prefetch(at, count);
    map_.prefetch(at, count);
  }

private:
  Access access_;
  MapAccess map_;
};

} // namespace sennit::cpu
