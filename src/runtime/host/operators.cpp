#include "runtime/host/operators.hpp"

#include "base/error.hpp"
#include "runtime/host/selection.hpp"
#include "runtime/host/suppression.hpp"

namespace sennit::runtime {
namespace {

Tensor compress(const Tensor& data, const Tensor& condition, size_t axis) {
  Positions kept = find_true(condition);
  // ONNX Runtime ignores what a condition has beyond the data.
  std::erase_if(kept, [&](int64_t position) { return position >= data.shape()[axis]; });
  return taken(data, axis, kept);
}

template <typename Number>
std::optional<Number> read_option(const Tensor& tensor) {
  return tensor.size() > 0 ? std::optional(tensor.values<Number>()[0]) : std::nullopt;
}

Suppression read_suppression(const Tensors& operands, bool is_centered) {
  const Suppression options{is_centered, read_option<int64_t>(operands[2]).value_or(0),
                            read_option<float>(operands[3]).value_or(0),
                            read_option<float>(operands[4])};
  require(options.most_overlap >= 0 && options.most_overlap <= 1, "'iou_threshold' is ",
          options.most_overlap, ", expected 0 to 1");
  return options;
}

} // namespace

size_t HostOperator::operand_count() const {
  constexpr std::array<size_t, 4> counts{1, 2, 1, 5};
  return counts.at(static_cast<size_t>(kind));
}

OpenAxes HostOperator::open_axes(size_t result, OpenAxes operand) const {
  const bool keeps_axes = (kind == Kind::compress || kind == Kind::unique) && result == 0;
  return keeps_axes ? operand | OpenAxes{1} << axis
                    : OpenAxes{1} << (kind == Kind::non_zero ? 1U : 0U);
}

Tensors HostOperator::run(const Tensors& operands) const {
  switch (kind) {
  case Kind::non_zero:
    return {non_zero(operands[0])};
  case Kind::compress:
    return {compress(operands[0], operands[1], axis)};
  case Kind::unique:
    return unique(operands[0], axis, sorts);
  case Kind::non_max_suppression:
    break;
  }
  return {suppress(operands[0], operands[1], read_suppression(operands, is_centered))};
}

} // namespace sennit::runtime
