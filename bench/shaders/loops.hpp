// The shaders of examples/shaders as plain C++ loops.
#pragma once

#include <sennit/tensor.hpp>

#include <map>

namespace loops {

struct Job {
  std::vector<sennit::Tensor> bindings;
  /// The push constants, as the shader would get them.
  sennit::Tensor push;
  int threads = 1;
};

/// By the shader's name.
const std::map<std::string, void (*)(const Job&)>& shaders();

} // namespace loops
