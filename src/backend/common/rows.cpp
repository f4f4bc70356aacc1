#include "backend/common/rows.hpp"

#include "kernel/math.hpp"

#include <algorithm>

namespace sennit::backend {
namespace {

using kernel::Expr;

const kernel::Function& exp_function() {
  static const kernel::Function function = [] {
    kernel::Builder builder("exp");
    return builder.finish({kernel::lifted_exp(builder.parameter({ElementType::f32}))});
  }();
  return function;
}

/// A reduction may take its terms in any order. That matters for an axis that merges others, such
/// as all those of a channels-last map.
void put_row_in_memory_order(Port& input) {
  const auto is_repeated = [](const memory::Storage& operand) {
    return operand.is_whole() && operand.pieces[0].view.axes.back().size() <= 1 &&
           operand.pieces[0].view.step(operand.rank() - 1).always_equals(0);
  };
  if (!input.storage.is_whole() || !std::ranges::all_of(input.operands, is_repeated)) {
    return;
  }
  Factors& factors = input.storage.pieces[0].view.axes.back();
  std::ranges::stable_sort(factors, std::greater{},
                           [](const Factor& factor) { return factor.stride.nominal(); });
  for (size_t i = factors.size(); i-- > 1;) {
    if (factors[i - 1].stride.always_equals(factors[i].stride * factors[i].extent)) {
      factors[i - 1] = {factors[i - 1].extent * factors[i].extent, factors[i].stride};
      factors.erase(factors.begin() + static_cast<int64_t>(i));
    }
  }
}

} // namespace

size_t row_axis(const graph::Node& node) {
  if (const auto* reduce = node.as<graph::Reduce>()) {
    return reduce->axis;
  }
  if (node.is<graph::PartialSort>()) {
    return node.type.shape.size() - 1;
  }
  return node.is<graph::Softmax>() ? node.as<graph::Softmax>()->axis
                                   : node.as<graph::Normalize>()->axis;
}

std::pair<Port, Port> row_ports(const graph::Node& node, const memory::Step& step) {
  Port input = input_port(node, step);
  Port output = output_port(node, step);
  const Storages all = input.storages() + output.storages();
  Axes order = identity_order(input.shape().size());
  std::swap(order[row_axis(node)], order.back());
  transpose(all, order);
  simplify_axes(all, 1);
  if (node.is<graph::Reduce>()) {
    put_row_in_memory_order(input);
  }
  return {input, output};
}

void emit_softmax(RowLoops& row) {
  // A NaN reaches every result through the sum, and the lift cancels in the quotient.
  const Expr largest = row.largest();
  const Expr scale = 1.0 / row.replace_and_sum([&row, largest](Expr x) {
    return row.call(exp_function(), x - largest);
  });
  row.store([&](Expr x) { return x * scale; });
}

void emit_normalize(RowLoops& row, float epsilon) {
  const Expr count = row.length();
  const Expr mean = row.replace_and_sum(std::identity{}) / count;
  // In a row that is nearly constant, the mean's rounding error is as large as the deviations, and
  // would be scaled up with them.
  const Expr error = row.sum([&](Expr x) { return x - mean; }) / count;
  const auto deviation = [&](Expr x) { return (x - mean) - error; };
  const Expr variance = row.sum([&](Expr x) { return deviation(x) * deviation(x); }) / count;
  const Expr scale = 1.0 / square_root(variance + epsilon);
  row.store([&](Expr x) { return deviation(x) * scale; });
}

} // namespace sennit::backend
