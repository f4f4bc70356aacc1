#include "graph/primitives/control.hpp"

#include "base/limits.hpp"
#include "base/lists.hpp"
#include "graph/body.hpp"
#include "graph/size_lists.hpp"
#include "graph/types.hpp"

namespace sennit::graph {
namespace {

OpenType output_of(const Body& body, size_t result) {
  if (!body.graph || result >= body.results) {
    return std::nullopt;
  }
  const Node& output = (*body.graph)[body.graph->outputs[result]];
  return output.is_open ? OpenType() : output.type;
}

const Body& existing(const SharedBody& body) {
  require(body != nullptr, "expected a body");
  return *body;
}

/// A generic body takes whatever comes.
void expect_inputs(const Operands& in, const Body& body, const std::vector<SizedType>& given) {
  if (!body.graph) {
    return;
  }
  std::vector<SizedType> taken;
  taken.reserve(body.graph->inputs.size());
  for (const NodeId input : body.graph->inputs) {
    taken.push_back((*body.graph)[input].type);
  }
  in.expect(taken == given, "operands for a body that takes ", join(taken, " and "));
}

void check_loop(const Loop& loop, const Operands& in) {
  in.expect(in.size() >= loop.first_capture() &&
                in[Loop::trip_count] == SizedType{ElementType::i64, {}},
            "an i64 trip count, ", loop.states, " states and ", loop.sequences, " sequences");
  require(existing(loop.body).results == loop.result_count(), "expected a body with ",
          loop.result_count(), " outputs");
  if (loop.is_conditional) {
    in.expect(loop.states > 0, "a condition");
    runtime::require_condition(in[Loop::first_state]);
  }
  std::vector<SizedType> given = in.all();
  for (size_t i = loop.first_sequence(); i < loop.first_capture(); ++i) {
    require_axis(given[i], 0);
    given[i].shape.erase(given[i].shape.begin());
  }
  expect_inputs(in, *loop.body, given);
  for (size_t i = 0; loop.body->graph && i < loop.states; ++i) {
    in.expect(output_of(*loop.body, i) == given[Loop::first_state + i],
              "a body that keeps the type of state ", i);
  }
}

} // namespace

void hash(Hasher& hasher, const SharedBody& body) {
  hasher(body->identity);
}

bool has_open_sizes(const SharedBody& body) {
  return body->graph && body->graph->has_open_sizes();
}

size_t If::result_count() const {
  return existing(then_body).results;
}

OpenType If::infer(const Operands& in, size_t result) const {
  if (result == 0) {
    in.expect(in.size() >= first_capture, "a condition");
    runtime::require_condition(in[condition]);
    require(existing(else_body).results == result_count(),
            "the branches differ in their number of outputs");
    for (const SharedBody& body : {then_body, else_body}) {
      expect_inputs(in, *body, part_of(in.all(), first_capture, in.size()));
    }
  }
  const OpenType type = output_of(*then_body, result);
  return type == output_of(*else_body, result) ? type : std::nullopt;
}

OpenType Loop::infer(const Operands& in, size_t result) const {
  if (result == 0) {
    check_loop(*this, in);
  }
  OpenType type = output_of(*body, result);
  if (result < states || !type) {
    return type;
  }
  const std::optional<Sizes> count =
      is_conditional ? std::nullopt : integers_of(in.producer(trip_count));
  const Size rounds = count ? count->front() : Size(0);
  // An endless loop may be stopped, and then its result never exists.
  if (rounds <= 0 || rounds > limits::elements.most / max(volume(type->shape), 1)) {
    return std::nullopt;
  }
  return SizedType{type->element, joined({rounds}, type->shape)};
}

size_t Call::result_count() const {
  return existing(body).results;
}

OpenType Call::infer(const Operands& in, size_t result) const {
  if (result == 0 && existing(body).graph) {
    expect_inputs(in, *body, in.all());
  }
  return output_of(*body, result);
}

OpenType Host::infer(const Operands& in, size_t /*result*/) const {
  in.expect_count(op.operand_count());
  require_axis(in[0], op.axis);
  return std::nullopt;
}

OpenType Result::infer(const Operands& in) const {
  in.expect_count(1);
  in.expect(index > 0 && index < in.producer(0).result_count(), "a node with a further result ",
            index);
  return result_type(in.graph(), in.producer(0), index);
}

std::string origin_of(const Node& node) {
  if (const auto* host = node.as<Host>()) {
    return std::string(name_of(host->op.kind));
  }
  const auto* loop = node.as<Loop>();
  return loop != nullptr ? loop->origin : "If";
}

std::string cause_of(const Node& node) {
  if (const auto* call = node.as<Call>()) {
    return call->body->cause;
  }
  std::string_view reason = node.is<Host>() ? "the size of its result depends on the data"
                                            : "its course depends on the data";
  if (const auto* loop = node.as<Loop>()) {
    reason =
        loop->may_unroll ? "it is long, or its course depends on the data" : "its sequence is long";
  }
  return text("node '", node.name, "' (", origin_of(node), "): ", reason);
}

} // namespace sennit::graph
