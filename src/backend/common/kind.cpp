#include "backend/common/kind.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"

namespace sennit::backend {
namespace {

std::string describe(const graph::Window& window) {
  const bool is_strided = window[0].stride != 1 || window[1].stride != 1;
  return text(window[0].taps, 'x', window[1].taps, is_strided ? text('/', window[1].stride) : "");
}

} // namespace

std::string kind_of(const graph::Node& node) {
  if (const auto* convolution = node.as<graph::Convolution>()) {
    return "convolution " + describe(convolution->window);
  }
  if (const auto* separable = node.as<graph::SeparableConvolution>()) {
    return "convolution 1x1 and " + describe(separable->window) + " depthwise";
  }
  if (const auto* pool = node.as<graph::Pool>()) {
    return text("pool ", name_of(pool->reducer), ' ', describe(pool->window));
  }
  if (const auto* reduce = node.as<graph::Reduce>()) {
    return text("reduce ", name_of(reduce->reducer));
  }
  return std::string(node.is<graph::MatrixProduct, graph::CompressedProduct>()
                         ? "matrix product"
                         : name_of(node.operation));
}

Sums sums_of(const graph::Node& node, const memory::Step& step) {
  if (!step.copy_reason && node.is<graph::CompressedProduct>()) {
    return {volume(step.result.shape()), step.operands[0].storage.shape().back()};
  }
  if (!step.copy_reason && node.is<graph::SeparableConvolution>()) {
    using Separable = graph::SeparableConvolution;
    const Sizes& filters = step.operands[Separable::filters].storage.shape();
    const graph::Window& window = node.as<Separable>()->window;
    const Size pointwise =
        step.operands[Separable::input].storage.shape()[1] * window[0].stride * window[1].stride;
    return {volume(step.result.shape()), pointwise + filters[2] * filters[3]};
  }
  if (step.copy_reason || !node.is<graph::Convolution, graph::MatrixProduct, graph::Attention>()) {
    return {};
  }
  const Sizes& result = step.result.shape();
  const Sizes& right = step.operands[1].storage.shape();
  const Size depth = node.is<graph::Convolution>() ? volume(part_of(right, 1, right.size()))
                                                   : right[right.size() - 2];
  if (node.is<graph::Attention>()) {
    return {volume(result) / result.back(), checked_multiply(right.back(), depth + result.back())};
  }
  return {volume(result), depth};
}

} // namespace sennit::backend
