#include "graph/primitives/shader.hpp"

#include "base/arithmetic.hpp"
#include "base/limits.hpp"

#include <algorithm>

namespace sennit::graph {
namespace {

void check_grid(const Shader& shader) {
  Size invocations = 1;
  for (size_t axis = 0; axis < shader.groups.size(); ++axis) {
    const Size groups = shader.groups.at(axis);
    const int64_t size = shader.group_size.at(axis);
    require(groups > 0 && size > 0, "shader expects a grid that is not empty");
    const Size extent = checked_multiply(groups, size);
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

void check_shader(const Shader& shader, const std::vector<SizedType>& operands) {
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

} // namespace

SizedType Shader::infer(const Operands& in, size_t result) const {
  if (result == 0) {
    check_shader(*this, in.all());
  }
  return outputs[result].type;
}

} // namespace sennit::graph
