#include "cpu/generate/lookup.hpp"

#include "cpu/generate/sweep.hpp"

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
  Taps(Writer& writer, const plan::Step& step, size_t axis, size_t lane_axis, bool is_weighted)
      : axis_(axis), count_(step.operands[axis - 1].storage.shape()[1]),
        indices_(writer, step.operands[axis - 1].storage, {when(axis == lane_axis, 0)}) {
    if (is_weighted) {
      weights_.emplace(writer, step.operands[axis + 1].storage, Walk{when(axis == lane_axis, 0)});
    }
  }

  int64_t count() const { return count_; }

  /// The weighted sum of `term` over the coordinates that output `at` takes from.
  Expr sum(Writer& writer, const Exprs& at, const Lanes& lanes,
           const std::function<Expr(Expr)>& term) const {
    if (!weights_) {
      return term(as_coordinate(indices_.load({at[axis_], writer.index(0)}, lanes)));
    }
    const Exprs zero{writer.as({ElementType::f32, lanes.count}, 0)};
    return writer.loop(0, count_, 1, zero, [&](Expr tap, const Exprs& so_far) {
      const Expr value = term(as_coordinate(indices_.load({at[axis_], tap}, lanes)));
      return Exprs{multiply_add(weights_->load({at[axis_], tap}, lanes), value, so_far[0])};
    })[0];
  }

private:
  size_t axis_;
  int64_t count_;
  Access indices_;
  std::optional<Access> weights_;
};

} // namespace

Kernel generate_resize(Writer& writer, const graph::Node& node, const plan::Step& step) {
  const Axes order = memory_order(step.result);
  const size_t lane_axis = order.back();
  const bool is_weighted = node.operands.size() > 3;
  const PortAccess input(writer, input_port(node, step), {when(lane_axis < 2, lane_axis)});
  const PortAccess output(writer, output_port(node, step), {lane_axis});
  const Taps rows(writer, step, 2, lane_axis, is_weighted);
  const Taps columns(writer, step, 3, lane_axis, is_weighted);

  const auto emit = [&](const Exprs& at, const Lanes& lanes) {
    output.store(at, lanes, rows.sum(writer, at, lanes, [&](Expr row) {
      return columns.sum(writer, at, lanes, [&](Expr column) {
        return input.load({at[0], at[1], row, column}, lanes);
      });
    }));
  };
  sweep(writer, node.type.shape, order, writer.lanes(), rows.count() * columns.count(), emit);
  return writer.finish_kernel("resize");
}

Kernel generate_gather(Writer& writer, const graph::Node& node, const plan::Step& step) {
  Port input = input_port(node, step);
  Port output = output_port(node, step);
  // Two more axes in front give the sweep its rows and columns whatever the rank.
  regroup(input.storages() + output.storages(), 0, 0, {1, 1});
  const size_t first = node.as<graph::Gather>()->axis + 2;
  const size_t index_rank = step.operands[1].storage.rank();
  const size_t after = first + index_rank;

  const Axes order = memory_order(output.storage);
  const size_t lane_axis = order.back();
  const bool along_indices = lane_axis >= first && lane_axis < after;
  const size_t data_lane_axis = lane_axis < first ? lane_axis : lane_axis + 1 - index_rank;
  const PortAccess data(writer, input, {when(!along_indices, data_lane_axis)});
  const Access indices(writer, step.operands[1].storage, {when(along_indices, lane_axis - first)});
  const PortAccess result(writer, output, {lane_axis});
  const Expr extent = writer.argument(input.shape()[first]);

  const auto emit = [&](const Exprs& at, const Lanes& lanes) {
    const Lanes index_lanes = along_indices ? lanes : Lanes{};
    const Expr given = convert(indices.load({at.begin() + first, at.begin() + after}, index_lanes),
                               ElementType::i64);
    const Expr index = minimum(maximum(select(given < 0, given + extent, given), 0), extent - 1);
    Exprs source(at.begin(), at.begin() + first);
    source.push_back(index);
    source.insert(source.end(), at.begin() + after, at.end());
    result.store(at, lanes, data.load(source, lanes));
  };
  sweep(writer, output.shape(), order, writer.lanes(), 1, emit);
  return writer.finish_kernel("gather");
}

} // namespace sennit::cpu
