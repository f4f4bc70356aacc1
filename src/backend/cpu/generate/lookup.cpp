#include "backend/cpu/generate/lookup.hpp"

#include "backend/common/lookup.hpp"
#include "backend/cpu/generate/sweep.hpp"

namespace sennit::cpu {
namespace {

/// What a table gave, as a coordinate: a scalar index, or a vector of any integer type.
Expr as_coordinate(Expr value) {
  return value.type().lanes == 1 ? convert(value, ElementType::i64) : value;
}

std::optional<size_t> when(bool condition, size_t axis) {
  return condition ? std::optional(axis) : std::nullopt;
}

/// The tables of one axis of a resize.
class Taps {
public:
  Taps(Writer& writer, const ResizeTables& tables, size_t axis, size_t lane_axis)
      : axis_(axis), count_(tables.taps()),
        indices_(writer, tables.indices, {when(axis == lane_axis, 0)}) {
    if (tables.weights) {
      weights_.emplace(writer, *tables.weights, Walk{when(axis == lane_axis, 0)});
    }
  }

  Size count() const { return count_; }

  /// The weighted sum of `term` over the coordinates that output `at` takes from.
  Expr sum(Writer& writer, const Exprs& at, const Lanes& lanes,
           const std::function<Expr(Expr)>& term) const {
    return sum_by_tap(writer, at, lanes, [&](Expr tap) { return term(source(at, tap, lanes)); });
  }

  /// Copies the tables for these outputs to scratch memory, with a row for each tap. Lanes along
  /// the outputs then need not gather from them.
  void stage(Writer& writer, const Range& outputs, Size row_elements) {
    stride_ = writer.argument(row_elements);
    staged_indices_ = writer.scratch(ElementType::i32, count_ * row_elements);
    staged_weights_ = weights_ ? writer.scratch(ElementType::f32, count_ * row_elements) : Expr{};
    writer.loop(0, writer.fixed(count_), 1, [&](Expr tap) {
      for_lanes(writer, outputs, writer.lanes(), true, [&](Expr x, const Lanes& lanes) {
        writer.store(staged_indices_, tap * stride_ + x,
                     splat(indices_.load({x, tap}, lanes), lanes.count));
        if (weights_) {
          writer.store(staged_weights_, tap * stride_ + x,
                       splat(weights_->load({x, tap}, lanes), lanes.count));
        }
      });
    });
  }

  Expr source(const Exprs& at, Expr tap, const Lanes& lanes) const {
    return as_coordinate(look_up(indices_, staged_indices_, at, tap, lanes));
  }

  /// Likewise, with a `term` that takes the number of the tap.
  Expr sum_by_tap(Writer& writer, const Exprs& at, const Lanes& lanes,
                  const std::function<Expr(Expr)>& term) const {
    constexpr int64_t most_unrolled = 4;
    if (!weights_) {
      return term(writer.index(0));
    }
    const auto add_tap = [&](Expr tap, const Exprs& so_far) {
      const Expr value = term(tap);
      return Exprs{
          multiply_add(look_up(*weights_, staged_weights_, at, tap, lanes), value, so_far[0])};
    };
    Exprs sum{writer.as({ElementType::f32, lanes.count}, 0)};
    if (count_.is_open() || count_ > most_unrolled) {
      return writer.loop(0, writer.fixed(count_), 1, sum, add_tap)[0];
    }
    for (int64_t tap = 0; tap < count_; ++tap) {
      sum = add_tap(writer.index(tap), sum);
    }
    return sum[0];
  }

private:
  Expr look_up(const Access& table, Expr staged, const Exprs& at, Expr tap,
               const Lanes& lanes) const {
    return staged ? tap.builder->load(staged, tap * stride_ + at[axis_], lanes.count)
                  : table.load({at[axis_], tap}, lanes);
  }

  size_t axis_;
  Size count_;
  Access indices_;
  std::optional<Access> weights_;
  Expr staged_indices_;
  Expr staged_weights_;
  Expr stride_;
};

/// Lanes along a row must gather their elements, which is slow. So each input row is resampled
/// once, and kept for the next rows of the output.
void emit_by_kept_rows(Writer& w, const Sizes& shape, ElementType element, const Taps& rows,
                       Taps& columns, const PortAccess& output,
                       const std::function<Expr(const Exprs&, const Lanes&, Expr)>& resample) {
  constexpr int least_rows = 32;
  const Sweep part = divide_sweep(w, shape, 1, 8 * w.lanes(), least_rows);
  const Size row_elements = round_up(shape.back(), w.lanes());
  const Expr kept = w.scratch(element, checked_multiply(rows.count(), row_elements));
  const Expr stride = w.argument(row_elements);
  const Expr kept_rows = w.scratch(ElementType::i64, rows.count());
  const Expr slots = w.fixed(rows.count());
  const auto along = [&](Expr y, const SweepBody& body) {
    for_lanes(w, part.columns, w.lanes(), true,
              [&](Expr x, const Lanes& lanes) { body(joined(part.outer, {y, x}), lanes); });
  };

  columns.stage(w, part.columns, row_elements);
  w.loop(0, slots, 1, [&](Expr slot) { w.store(kept_rows, slot, w.index(-1)); });
  w.loop_over(part.rows, [&](Expr y) {
    // As the taps move down by a row, most find theirs in its slot.
    const Expr turn =
        unsigned_remainder(rows.source(joined(part.outer, {y}), w.index(0), {}), slots);
    const auto slot_of = [&](Expr tap) {
      return select(turn + tap < slots, turn + tap, turn + tap - slots);
    };
    w.loop(0, slots, 1, [&](Expr tap) {
      const Expr row = rows.source(joined(part.outer, {y}), tap, {});
      const Expr slot = slot_of(tap);
      w.if_then(~equal(row, w.load(kept_rows, slot)), [&] {
        w.store(kept_rows, slot, row);
        along(y, [&](const Exprs& at, const Lanes& lanes) {
          w.store(kept, slot * stride + at[3], resample(at, lanes, row));
        });
      });
    });
    along(y, [&](const Exprs& at, const Lanes& lanes) {
      output.store(at, lanes, rows.sum_by_tap(w, at, lanes, [&](Expr tap) {
        return w.load(kept, slot_of(tap) * stride + at[3], lanes.count);
      }));
    });
  });
}

} // namespace

Kernel generate_resize(Writer& writer, const graph::Node& node, const memory::Step& step) {
  const Axes order = memory_order(step.result);
  const size_t lane_axis = order.back();
  const PortAccess input(writer, input_port(node, step), {when(lane_axis < 2, lane_axis)});
  const PortAccess output(writer, output_port(node, step), {lane_axis});
  const Taps rows(writer, {node, step, 2}, 2, lane_axis);
  Taps columns(writer, {node, step, 3}, 3, lane_axis);

  const auto resample = [&](const Exprs& at, const Lanes& lanes, Expr row) {
    return columns.sum(writer, at, lanes,
                       [&](Expr column) { return input.load({at[0], at[1], row, column}, lanes); });
  };
  const auto emit = [&](const Exprs& at, const Lanes& lanes) {
    output.store(at, lanes,
                 rows.sum(writer, at, lanes, [&](Expr row) { return resample(at, lanes, row); }));
  };
  if (lane_axis == 3) {
    emit_by_kept_rows(writer, node.type.shape, input_port(node, step).element_after(), rows,
                      columns, output, resample);
  } else {
    sweep(writer, node.type.shape, order, writer.lanes(), rows.count() * columns.count(), emit);
  }
  return writer.finish_kernel();
}

Kernel generate_gather(Writer& writer, const graph::Node& node, const memory::Step& step) {
  const GatherPorts ports(node, step, 2);
  const Axes order = memory_order(ports.result.storage);
  const std::optional<size_t> index_lane_axis = ports.index_axis(order.back());
  const PortAccess data(writer, ports.data, {ports.data_axis(order.back())});
  const Access indices(writer, ports.indices, {index_lane_axis});
  const PortAccess result(writer, ports.result, {order.back()});
  const Expr extent = writer.argument(ports.extent());
  const Sweep part = divide_sweep(writer, permuted(ports.result.shape(), order), 1, writer.lanes());
  writer.loop_over(part.rows, [&](Expr row) {
    const auto place = [&](Expr column) {
      return permuted(joined(part.outer, {row, column}), inverse(order));
    };
    const auto look_up = [&](const Exprs& at, const Lanes& lanes) {
      return GatherPorts::bounded(
          convert(indices.load(ports.index_at(at), lanes), ElementType::i64), extent);
    };
    const Expr shared = index_lane_axis ? Expr{} : look_up(place(part.columns.begin), {});
    for_lanes(writer, part.columns, writer.lanes(), true, [&](Expr column, const Lanes& lanes) {
      const Exprs at = place(column);
      result.store(at, lanes,
                   data.load(ports.data_at(at, shared ? shared : look_up(at, lanes)), lanes));
    });
  });
  return writer.finish_kernel();
}

} // namespace sennit::cpu
