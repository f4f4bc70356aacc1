#include "import/onnx/log_softmax.hpp"

#include "import/onnx/wide_math.hpp"
#include "kernel/math.hpp"

namespace sennit::import::onnx {

using namespace ops;

LogSoftmax::LogSoftmax(Builder& builder, NodeId scores, size_t axis)
    : builder_(builder), peak_(builder.reduce(scores, {axis}, graph::Reducer::maximum)) {
  // The peak adds exactly 1. Keeping that apart saves the digits of a probability close to 1.
  const auto total = [&](const char* name, Expr (*term)(Expr lowered)) {
    const NodeId terms =
        builder.map(name, {scores, peak_}, [&](const Exprs& x) { return term(x[0] - x[1]); });
    return builder.reduce(terms, {axis}, graph::Reducer::sum);
  };
  const NodeId peaks =
      total("is_peak", [](Expr x) { return convert(equal(x, 0), x.type().element); });
  const NodeId rest = total("exp", [](Expr x) {
    const bool is_wide = x.type().element == ElementType::f64;
    return select(equal(x, 0), 0, is_wide ? exponential(x) * kernel::exp_lift : lifted_exp(x));
  });
  offset_ = builder.map("log", {peaks, rest}, [](const Exprs& x) {
    return log_of_one_plus(x[0] - 1 + x[1] / kernel::exp_lift);
  });
}

NodeId LogSoftmax::of(NodeId scores) const {
  return difference_of(builder_, difference_of(builder_, scores, peak_), offset_);
}

} // namespace sennit::import::onnx
