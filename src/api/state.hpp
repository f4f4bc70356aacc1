// What the public handles point to.
#pragma once

#include "compile/compiler.hpp"
#include "import/load.hpp"

#include <mutex>

namespace sennit {

struct [[gnu::visibility("hidden")]] Model::State {
  std::string name;
  std::shared_ptr<const import::Source> source;
  io::SharedBytes content;
  std::map<std::string, io::SharedBytes> external_data;

  State(std::string model_name, import::Loaded loaded);
};

struct [[gnu::visibility("hidden")]] Plan::State {
  std::shared_ptr<pipeline::Compiler> compiler;
  std::vector<TensorType> inputs;
  /// Null if the model has several stages.
  runtime::SharedStage only_stage;
  /// Of that stage.
  Valuation sizes;
  mutable std::mutex mutex;
  mutable runtime::SharedStage unrolled;
  mutable std::optional<std::vector<TensorType>> outputs;

  /// The model as one stage. If it has stages only because its loops are long, they are unrolled
  /// on first use. Throws if it has them because of its data.
  const runtime::Stage& stage() const;
  graph::Graph import_graph() const;
};

} // namespace sennit
