#include "backend/vulkan/generate/access.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

Exprs advanced(Exprs at, const Run& run, int steps) {
  if (steps > 0) {
    at[run.axis] = at[run.axis] + steps;
  }
  return at;
}

} // namespace

Run run_within(Writer& writer, size_t axis, int count, Size extent, Expr origin) {
  return {axis, count,
          extent.is_always_multiple_of(count) ? Expr{} : origin + writer.number(extent)};
}

Expr run_start_within(Writer& writer, Expr start, int count, Size extent) {
  return minimum(start, writer.number((extent - 1) / count * count));
}

Access::Access(Writer& writer, memory::Storage storage, Use use)
    : writer_(&writer), storage_(std::move(storage)) {
  for (const memory::Piece& piece : storage_.pieces) {
    buffers_.push_back(writer.buffer(piece, writer.root(piece.root).element, use));
  }
}

/// Whether every such run lies in one piece, and there is consecutive or one element repeated.
bool Access::moves_as_one(const Run& run) const {
  const auto suits = [&](const memory::Piece& piece) {
    const Factors& factors = piece.view.axes[run.axis];
    return piece.origin[run.axis].is_always_multiple_of(run.count) && !factors.empty() &&
           factors.back().extent.is_always_multiple_of(run.count) &&
           (factors.back().stride == 0 || factors.back().stride == 1);
  };
  return run.count == 1 || (!run.end && std::ranges::all_of(storage_.pieces, suits));
}

Expr Access::holds(const memory::Piece& piece, const Exprs& at) const {
  Expr inside = writer_->as(kernel::condition_type, 1);
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (piece.origin[axis] > 0) {
      inside = inside & (at[axis] >= writer_->number(piece.origin[axis]));
    }
    if (piece.end(axis) < storage_.shape()[axis]) {
      inside = inside & (at[axis] < writer_->number(piece.end(axis)));
    }
  }
  return inside;
}

/// The term of `last_axis` comes last, so that the others can leave a loop along it.
Expr Access::index(const memory::Piece& piece, const Exprs& at, size_t last_axis) const {
  Expr sum = writer_->number(piece.view.offset - reach_of(piece.view).first);
  for (size_t i = 1; i <= at.size(); ++i) {
    const size_t axis = (last_axis + i) % at.size();
    std::vector<Digit> digits;
    for (const Factor& factor : piece.view.axes[axis]) {
      digits.push_back({digits.empty() ? Expr{} : writer_->number(factor.extent),
                        writer_->number(factor.stride)});
    }
    sum = displaced(sum, at[axis] - writer_->number(piece.origin[axis]), digits);
  }
  return sum;
}

Expr Access::load_from(size_t first_piece, const Exprs& at, const Run& run) const {
  const memory::Piece& piece = storage_.pieces[first_piece];
  const auto load_here = [&] {
    const int lanes = run.count > 1 && piece.view.step(run.axis) == 1 ? run.count : 1;
    const Expr stored = writer_->read(buffers_[first_piece], index(piece, at, run.axis), lanes);
    return Exprs{splat(convert(stored, storage_.type.element), run.count)};
  };
  if (first_piece + 1 == storage_.pieces.size()) {
    return load_here()[0];
  }
  return writer_->if_else(holds(piece, at), load_here,
                          [&] { return Exprs{load_from(first_piece + 1, at, run)}; })[0];
}

Exprs Access::load(const Exprs& at, const Run& run) const {
  if (storage_.pieces.empty()) {
    return Exprs(run.count, writer_->constant({storage_.type.element, 0}));
  }
  if (moves_as_one(run)) {
    return lanes_of(load_from(0, at, run));
  }
  Exprs values;
  for (int i = 0; i < run.count; ++i) {
    Exprs next = advanced(at, run, i);
    if (run.end && i > 0) {
      next[run.axis] = minimum(next[run.axis], run.end - 1);
    }
    values.push_back(load_from(0, next, {run.axis}));
  }
  return values;
}

void Access::store(const Exprs& at, const Run& run, const Exprs& values) const {
  if (!moves_as_one(run)) {
    for (int i = 0; i < run.count; ++i) {
      const Exprs next = advanced(at, run, i);
      const Expr exists =
          run.end && i > 0 ? next[run.axis] < run.end : writer_->as(kernel::condition_type, 1);
      writer_->if_then(exists, [&] { store(next, {run.axis}, {values[i]}); });
    }
    return;
  }
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const memory::Piece& piece = storage_.pieces[i];
    writer_->if_then(holds(piece, at), [&] {
      Exprs stored;
      for (const Expr value : values) {
        stored.push_back(convert(value, buffers_[i].type().element));
      }
      writer_->write(buffers_[i], index(piece, at, run.axis), vector_of(stored));
    });
  }
}

PortAccess::PortAccess(Writer& writer, const Port& port, Use use)
    : writer_(&writer), access_(writer, port.storage, use), function_(port.function) {
  for (const memory::Storage& operand : port.operands) {
    operands_.emplace_back(writer, operand);
  }
}

Exprs PortAccess::apply(Exprs passing, const Exprs& at, const Run& run) const {
  if (!function_) {
    return passing;
  }
  std::vector<Exprs> loaded;
  for (const Access& operand : operands_) {
    loaded.push_back(operand.load(at, run));
  }
  for (int i = 0; i < run.count; ++i) {
    Exprs arguments{passing[i]};
    for (const Exprs& values : loaded) {
      arguments.push_back(values[i]);
    }
    passing[i] = writer_->call(*function_, arguments)[0];
  }
  return passing;
}

} // namespace sennit::vulkan
