// What the public handles point to.
#pragma once

#include "api/engine.hpp"
#include "runtime/growing_outputs.hpp"
#include "runtime/trace.hpp"
#include "runtime/workspace.hpp"

#include <mutex>

namespace sennit {

struct [[gnu::visibility("hidden")]] Model::State {
  std::string name;
  std::shared_ptr<const api::LoadedModel> loaded;
};

struct [[gnu::visibility("hidden")]] CompiledModel::State {
  std::shared_ptr<api::Engine> engine;
  runtime::WorkspacePool workspaces;
  runtime::GrowingOutputs growing;

  explicit State(std::shared_ptr<api::Engine> shared) : engine(std::move(shared)) {}

  /// Runs `action` with the options in force, and has its failures name the model.
  template <typename Action>
  auto guarded(const RunOptions& options, const Action& action) const;

  runtime::Tensors interpret(const runtime::SizedProgram& program, const runtime::Arguments& inputs,
                             runtime::Trace* trace = nullptr);
  void require_count(std::span<const Tensor> outputs) const;
  /// Allocates the outputs that are left out.
  void run_single_stage(const runtime::SizedProgram& found, const std::vector<TensorType>& types,
                        std::span<const Tensor> inputs, std::span<const Tensor> footprints,
                        std::span<Tensor> outputs);
  /// `footprints` are the memory that the inputs take, which no output may share.
  void run(const runtime::SizedProgram& found, const runtime::Arguments& inputs,
           std::span<const Tensor> footprints, std::span<Tensor> outputs);
  void run_strided(std::span<const StridedTensor> inputs, std::span<Tensor> outputs);
  std::map<size_t, Shape> run_growing(std::span<const StridedTensor> inputs,
                                      std::span<Tensor> outputs);
};

struct [[gnu::visibility("hidden")]] Plan::State {
  std::shared_ptr<api::Engine> engine;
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
};

} // namespace sennit
