#include "evaluate/control.hpp"

#include "base/lists.hpp"
#include "base/stop.hpp"
#include "evaluate/evaluate.hpp"
#include "evaluate/fold.hpp"
#include "graph/body.hpp"
#include <algorithm>

namespace sennit::graph {
namespace {

using runtime::Tensors;

Tensors evaluate_body(const Body& body, const Tensors& inputs) {
  if (body.graph) {
    return evaluate(*body.graph, inputs);
  }
  return evaluate(instantiate(body, arguments_of(body, inputs), uncached_folder()), inputs);
}

Tensors evaluate_loop(const Loop& loop, const Tensors& operands) {
  const int64_t rounds =
      Scalar::load(ElementType::i64, operands[Loop::trip_count].data(), 0).to_integer();
  Tensors states = part_of(operands, Loop::first_state, loop.first_sequence());
  std::vector<Tensors> collected(loop.collected.size());
  for (int64_t round = 0; round < rounds && (!loop.is_conditional || runtime::is_true(states[0]));
       ++round) {
    throw_if_stopped();
    Tensors inputs = joined(Tensors{Tensor(ElementType::i64, {})}, states);
    inputs[0].values<int64_t>()[0] = round;
    for (size_t i = loop.first_sequence(); i < operands.size(); ++i) {
      inputs.push_back(i < loop.first_capture() ? runtime::picked(operands[i], round)
                                                : operands[i]);
    }
    const Tensors outputs = evaluate_body(*loop.body, inputs);
    states = part_of(outputs, 0, loop.states);
    for (size_t i = 0; i < collected.size(); ++i) {
      collected[i].push_back(outputs[loop.states + i]);
    }
  }
  for (size_t i = 0; i < collected.size(); ++i) {
    states.push_back(runtime::stack(collected[i], loop.collected[i]));
  }
  return states;
}

} // namespace

Tensors evaluate_control(const Node& node, const Tensors& operands) {
  if (const auto* branch = node.as<If>()) {
    return evaluate_body(runtime::is_true(operands[If::condition]) ? *branch->then_body
                                                                   : *branch->else_body,
                         part_of(operands, If::first_capture, operands.size()));
  }
  if (const auto* loop = node.as<Loop>()) {
    return evaluate_loop(*loop, operands);
  }
  if (const auto* call = node.as<Call>()) {
    return evaluate_body(*call->body, operands);
  }
  Tensors aligned;
  std::ranges::transform(operands, std::back_inserter(aligned), &Tensor::clone);
  return std::get<Host>(node.operation).op.run(aligned);
}

} // namespace sennit::graph
