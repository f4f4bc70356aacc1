#include "backend/cpu/generate/map.hpp"

#include "backend/cpu/generate/sweep.hpp"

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

class MapGenerator {
public:
  MapGenerator(Writer& writer, const kernel::Function* function, const Storage& result,
               const std::vector<Storage>& operands, bool by_squares)
      : w_(writer), function_(function), shape_(result.shape()),
        result_(writer, result, {result.rank() - 1}) {
    const size_t rows = result.rank() - 2;
    for (const Storage& operand : operands) {
      const bool is_across = by_squares && lies_across(operand, rows);
      operands_.emplace_back(writer, operand, Walk{is_across ? rows : rows + 1});
      squares_.push_back(is_across ? writer.scratch(operand.type.element, w_.lanes() * w_.lanes())
                                   : Expr{});
    }
  }

  void emit_by_rows() {
    sweep(w_, shape_, identity_order(shape_.size()), w_.lanes(), work(),
          [&](const Exprs& at, const Lanes& lanes) { emit_vector(at, lanes, {}); });
  }

  /// Operands that lie across are read along their own axis, and transposed in registers.
  void emit_by_squares() {
    const int side = w_.lanes();
    const Sweep part = divide_sweep(w_, shape_, work(), side);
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

private:
  int64_t work() const { return 1 + (function_ != nullptr ? std::ssize(function_->types) / 8 : 0); }

  void emit_vector(const Exprs& at, const Lanes& lanes, Expr row_in_square) {
    Exprs values;
    for (size_t i = 0; i < operands_.size(); ++i) {
      values.push_back(squares_[i] ? w_.load(squares_[i], row_in_square * lanes.count, lanes.count)
                                   : operands_[i].load(at, lanes));
    }
    if (function_ != nullptr) {
      values = w_.vectorized(*function_, values, lanes.count);
    }
    result_.store(at, lanes, values[0]);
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
  simplify_axes(all);
  const bool by_squares = bring_crossing_axis_to_rows(all);
  MapGenerator generator(writer, function, result, operands, by_squares);
  if (by_squares) {
    generator.emit_by_squares();
  } else {
    generator.emit_by_rows();
  }
  return writer.finish_kernel();
}

} // namespace sennit::cpu
