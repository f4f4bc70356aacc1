// Sennit's C++ API.
//
//   const sennit::Model model = sennit::Model::load("resnet.onnx");
//   const sennit::CompiledModel compiled = sennit::compile(model);
//   const std::vector<sennit::Tensor> outputs = compiled.run({image});
//
// Every class is a handle that is cheap to copy or move. Failures throw `sennit::Error`.
#pragma once

#include <sennit/code_cache.hpp>
#include <sennit/error.hpp>
#include <sennit/fork.hpp>
#include <sennit/load_options.hpp>
#include <sennit/reports.hpp>
#include <sennit/run_options.hpp>
#include <sennit/run_report.hpp>
#include <sennit/saved.hpp>
#include <sennit/strided.hpp>
#include <sennit/tensor.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace sennit {

SENNIT_API std::string_view version();

enum class Precision { f32, bf16, f16 };
enum class Layout { channels_last, blocked16 };

/// `SENNIT_DEVICE`, or else "cpu".
SENNIT_API std::string default_device();
/// `SENNIT_PRECISION`, if that is set.
SENNIT_API std::optional<Precision> default_precision();

struct CompileOptions {
  /// "cpu", "vulkan" for the best Vulkan device, or an id out of `devices()`.
  std::string device = default_device();
  /// 0 takes `SENNIT_THREADS`, or else the least of physical cores, affinity and cgroup quota.
  int threads = 0;
  /// Absent means what the model says.
  std::optional<Precision> precision = default_precision();
  /// "host", "avx2", "avx512", "zen4", "neon" or "neon-dotprod". Any target compiles anywhere;
  /// running needs its features. Of a saved model's targets, "host" takes the best that can run.
  std::string target = "host";
  Layout layout = Layout::channels_last;
  /// Optimizations to switch off, out of `optimization_names()`.
  std::set<std::string> disabled;
  /// Graph constants by id. `compile` copies them, so the caller may free them afterwards.
  /// `copy_strided` gathers one that is not row-major.
  std::map<std::uint32_t, Tensor> constants;
  /// If given, it takes the place of the disk cache.
  std::shared_ptr<CodeCache> cache;
  /// Makes random operators without a seed of their own give the same sequence of numbers in each
  /// model that is compiled with it.
  std::optional<std::uint64_t> seed;
  /// On a Vulkan device: times a few tiles for each product, and keeps the fastest in the cache,
  /// where later compilations find it without this option.
  bool tune = false;
};

SENNIT_API std::vector<std::string> optimization_names();
/// What `Plan::dump` takes, in the pipeline's order.
SENNIT_API std::vector<std::string> stage_names();
SENNIT_API std::vector<DeviceInfo> devices();
/// Measures the f32 multiply-add rate of `threads` threads (0 for the default), in GFLOP/s.
SENNIT_API double measure_peak_gflops(int threads, const std::string& target = "host");
/// The measure that `CompiledModel::check` uses. The tensors must have one type.
SENNIT_API double relative_error(const Tensor& actual, const Tensor& expected);

class CompiledModel;
struct OpticalFlowOptions;
namespace backend {
class Backend;
}

/// All that `Model::from_bytes` needs to load a model again, beside the other options.
struct ModelContent {
  /// For GLSL, its SPIR-V.
  std::span<const std::byte> model;
  /// As in `LoadOptions`.
  std::map<std::string, std::span<const std::byte>> external_data;
};

/// A parsed model file, or a model that `CompiledModel::save` has written.
class SENNIT_API Model {
public:
  /// Tells the format by the content. Afterwards, the files may be changed or deleted.
  static Model load(const std::filesystem::path& path, const LoadOptions& options = {});
  /// Copies `bytes`. `name` stands for the file in messages.
  static Model from_bytes(std::span<const std::byte> bytes, const std::string& name = "model",
                          const LoadOptions& options = {});

  const ModelInfo& info() const;
  /// Absent unless it is a saved model.
  std::optional<SavedInfo> saved() const;
  /// The bytes last as long as the model. A chain has none.
  ModelContent content() const;
  /// The same model with these of `ModelInfo::defaults` as further inputs, after the others.
  Model with_inputs(const std::vector<std::string>& names) const;

private:
  struct State;
  friend class CompiledModel;
  friend Model chain(const std::vector<Model>& models);
  friend Model optical_flow(const OpticalFlowOptions& options);
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// Networks and shaders that run one after the other, compiled as one graph. Output i of each is
/// input i of the next. The inputs left over are the chain's, from the first model to the last; so
/// are the outputs left over, from the last model to the first.
SENNIT_API Model chain(const std::vector<Model>& models);

/// A model compiled for one set of input shapes. It is immutable, and threads may share it.
class SENNIT_API Plan {
public:
  /// Whether `CompiledModel::run` goes in stages, since sizes or branches depend on the data or a
  /// loop is long. All below but `inputs`, and an `Execution`, need the model as one program: for
  /// that they unroll the loops, and they throw if the cause is the data.
  bool is_staged() const;
  const std::vector<TensorType>& inputs() const;
  const std::vector<TensorType>& outputs() const;
  Explanation explain() const;
  /// The program as text after one of `stage_names()`.
  std::string dump(const std::string& stage) const;

private:
  struct State;
  friend class CompiledModel;
  friend class Execution;
  friend class VulkanExecution;
  explicit Plan(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// The working memory for runs of one plan, to be used by one thread at a time.
class SENNIT_API Execution {
public:
  explicit Execution(const Plan& plan);
  /// For the CPU: keeps the intermediate tensors in `arena`, which must outlive the execution. It
  /// starts at a multiple of 64, and has `Explanation::arena_bytes` or more. Nothing in it lasts
  /// from one run to the next.
  Execution(const Plan& plan, std::span<std::byte> arena);

  /// Allocates nothing. The CPU reads `inputs` and writes `outputs` where they are, and a Vulkan
  /// device gets copies. An output may overlap no other tensor.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
           const RunOptions& options = {});
  /// Runs, and times each of `Explanation::steps`.
  std::vector<StepTime> profile(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                                const RunOptions& options = {});
  /// Fills the working memory with NaNs, so that a test sees any read of what a run did not write.
  void poison();

private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A model with its options and constants, and the plans made for it so far. Threads may share it.
class SENNIT_API CompiledModel {
public:
  explicit CompiledModel(const Model& model, const CompileOptions& options = {});

  const ModelInfo& info() const;
  int threads() const;
  /// The target or the device that its code is for.
  std::string target() const;
  /// What the caller should know, such as a precision that the device lacks.
  std::vector<std::string> notices() const;
  CompileStatistics statistics() const;

  /// The plan for these input shapes, in the order of `info().inputs`; made on first use. Of a
  /// staged model, this prepares the stages whose shapes need no run.
  Plan prepare(const std::vector<Shape>& shapes, const RunOptions& options = {}) const;
  /// Likewise by types, since a shader's buffer takes elements of any.
  Plan prepare_for(const std::vector<TensorType>& inputs, const RunOptions& options = {}) const;
  /// The types of the outputs for such inputs, without compiling. Absent where only a run can tell.
  std::vector<std::optional<TensorType>> infer_outputs(const std::vector<TensorType>& inputs) const;
  /// Runs once, and returns new tensors in the order of `info().outputs`.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const RunOptions& options = {}) const;
  /// Likewise into the caller's tensors, which must have the types of the results and overlap no
  /// other tensor. Each `Tensor()` among them is replaced by a new one.
  void run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs,
                const RunOptions& options = {}) const;
  /// Like `run_into`. The CPU reads transposed, sliced and broadcast inputs where they lie, with a
  /// plan for each layout. It copies small ones, and those that no such view gives.
  void run_strided(std::span<const StridedTensor> inputs, std::span<Tensor> outputs,
                   const RunOptions& options = {}) const;
  /// Like `run_strided`, but an output that appends to an input grows in place once it is fed back
  /// as that input, as a cache of keys and values is. Returns, by position, the shapes of the
  /// outputs that fill only the start of their tensor along one axis. Nothing may write into those,
  /// since they share their elements with the results of other runs.
  std::map<std::size_t, Shape> run_growing(std::span<const StridedTensor> inputs,
                                           std::span<Tensor> outputs,
                                           const RunOptions& options = {}) const;
  /// Runs once, and tells the steps that it took through all stages, with their times.
  RunReport profile(const std::vector<Tensor>& inputs, const RunOptions& options = {}) const;
  /// Runs once, and gives what `Plan::dump` would for each program on the way.
  std::string dump(const std::vector<Tensor>& inputs, const std::string& stage,
                   const RunOptions& options = {}) const;
  /// Compares a run with the plain evaluator.
  CheckReport check(const std::vector<Tensor>& inputs, double tolerance = 1e-3,
                    const RunOptions& options = {}) const;
  /// Writes one file with all that runs on the CPU need, which loads like any model and compiles
  /// nothing. It holds machine code, so it is to be trusted like a program. The file appears whole
  /// or not at all.
  SavedInfo save(const std::filesystem::path& path, const SaveOptions& options = {},
                 const RunOptions& limits = {}) const;

private:
  struct State;
  friend class VulkanDevice;
  CompiledModel(const Model& model, const CompileOptions& options,
                std::unique_ptr<backend::Backend> backend);

  std::shared_ptr<State> state_;
};

inline CompiledModel compile(const Model& model, const CompileOptions& options = {}) {
  return CompiledModel(model, options);
}

} // namespace sennit
