// Brings a shader into the form that the IR has.
#include "graph/builder.hpp"

#include <algorithm>

namespace sennit::graph {
namespace {

/// Gives each use as an initial value an operand of its own, and drops those that nothing uses.
NodeIds separate_operands(Shader& shader, const NodeIds& operands) {
  NodeIds used;
  std::vector<size_t> positions(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (std::ranges::count(shader.buffers, i) != 0) {
      positions[i] = used.size();
      used.push_back(operands[i]);
    }
  }
  for (Shader::Output& output : shader.outputs) {
    if (output.initial) {
      used.push_back(operands.at(*output.initial));
      output.initial = used.size() - 1;
    }
  }
  for (size_t& buffer : shader.buffers) {
    buffer = buffer < operands.size() ? positions[buffer] : buffer - operands.size() + used.size();
  }
  return used;
}

} // namespace

NodeIds Builder::shader(Shader shader, const NodeIds& operands) {
  const auto filled = [&](const SizedType& type) {
    return broadcast(scalar({type.element, 0}), type.shape);
  };
  const std::vector<Shader::Output> wanted = shader.outputs;
  NodeIds results;
  if (std::ranges::count(shader.groups, 0) != 0 ||
      std::ranges::all_of(wanted, is_empty, &Shader::Output::type)) {
    for (const auto& [type, initial] : wanted) {
      results.push_back(initial ? operands.at(*initial) : filled(type));
    }
    return results;
  }

  // No node has an empty operand or result, so one element, which is never touched, stands in.
  for (Shader::Output& output : shader.outputs) {
    output = is_empty(output.type) ? Shader::Output{{output.type.element, {}}} : output;
  }
  NodeIds used = separate_operands(shader, operands);
  for (size_t i = 0; i < used.size(); ++i) {
    if (const SizedType given = type(used[i]); is_empty(given)) {
      used[i] = filled({given.element, {}});
    }
    // Otherwise every run would lay it out anew.
    const auto* known = graph_[used[i]].as<Constant>();
    if (known != nullptr && !known->view.is_open() && !known->view.is_dense() &&
        std::ranges::count(shader.buffers, i) != 0) {
      used[i] = constant(Constant{known->dense(), View::dense(shape(used[i])), known->key()});
    }
  }
  results = add_with_results({std::move(shader), std::move(used)});
  for (size_t index = 0; index < wanted.size(); ++index) {
    results[index] = is_empty(wanted[index].type) ? filled(wanted[index].type) : results[index];
  }
  return results;
}

} // namespace sennit::graph
