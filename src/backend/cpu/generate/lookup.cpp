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

  Expr source(const Exprs& at, Expr tap, const Lanes& lanes) const {
    return as_coordinate(indices_.load({at[axis_], tap}, lanes));
  }

  /// Likewise, with a `term` that takes the number of the tap.
  Expr sum_by_tap(Writer& writer, const Exprs& at, const Lanes& lanes,
                  const std::function<Expr(Expr)>& term) const {
    if (!weights_) {
      return term(writer.index(0));
    }
    const Exprs zero{writer.as({ElementType::f32, lanes.count}, 0)};
    return writer.loop(0, writer.fixed(count_), 1, zero, [&](Expr tap, const Exprs& so_far) {
      const Expr value = term(tap);
      return Exprs{multiply_add(weights_->load({at[axis_], tap}, lanes), value, so_far[0])};
    })[0];
  }

private:
  size_t axis_;
  Size count_;
  Access indices_;
  std::optional<Access> weights_;
};

/// Lanes along a row must gather their elements, which is slow. So each tap keeps the input row
/// that it last took, resampled, for the next rows of the output. `resample` takes an input row.
void emit_by_kept_rows(Writer& w, const Sizes& shape, ElementType element, const Taps& rows,
                       const PortAccess& output,
                       const std::function<Expr(const Exprs&, const Lanes&, Expr)>& resample) {
  constexpr int least_rows = 16;
  const Sweep part = divide_sweep(w, shape, 1, least_rows);
  const Size row_elements = round_up(shape.back(), w.lanes());
  const Expr kept = w.scratch(element, checked_multiply(rows.count(), row_elements));
  const Expr stride = w.argument(row_elements);
  const Expr kept_rows = w.scratch(ElementType::i64, rows.count());
  const auto along = [&](Expr y, const SweepBody& body) {
    for_lanes(w, part.columns, w.lanes(), true,
              [&](Expr x, const Lanes& lanes) { body(joined(part.outer, {y, x}), lanes); });
  };

  w.loop(0, rows.count(), 1, [&](Expr tap) { w.store(kept_rows, tap, w.index(-1)); });
  w.loop_over(part.rows, [&](Expr y) {
    w.loop(0, rows.count(), 1, [&](Expr tap) {
      const Expr row = rows.source(joined(part.outer, {y}), tap, {});
      w.if_then(~equal(row, w.load(kept_rows, tap)), [&] {
        w.store(kept_rows, tap, row);
        along(y, [&](const Exprs& at, const Lanes& lanes) {
          w.store(kept, tap * stride + at[3], resample(at, lanes, row));
        });
      });
    });
    along(y, [&](const Exprs& at, const Lanes& lanes) {
      output.store(at, lanes, rows.sum_by_tap(w, at, lanes, [&](Expr tap) {
        return w.load(kept, tap * stride + at[3], lanes.count);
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
  const Taps columns(writer, {node, step, 3}, 3, lane_axis);

  const auto resample = [&](const Exprs& at, const Lanes& lanes, Expr row) {
    return columns.sum(writer, at, lanes,
                       [&](Expr column) { return input.load({at[0], at[1], row, column}, lanes); });
  };
  const auto emit = [&](const Exprs& at, const Lanes& lanes) {
    output.store(at, lanes,
                 rows.sum(writer, at, lanes, [&](Expr row) { return resample(at, lanes, row); }));
  };
  if (lane_axis == 3) {
    emit_by_kept_rows(writer, node.type.shape, input_port(node, step).element_after(), rows, output,
                      resample);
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
  const auto emit = [&](const Exprs& at, const Lanes& lanes) {
    const Expr given = indices.load(ports.index_at(at), index_lane_axis ? lanes : Lanes{});
    const Expr index = GatherPorts::bounded(convert(given, ElementType::i64), extent);
    result.store(at, lanes, data.load(ports.data_at(at, index), lanes));
  };
  sweep(writer, ports.result.shape(), order, writer.lanes(), 1, emit);
  return writer.finish_kernel();
}

} // namespace sennit::cpu
