// Operators that the user defines by a scalar GLSL function. Each is a map, like the built-in ones.
#pragma once

#include "import/onnx/call.hpp"

namespace sennit::import::onnx {

class CustomOperators {
public:
  /// Compiles each of `LoadOptions::functions`.
  explicit CustomOperators(const std::map<std::string, std::string>& sources);

  bool defines(const std::string& op) const { return find(op) != nullptr; }
  /// The function takes an element of each input, and then the attributes in the order of their
  /// names.
  Lowering lowering(const Node& node) const;

private:
  /// By the operator's qualified name, or else by its name alone.
  const kernel::Function* find(const std::string& op) const;

  std::map<std::string, kernel::Function> functions_;
};

} // namespace sennit::import::onnx
