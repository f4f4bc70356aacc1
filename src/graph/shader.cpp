#include "graph/shader.hpp"

#include "base/denormals.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "graph/builder.hpp"
#include "graph/types.hpp"
#include "kernel/interpret.hpp"

#include <algorithm>
#include <limits>

namespace sennit::graph {
namespace {

void check_grid(const Shader& shader) {
  int64_t invocations = 1;
  for (size_t axis = 0; axis < shader.groups.size(); ++axis) {
    const int64_t groups = shader.groups.at(axis);
    const int64_t size = shader.group_size.at(axis);
    require(groups > 0 && size > 0, "shader expects a grid that is not empty");
    const int64_t extent = checked_multiply(groups, size);
    if (extent > std::numeric_limits<int32_t>::max()) {
      fail_unsupported("a shader can have fewer than 2^31 invocations along an axis, got ", extent);
    }
    invocations = checked_multiply(invocations, extent);
    limits::invocations.check(invocations);
  }
}

void check_signature(const Shader& shader) {
  require(shader.function != nullptr, "shader expects a function");
  const kernel::Function& function = *shader.function;
  const size_t first_buffer = shader_ids + shader.arguments.size();
  require(function.body.parameters.size() == first_buffer + shader.buffers.size() &&
              function.results().empty(),
          "expected the function ", function.name, " to take ", shader_ids, " ids, ",
          shader.arguments.size(), " arguments and ", shader.buffers.size(),
          " buffers, and to yield nothing");
  for (size_t i = 0; i < function.body.parameters.size(); ++i) {
    const kernel::Type type = function.type_of(function.body.parameters[i]);
    const kernel::Type scalar{i < shader_ids ? ElementType::i32 : ElementType::i64};
    require(type == (i < first_buffer ? scalar : kernel::Type::buffer(type.element)), "parameter ",
            i, " of the function ", function.name, " has the wrong type");
  }
}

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

void check_shader(const Shader& shader, const std::vector<TensorType>& operands) {
  check_grid(shader);
  check_signature(shader);
  require(!shader.outputs.empty(), "shader expects at least one output");
  for (const size_t buffer : shader.buffers) {
    require(buffer < operands.size() + shader.outputs.size(), "shader has no operand or output ",
            buffer);
  }
  for (const auto& [type, initial] : shader.outputs) {
    require(type.bytes() > 0, "shader expects outputs that are not empty, got ", type);
    if (initial) {
      require(*initial < operands.size() && operands[*initial] == type, "shader expects operand ",
              *initial, " to be ", type, ", as an output starts from it");
      require(std::ranges::count(shader.outputs, initial, &Shader::Output::initial) == 1 &&
                  std::ranges::count(shader.buffers, *initial) == 0,
              "shader expects operand ", *initial, " to serve one output and nothing else");
    }
  }
}

std::vector<Tensor> evaluate(const Shader& shader, const std::vector<Tensor>& operands) {
  std::vector<Tensor> results;
  for (const auto& [type, initial] : shader.outputs) {
    results.push_back(initial ? operands[*initial].clone() : Tensor(type));
  }
  std::vector<kernel::Argument> arguments;
  arguments.reserve(shader.arguments.size() + shader.buffers.size());
  for (const int64_t argument : shader.arguments) {
    arguments.emplace_back(Scalar::from_integer(ElementType::i64, argument));
  }
  for (const size_t buffer : shader.buffers) {
    arguments.emplace_back(buffer < operands.size() ? operands[buffer]
                                                    : results[buffer - operands.size()]);
  }
  const DenormalMode mode(shader.flushes_denormals);
  kernel::interpret_workgroups(*shader.function, shader.groups, shader.group_size, arguments);
  return results;
}

NodeIds Builder::shader(Shader shader, const NodeIds& operands) {
  const auto filled = [&](const TensorType& type) {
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
    if (const TensorType given = type(used[i]); is_empty(given)) {
      used[i] = filled({given.element, {}});
    }
    // Otherwise every run would lay it out anew.
    const auto* known = graph_[used[i]].as<Constant>();
    if (known != nullptr && !known->view.is_dense() && std::ranges::count(shader.buffers, i) != 0) {
      used[i] = constant(Constant{known->dense(), View::dense(shape(used[i])), known->key()});
    }
  }
  results.push_back(apply(std::move(shader), std::move(used)));
  for (size_t index = 1; index < wanted.size(); ++index) {
    results.push_back(apply(Result{index}, {results[0]}));
  }
  for (size_t index = 0; index < wanted.size(); ++index) {
    results[index] = is_empty(wanted[index].type) ? filled(wanted[index].type) : results[index];
  }
  return results;
}

} // namespace sennit::graph
