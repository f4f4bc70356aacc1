// Loads and stores by logical coordinates. Every kernel reaches its tensors through this, which is
// why any of them can read pieces, store twice, write a region of a larger buffer, or find its f32
// operand kept in f16.
#pragma once

#include "backend/vulkan/generate/writer.hpp"

namespace sennit::vulkan {

/// Neighbours along an axis, which one access moves if they are neighbours in memory too.
struct Run {
  size_t axis = 0;
  int count = 1;
  /// If none, the run starts on a multiple of its count and is all there. Otherwise what lies from
  /// here on is not stored, and loads the last element again.
  Expr end;
};

/// For runs that divide `extent` elements from `origin`, a multiple of the extent, on.
Run run_within(Writer& writer, size_t axis, int count, Size extent, Expr origin);
/// `start`, a multiple of `count`, or else the start of the last such run within `extent`.
Expr run_start_within(Writer& writer, Expr start, int count, Size extent);

/// Coordinates must be in range, but for the rest of a run.
class Access {
public:
  Access(Writer& writer, memory::Storage storage, Use use = Use::read);

  Exprs load(const Exprs& at, const Run& run) const;
  Expr load(const Exprs& at) const { return load(at, {})[0]; }
  void store(const Exprs& at, const Run& run, const Exprs& values) const;

private:
  bool moves_as_one(const Run& run) const;
  Expr holds(const memory::Piece& piece, const Exprs& at) const;
  Expr index(const memory::Piece& piece, const Exprs& at, size_t last_axis) const;
  Expr load_from(size_t first_piece, const Exprs& at, const Run& run) const;

  Writer* writer_;
  memory::Storage storage_;
  /// By piece.
  Exprs buffers_;
};

/// A port in code: loads that pass through a prologue, or stores that pass through an epilogue.
class PortAccess {
public:
  PortAccess(Writer& writer, const Port& port, Use use);

  Exprs load(const Exprs& at, const Run& run) const {
    return apply(access_.load(at, run), at, run);
  }
  void store(const Exprs& at, const Run& run, const Exprs& values) const {
    access_.store(at, run, apply(values, at, run));
  }

  // The two halves of a load, for a kernel that has something between them.
  const Access& stored() const { return access_; }
  Exprs apply(Exprs passing, const Exprs& at, const Run& run) const;

private:
  Writer* writer_;
  Access access_;
  kernel::SharedFunction function_;
  std::vector<Access> operands_;
};

} // namespace sennit::vulkan
