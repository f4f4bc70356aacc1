// Walks a TOSA program, and holds each result to the type that was declared for it.
#include "import/tosa/lower.hpp"

#include "base/declaration.hpp"
#include "import/tosa/operators.hpp"

#include <algorithm>

namespace sennit::import::tosa {
namespace {

std::string title_of(const Operation& operation) {
  return text("node '", operation.name, "' (", operation.op, ")");
}

bool lacks_rounding_mode(const Program& program, const Operation& operation) {
  const size_t position = operators().at("RESCALE").signature.position_of("rounding_mode");
  if (operation.op != "RESCALE" || position >= operation.operands.size()) {
    return false;
  }
  const std::optional<graph::Constant>& mode = program.values[operation.operands[position]].literal;
  return mode && mode->storage.size() == 1 &&
         Scalar::load(mode->storage.element(), mode->storage.data(), 0).bits == 0;
}

void lower_operation(const Program& program, const Operation& operation, graph::Builder& builder,
                     NodeIds& nodes) {
  builder.set_name(operation.name);
  const Operator& entry = operators().at(operation.op);
  const NodeIds results = entry.lower(Call(builder, program, operation, entry.signature, nodes));
  for (size_t i = 0; i < results.size(); ++i) {
    const TensorInfo& declared = program.values[operation.results[i]].declared;
    const TensorType actual = builder.type(results[i]);
    if (!fits(declared, actual)) {
      fail_invalid("the result is declared as ", to_string(declared), ", but is ", actual);
    }
    nodes[operation.results[i]] = results[i];
  }
}

} // namespace

ModelInfo describe(const Program& program) {
  ModelInfo info;
  for (const ValueId input : program.inputs) {
    info.inputs.push_back(program.values[input].declared);
  }
  for (const Output& output : program.outputs) {
    info.outputs.push_back(output.declared);
  }
  for (const Value& value : program.values) {
    if (value.constant_id) {
      info.constants.emplace(*value.constant_id, value.declared);
    }
  }
  for (const Operation& operation : program.operations) {
    ++info.operators[operation.op];
  }
  for (const auto& [op, count] : info.operators) {
    if (!operators().contains(op)) {
      info.unsupported_operators.push_back(op);
    }
  }
  return info;
}

std::vector<std::string> list_notices(const Program& program) {
  std::vector<std::string> notices;
  for (const Operation& operation : program.operations) {
    if (program.container == Container::spirv && lacks_rounding_mode(program, operation)) {
      notices.push_back(title_of(operation) +
                        ": TOSA has no rounding mode 0, so it is taken as single rounding");
    }
  }
  return notices;
}

NodeIds lower(const Program& program, graph::Builder& builder, const NodeIds& inputs,
              const GraphConstants& constants) {
  NodeIds nodes(program.values.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    nodes[program.inputs[i]] = inputs[i];
  }
  for (ValueId id = 0; id < program.values.size(); ++id) {
    const Value& value = program.values[id];
    if (value.literal || value.constant_id) {
      builder.set_name(value.declared.name);
      nodes[id] =
          builder.constant(value.literal ? *value.literal : constants.at(*value.constant_id));
    }
  }
  for (const Operation& operation : program.operations) {
    with_context(title_of(operation), [&] { lower_operation(program, operation, builder, nodes); });
  }
  NodeIds outputs;
  for (const Output& output : program.outputs) {
    outputs.push_back(nodes[output.value]);
  }
  return outputs;
}

} // namespace sennit::import::tosa
