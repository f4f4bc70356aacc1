// The rules and the meaning of the shader operator.
#pragma once

#include "graph/graph.hpp"

namespace sennit::graph {

/// A shader's function starts with these: x, y and z of the workgroup, and then within it.
inline constexpr size_t shader_ids = 6;

/// Throws an invalid-input error unless the shader's parts fit together and fit `operands`.
void check_shader(const Shader& shader, const std::vector<TensorType>& operands);

/// All its results, by the kernel IR's interpreter.
std::vector<Tensor> evaluate(const Shader& shader, const std::vector<Tensor>& operands);

} // namespace sennit::graph
