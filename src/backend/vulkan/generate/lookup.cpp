#include "backend/vulkan/generate/lookup.hpp"

#include "backend/common/lookup.hpp"
#include "backend/vulkan/generate/sweep.hpp"

namespace sennit::vulkan {
namespace {

/// The tables of one axis of a resize.
class Taps {
public:
  Taps(Writer& writer, const ResizeTables& tables, size_t axis)
      : w_(writer), axis_(axis), count_(tables.taps()), indices_(writer, tables.indices) {
    if (tables.weights) {
      weights_.emplace(writer, *tables.weights);
    }
  }

  /// The weighted sums of `terms` over the coordinates that output `at` takes from.
  Exprs sum(const Exprs& at, const Run& run, const std::function<Exprs(Expr)>& terms) const {
    if (!weights_) {
      return terms(indices_.load({at[axis_], w_.number(0)}));
    }
    const Exprs zeros(run.count, w_.as({ElementType::f32}, 0));
    return w_.fold(0, w_.number(count_), 1, zeros, [&](Expr tap, Exprs sums) {
      const Exprs values = terms(indices_.load({at[axis_], tap}));
      const Expr weight = weights_->load({at[axis_], tap});
      for (int i = 0; i < run.count; ++i) {
        sums[i] = multiply_add(weight, values[i], sums[i]);
      }
      return sums;
    });
  }

private:
  Writer& w_;
  size_t axis_;
  Size count_;
  Access indices_;
  std::optional<Access> weights_;
};

/// Computes in 64 bits, which are slow, only if the index has them.
Expr as_coordinate(Expr given, Expr extent) {
  const bool is_wide = size_of(given.type().element) == 8;
  if (given.type().element == ElementType::u32) {
    given = minimum(given, convert(extent, ElementType::u32));
  }
  given = convert(given, is_wide ? ElementType::i64 : ElementType::i32);
  return convert(GatherPorts::bounded(given, convert(extent, given.type().element)),
                 ElementType::i32);
}

} // namespace

Kernel generate_resize(Writer& writer, const graph::Node& node, const memory::Step& step) {
  const PortAccess input(writer, input_port(node, step), Use::read);
  const PortAccess output(writer, output_port(node, step), Use::write);
  const Taps rows(writer, {node, step, 2}, 2);
  const Taps columns(writer, {node, step, 3}, 3);
  const Axes order = memory_order(step.result);
  const auto emit = [&](const Exprs& at, const Run& run) {
    output.store(at, run, rows.sum(at, run, [&](Expr row) {
      return columns.sum(at, run,
                         [&](Expr column) { return input.load({at[0], at[1], row, column}, run); });
    }));
  };
  sweep(writer, step.result.shape(), order, order.back() < 2 ? quad : 1, emit);
  return writer.finish_kernel("resize");
}

Kernel generate_gather(Writer& writer, const graph::Node& node, const memory::Step& step) {
  const GatherPorts ports(node, step, 1);
  const PortAccess data(writer, ports.data, Use::read);
  const Access indices(writer, ports.indices);
  const PortAccess result(writer, ports.result, Use::write);
  const auto emit = [&](const Exprs& at, const Run& run) {
    const Expr index =
        as_coordinate(indices.load(ports.index_at(at)), writer.number(ports.extent()));
    result.store(
        at, run,
        data.load(ports.data_at(at, index), {ports.data_axis(run.axis).value_or(0), run.count}));
  };
  const Axes order = memory_order(ports.result.storage);
  sweep(writer, ports.result.shape(), order, ports.index_axis(order.back()) ? 1 : quad, emit);
  return writer.finish_kernel("gather");
}

} // namespace sennit::vulkan
