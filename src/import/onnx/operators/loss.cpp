// The losses of classifiers.
#include "import/onnx/operators.hpp"

#include "import/onnx/log_softmax.hpp"

namespace sennit::import::onnx {
namespace {

enum class Summary { mean, sum, none };

NodeId scores_input(Call& call) {
  const NodeId scores = call.builder().widen(call.input(0));
  const SizedType type = call.builder().type(scores);
  require(is_float(type.element) && type.shape.size() >= 2, "expected floats with at least 2 axes");
  return scores;
}

/// `to_logarithms` gets the scores of the labels.
NodeId negative_likelihood(Call& call, NodeId scores,
                           const std::function<NodeId(NodeId)>& to_logarithms) {
  Builder& builder = call.builder();
  const SizedType type = builder.type(scores);
  const size_t rank = type.shape.size();
  const NodeId labels = call.input(1);
  require_shape(builder, labels, joined({type.shape[0]}, part_of(type.shape, 2, rank)), "target");
  const NodeId taken = picked(
      builder, to_logarithms(take_along(builder, scores, with_axis(builder, labels, 1), 1)), 1, 0);
  const NodeId wide_labels = builder.convert(labels, ElementType::i64);
  NodeId weights = filled(builder, type.element, 1, builder.shape(labels));
  if (call.has_input(2)) {
    require_shape(builder, call.input(2), {type.shape[1]}, "weight");
    // An ignored label may be out of range, which `gather` refuses in a constant.
    const NodeId listed = builder.reshape(labels, {volume(builder.shape(labels))});
    weights = builder.reshape(take_along(builder, builder.widen(call.input(2)), listed, 0),
                              builder.shape(labels));
  }
  NodeId losses = scaled(builder, product_of(builder, taken, weights), -1);
  NodeId heeded = wide_labels;
  if (const std::optional<int64_t> ignored = call.attribute<int64_t>("ignore_index")) {
    for (NodeId* masked : {&losses, &weights, &heeded}) {
      *masked = builder.map("unless_ignored", {*masked, wide_labels},
                            [&](const Exprs& x) { return select(equal(x[1], *ignored), 0, x[0]); });
    }
  }
  call.require_within(heeded, 0, type.shape[1] - 1, "labels");
  const auto summary = call.choice<Summary>(
      "reduction", {{"mean", Summary::mean}, {"sum", Summary::sum}, {"none", Summary::none}});
  const auto total = [&](NodeId terms) {
    return builder.reshape(builder.reduce(terms, identity_order(rank - 1), graph::Reducer::sum),
                           {});
  };
  if (summary == Summary::none) {
    return losses;
  }
  return summary == Summary::sum ? total(losses)
                                 : quotient_of(builder, total(losses), total(weights));
}

NodeIds likelihood_loss(Call& call) {
  const NodeId loss = negative_likelihood(call, scores_input(call), std::identity{});
  return call.give({{loss, call.held_input(0).element}});
}

NodeIds cross_entropy_loss(Call& call) {
  const NodeId scores = scores_input(call);
  const LogSoftmax logarithms(call.builder(), scores, 1);
  const NodeId loss =
      negative_likelihood(call, scores, [&](NodeId taken) { return logarithms.of(taken); });
  const ElementType element = call.held_input(0).element;
  return call.give({{loss, element}, {logarithms.of(scores), element}});
}

} // namespace

OperatorTable loss_operators() {
  return {{"NegativeLogLikelihoodLoss", likelihood_loss},
          {"SoftmaxCrossEntropyLoss", cross_entropy_loss}};
}

} // namespace sennit::import::onnx
