// What stands behind the public handles: a model that is compiled as it runs, or a saved one.
//
// The compiler's side is in the folder `compiler`. libsennit_runtime is built without it.
#pragma once

#include "io/bytes.hpp"
#include "runtime/program.hpp"

#include <sennit/sennit.hpp>

namespace sennit::api {

/// Strided inputs as a program takes them.
struct PreparedInputs {
  runtime::SizedProgram found;
  runtime::Tensors tensors;
  std::vector<OpenAxes> open_axes;
  /// The memory that the inputs take, which no output may share.
  runtime::Tensors footprints;
};

/// Gives the programs of one model under one set of options. Threads may share it. Its messages do
/// not name the model.
class Engine {
public:
  virtual ~Engine() = default;

  virtual const std::string& name() const = 0;
  virtual const ModelInfo& info() const = 0;
  virtual int threads() const = 0;
  virtual std::string target_name() const = 0;
  virtual std::vector<std::string> notices() const = 0;
  virtual CompileStatistics statistics() const = 0;

  virtual runtime::Arguments arguments_of(std::span<const Tensor> inputs) const = 0;
  /// Reads no elements. The program must not run without the engine.
  virtual runtime::SizedProgram find(const runtime::Arguments& inputs) = 0;
  virtual PreparedInputs prepare_strided(std::span<const StridedTensor> inputs) = 0;
  virtual std::vector<std::optional<TensorType>>
  infer_outputs(const std::vector<TensorType>& inputs) = 0;

  // The rest needs the compiler, and the model's graph.

  /// A staged model as one stage. Throws if it has stages because of its data.
  virtual runtime::SharedStage unroll(const std::vector<TensorType>& inputs) = 0;
  /// As `Plan::dump`.
  virtual std::string dump_plan(const std::vector<TensorType>& inputs, bool is_staged,
                                const std::string& stage) = 0;
  // As in `CompiledModel`.
  virtual std::string dump_run(const std::vector<Tensor>& inputs, const std::string& stage) = 0;
  virtual CheckReport check(const std::vector<Tensor>& inputs, double tolerance) = 0;
  virtual SavedInfo save(const std::filesystem::path& path, const SaveOptions& options) = 0;
};

/// A model before its options are known. It is immutable.
class LoadedModel {
public:
  virtual ~LoadedModel() = default;

  virtual const ModelInfo& info() const = 0;
  virtual std::optional<SavedInfo> saved() const { return std::nullopt; }
  virtual ModelContent content() const = 0;
  /// The caller has checked that `names` are among the defaults, of which there may be none.
  virtual std::shared_ptr<const LoadedModel>
  with_inputs(const std::vector<std::string>& names) const = 0;
  virtual std::shared_ptr<Engine> compile(const std::string& name,
                                          const CompileOptions& options) const = 0;
};

/// Checks the whole file.
std::shared_ptr<const LoadedModel> open_saved_model(io::SharedBytes file,
                                                    const LoadOptions& options);
/// Any other format. `path` is empty for a model in memory.
std::shared_ptr<const LoadedModel> import_model(const io::SharedBytes& file,
                                                const std::filesystem::path& path,
                                                const LoadOptions& options);

} // namespace sennit::api
