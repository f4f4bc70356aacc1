// What the public handles point to.
#pragma once

#include "api/compiler.hpp"

namespace sennit {

struct Model::State {
  std::string name;
  std::shared_ptr<const import::Source> source;
};

struct Plan::State {
  std::shared_ptr<api::Compiler> compiler;
  std::vector<TensorType> inputs;
  api::Compiled compiled;
};

} // namespace sennit
