// Branches, loops, calls and host operators.
//
// Each is its own first result, and `Result` nodes give the others. A result is open unless the
// bodies are concrete and settle its type. Unlike other nodes, these may read and give empty
// tensors.
#pragma once

#include "graph/primitive.hpp"
#include "runtime/host/operators.hpp"

namespace sennit::graph {

/// See graph/body.hpp.
struct Body;
using SharedBody = std::shared_ptr<const Body>;

void hash(Hasher& hasher, const SharedBody& body);
/// Only a concrete body can have any.
bool has_open_sizes(const SharedBody& body);

/// (condition, captures...): runs one of the bodies on the captures.
struct If {
  static constexpr Traits traits{"if", Family::control};
  enum Operand : std::uint8_t { condition, first_capture };

  SharedBody then_body;
  SharedBody else_body;
  SENNIT_FIELDS(then_body, else_body)

  size_t result_count() const;
  OpenType infer(const Operands& in, size_t result) const;
};

/// (trip count, states..., sequences..., captures...). In each round the body takes the round's
/// number, the states, one item along the first axis of each sequence, and the captures. It gives
/// the next states, and then what is collected. The results are the last states, and then what was
/// collected, along a new first axis. The trip count and the round's number are i64 scalars.
struct Loop {
  static constexpr Traits traits{"loop", Family::control};
  enum Operand : std::uint8_t { trip_count, first_state };
  static constexpr int64_t endless = std::numeric_limits<int64_t>::max();

  SharedBody body;
  size_t states = 0;
  size_t sequences = 0;
  std::vector<runtime::LoopOutput> collected;
  /// Whether the first state is a condition, which must hold for a round to start.
  bool is_conditional = false;
  /// False if the body holds many steps already.
  bool may_unroll = true;
  /// The model's operator, for reports and messages.
  std::string origin = "Loop";
  SENNIT_FIELDS(body, states, sequences, collected, is_conditional, may_unroll, origin)

  size_t first_sequence() const { return first_state + states; }
  size_t first_capture() const { return first_sequence() + sequences; }
  size_t result_count() const { return states + collected.size(); }
  OpenType infer(const Operands& in, size_t result) const;
};

/// Runs a body on the operands. A generic one is the rest of a model, which waits for open values
/// or for elements that decide a shape. A concrete one is a stage.
struct Call {
  static constexpr Traits traits{"call", Family::control};

  SharedBody body;
  SENNIT_FIELDS(body)

  size_t result_count() const;
  OpenType infer(const Operands& in, size_t result) const;
};

struct Host {
  static constexpr Traits traits{"host", Family::control};

  runtime::HostOperator op;
  SENNIT_FIELDS(op)

  size_t result_count() const { return op.result_count(); }
  OpenType infer(const Operands& in, size_t result) const;
};

/// (shader or control node): one of its results after the first. These follow it directly, in
/// order.
struct Result {
  static constexpr Traits traits{"result", Family::shader};

  size_t index = 1;
  SENNIT_FIELDS(index)

  OpenType infer(const Operands& in) const;
};

/// "If", "NonZero" and so on, for a control node other than a call.
std::string origin_of(const Node& node);

/// For people: why a new stage follows this control node.
std::string cause_of(const Node& node);

} // namespace sennit::graph
