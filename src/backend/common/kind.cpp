#include "backend/common/kind.hpp"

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
  if (const auto* pool = node.as<graph::Pool>()) {
    return text("pool ", name_of(pool->reducer), ' ', describe(pool->window));
  }
  if (const auto* reduce = node.as<graph::Reduce>()) {
    return text("reduce ", name_of(reduce->reducer));
  }
  return std::string(node.is<graph::MatrixProduct>() ? "matrix product" : name_of(node.operation));
}

} // namespace sennit::backend
