#include "backend/vulkan/generate/lookup.hpp"

#include "backend/vulkan/generate/sweep.hpp"

namespace sennit::vulkan {
namespace {

/// The tables of one axis of a resize.
class Taps {
public:
  Taps(Writer& writer, const graph::Node& node, const plan::Step& step, size_t axis)
      : w_(writer), axis_(axis), count_(step.operands[axis - 1].storage.shape()[1]),
        indices_(writer, step.operands[axis - 1].storage) {
    if (node.operands.size() > 3) {
      weights_.emplace(writer, step.operands[axis + 1].storage);
    }
  }

  /// The weighted sums of `terms` over the coordinates that output `at` takes from.
  Exprs sum(const Exprs& at, const Run& run, const std::function<Exprs(Expr)>& terms) const {
    if (!weights_) {
      return terms(indices_.load({at[axis_], w_.number(0)}));
    }
    const Exprs zeros(run.count, w_.as({ElementType::f32}, 0));
    return w_.fold(0, count_, 1, zeros, [&](Expr tap, Exprs sums) {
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
  int64_t count_;
  Access indices_;
  std::optional<Access> weights_;
};

/// A negative index counts from the end, and one out of range is clamped.
Expr as_coordinate(Expr given, int64_t extent) {
  const bool is_wide = size_of(given.type().element) == 8;
  if (given.type().element == ElementType::u32) {
    given = minimum(given, extent);
  }
  given = convert(given, is_wide ? ElementType::i64 : ElementType::i32);
  const Expr index = minimum(maximum(select(given < 0, given + extent, given), 0), extent - 1);
  return convert(index, ElementType::i32);
}

} // namespace

Kernel generate_resize(Writer& writer, const graph::Node& node, const plan::Step& step) {
  const PortAccess input(writer, input_port(node, step), Use::read);
  const PortAccess output(writer, output_port(node, step), Use::write);
  const Taps rows(writer, node, step, 2);
  const Taps columns(writer, node, step, 3);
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

Kernel generate_gather(Writer& writer, const graph::Node& node, const plan::Step& step) {
  Port input = input_port(node, step);
  Port output = output_port(node, step);
  // One more axis in front gives the sweep one whatever the rank.
  regroup(input.storages() + output.storages(), 0, 0, {1});
  const size_t first = node.as<graph::Gather>()->axis + 1;
  const size_t index_rank = step.operands[1].storage.rank();
  const size_t after = first + index_rank;
  const PortAccess data(writer, input, Use::read);
  const Access indices(writer, step.operands[1].storage);
  const PortAccess result(writer, output, Use::write);

  const auto emit = [&](const Exprs& at, const Run& run) {
    const Expr given = indices.load({at.begin() + first, at.begin() + after});
    Exprs source(at.begin(), at.begin() + first);
    source.push_back(as_coordinate(given, input.shape()[first]));
    source.insert(source.end(), at.begin() + after, at.end());
    const size_t axis = run.axis < after ? std::min(run.axis, first) : run.axis + 1 - index_rank;
    result.store(at, run, data.load(source, {axis, run.count}));
  };
  const Axes order = memory_order(output.storage);
  const bool along_indices = order.back() >= first && order.back() < after;
  sweep(writer, output.shape(), order, along_indices ? 1 : quad, emit);
  return writer.finish_kernel("gather");
}

} // namespace sennit::vulkan
