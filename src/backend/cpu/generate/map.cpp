#include "backend/cpu/generate/map.hpp"

#include "backend/cpu/generate/sweep.hpp"
#include "vectorize/memory.hpp"

namespace sennit::cpu {
namespace {

using memory::Storage;

/// Whether vectors of the storage run along `axis` rather than along the last.
bool lies_across(const Storage& storage, size_t axis) {
  return !is_contiguous(storage, storage.rank() - 1) && is_contiguous(storage, axis) &&
         storage.pieces[0].view.step(storage.rank() - 1) != 0;
}

/// If an operand lies across the result, makes its contiguous axis the rows, and returns true.
bool bring_crossing_axis_to_rows(const Storages& storages) {
  const size_t rows = storages[0]->rank() - 2;
  for (const Storage* storage : storages) {
    for (size_t axis = 0; axis <= rows; ++axis) {
      if (lies_across(*storage, axis)) {
        Axes order = identity_order(rows + 2);
        std::swap(order[axis], order[rows]);
        transpose(storages, order);
        return true;
      }
    }
  }
  return false;
}

/// Whether the result has so few columns that they would leave most lanes idle, and no gaps.
bool should_interleave(const Storage& result) {
  constexpr int64_t most_columns = 4;
  const size_t last = result.rank() - 1;
  const Size columns = result.shape()[last];
  const View& view = result.pieces[0].view;
  return result.is_whole() && !columns.is_open() && columns > 1 && columns <= most_columns &&
         result.shape()[last - 1].nominal() > most_columns &&
         view.axes[last] == Factors{{columns, 1}} && view.axes[last - 1].size() == 1 &&
         view.step(last - 1).always_equals(columns);
}

/// A copy may write only a part of its tensor.
void narrow_to_result(const Storages& storages) {
  for (size_t axis = 0; storages[0]->pieces.size() == 1 && axis < storages[0]->rank(); ++axis) {
    const memory::Piece& piece = storages[0]->pieces[0];
    if (piece.view.extent(axis).always_equals(storages[0]->shape()[axis])) {
      continue;
    }
    std::vector<Storage> parts;
    for (const Storage* storage : storages) {
      if (auto part = storage->sliced(axis, piece.origin[axis], piece.view.extent(axis), 1)) {
        parts.push_back(std::move(*part));
      }
    }
    for (size_t i = 0; parts.size() == storages.size() && i < parts.size(); ++i) {
      *storages[i] = parts[i];
    }
  }
}

enum class Order : std::uint8_t { rows, squares, interleaved };

class MapGenerator {
public:
  MapGenerator(Writer& writer, const kernel::Function* function, const Storage& result,
               const std::vector<Storage>& operands, Order order)
      : w_(writer), function_(function), shape_(result.shape()),
        result_(writer, result, {result.rank() - (order == Order::interleaved ? 2 : 1)}) {
    const size_t rows = result.rank() - 2;
    for (const Storage& operand : operands) {
      const bool is_across = order == Order::squares && lies_across(operand, rows);
      operands_.emplace_back(writer, operand,
                             Walk{is_across || order == Order::interleaved ? rows : rows + 1});
      squares_.push_back(is_across ? writer.scratch(operand.type.element, w_.lanes() * w_.lanes())
                                   : Expr{});
    }
  }

  void emit_by_rows() {
    const Size width = shape_.back();
    // A masked store can take as long as a dozen plain ones.
    const int count = !width.is_open() && width < w_.lanes() / 2 ? 1 : w_.lanes();
    sweep(w_, shape_, identity_order(shape_.size()), count, work(),
          [&](const Exprs& at, const Lanes& lanes) { emit_vector(at, lanes, {}); });
  }

  /// Operands that lie across are read along their own axis, and transposed in registers.
  void emit_by_squares() {
    const int side = w_.lanes();
    const Sweep part = divide_sweep(w_, shape_, work(), side, side);
    w_.loop(part.rows.begin, part.rows.end, side, [&](Expr top) {
      const Expr height = minimum(part.rows.end - top, side);
      for_lanes(w_, part.columns, side, true, [&](Expr left, const Lanes& lanes) {
        for (size_t i = 0; i < operands_.size(); ++i) {
          if (squares_[i]) {
            store_transposed(w_, squares_[i], w_.index(0), side, [&](int lane) {
              const Expr column =
                  lanes.mask ? minimum(left + lane, part.columns.end - 1) : left + lane;
              return operands_[i].load(joined(part.outer, {top, column}),
                                       {side, first_lanes(height, side)});
            });
          }
        }
        w_.loop(0, height, 1,
                [&](Expr row) { emit_vector(joined(part.outer, {top + row, left}), lanes, row); });
      });
    });
  }

  /// The lanes run along the rows, and the few columns of the result are interleaved in registers.
  void emit_interleaved() {
    const int64_t count = shape_.back();
    const Sizes rows = part_of(shape_, 0, shape_.size() - 1);
    const Sizes padded = joined({1}, rows);
    sweep(w_, padded, identity_order(padded.size()), w_.lanes(), count * work(),
          [&](const Exprs& padded_at, const Lanes& lanes) {
            const Exprs at = part_of(padded_at, 1, padded_at.size());
            Exprs columns;
            for (int64_t column = 0; column < count; ++column) {
              columns.push_back(
                  splat(compute(joined(at, {w_.index(column)}), lanes, {}), lanes.count));
            }
            if (!lanes.mask) {
              const Expr values = vectorize::interleave(columns);
              w_.store(result_.buffer(), result_.index(joined(at, {w_.index(0)})),
                       convert(values, result_.buffer().type().element));
              return;
            }
            for (int64_t column = 0; column < count; ++column) {
              result_.store(joined(at, {w_.index(column)}), lanes, columns[column]);
            }
          });
  }

private:
  int64_t work() const { return 1 + (function_ != nullptr ? std::ssize(function_->types) / 8 : 0); }

  void emit_vector(const Exprs& at, const Lanes& lanes, Expr row_in_square) {
    result_.store(at, lanes, compute(at, lanes, row_in_square));
  }

  Expr compute(const Exprs& at, const Lanes& lanes, Expr row_in_square) {
    Exprs values;
    for (size_t i = 0; i < operands_.size(); ++i) {
      values.push_back(squares_[i] ? w_.load(squares_[i], row_in_square * lanes.count, lanes.count)
                                   : operands_[i].load(at, lanes));
    }
    if (function_ != nullptr) {
      values = w_.vectorized(*function_, values, lanes.count);
    }
    return values[0];
  }

  Writer& w_;
  const kernel::Function* function_;
  Sizes shape_;
  Access result_;
  std::vector<Access> operands_;
  /// By operand; none for one that lies as the result does.
  Exprs squares_;
};

} // namespace

Kernel generate_map(Writer& writer, const kernel::Function* function, const memory::Step& step) {
  Storage result = step.result;
  std::vector<Storage> operands;
  operands.reserve(step.operands.size());
  Storages all{&result};
  for (const memory::Operand& operand : step.operands) {
    all.push_back(&operands.emplace_back(operand.storage));
  }
  narrow_to_result(all);
  simplify_axes(all);
  if (should_interleave(result)) {
    MapGenerator(writer, function, result, operands, Order::interleaved).emit_interleaved();
  } else if (bring_crossing_axis_to_rows(all)) {
    MapGenerator(writer, function, result, operands, Order::squares).emit_by_squares();
  } else {
    MapGenerator(writer, function, result, operands, Order::rows).emit_by_rows();
  }
  return writer.finish_kernel();
}

} // namespace sennit::cpu
