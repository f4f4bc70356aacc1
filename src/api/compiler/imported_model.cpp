#include "api/compiler/imported_model.hpp"

#include "api/state.hpp"
#include "backend/cpu/backend.hpp"
#include "backend/cpu/peak.hpp"
#include "base/thread_count.hpp"
#include "compile/check.hpp"
#include "compile/devices.hpp"
#include "compile/plan_cache.hpp"
#include "compile/save/save.hpp"
#include "compile/strided_inputs.hpp"
#include "runtime/interpreter.hpp"
#include "runtime/validate.hpp"

namespace sennit {
namespace api {
namespace {

using pipeline::Goal;

class CompilingEngine final : public Engine {
public:
  CompilingEngine(const std::shared_ptr<const import::Source>& source, const std::string& name,
                  const CompileOptions& options, std::unique_ptr<backend::Backend> backend)
      : source_(source), options_(options),
        is_on_cpu_(dynamic_cast<const cpu::Backend*>(backend.get()) != nullptr),
        compiler_(source, name, options, std::move(backend)), plans_(compiler_) {
    // The caller may free its own.
    for (const auto& [id, constant] : compiler_.constants()) {
      options_.constants[id] = constant.storage;
    }
  }

  const std::string& name() const override { return compiler_.name(); }
  const ModelInfo& info() const override { return compiler_.info(); }
  int threads() const override { return compiler_.threads(); }
  std::string target_name() const override { return compiler_.target_name(); }
  std::vector<std::string> notices() const override { return compiler_.notices(); }
  CompileStatistics statistics() const override { return compiler_.statistics(); }

  runtime::Arguments arguments_of(std::span<const Tensor> inputs) const override {
    return compiler_.arguments_of(inputs);
  }

  runtime::SizedProgram find(const runtime::Arguments& inputs) override {
    return plans_.find(compiler_.entry(), inputs, Goal::model);
  }

  PreparedInputs prepare_strided(std::span<const StridedTensor> inputs) override {
    pipeline::ViewedInputs viewed =
        viewer_.view(compiler_.entry(), inputs, compiler_.open_axes(), compiler_.may_view_inputs());
    // The axes of a view's parent are not the model's.
    const runtime::Arguments arguments = viewed.entry.identity == compiler_.entry().identity
                                             ? arguments_of(viewed.parents)
                                             : runtime::Arguments{viewed.parents, viewed.open_axes};
    return {plans_.find(viewed.entry, arguments, Goal::model), std::move(viewed.parents),
            std::move(viewed.open_axes), std::move(viewed.footprints)};
  }

  std::vector<std::optional<TensorType>>
  infer_outputs(const std::vector<TensorType>& inputs) override {
    const graph::Graph graph = compiler_.import_graph(inputs);
    std::vector<std::optional<TensorType>> types;
    for (const graph::NodeId id : graph.outputs) {
      types.push_back(graph[id].is_open ? std::nullopt : std::optional<TensorType>(graph[id].type));
    }
    return types;
  }

  runtime::SharedStage unroll(const std::vector<TensorType>& inputs) override {
    return compiler_.compile(compiler_.import_graph(inputs));
  }

  std::string dump_plan(const std::vector<TensorType>& inputs, bool is_staged,
                        const std::string& stage) override {
    runtime::require_one_of("stage", stage, stage_names());
    if (is_staged) {
      return compiler_.dump(compiler_.import_graph(inputs), stage);
    }
    pipeline::Observer observer{.form = stage, .only_dumps = true};
    pipeline::PlanCache(compiler_, &observer).find(inputs);
    return std::move(observer.dumped);
  }

  std::string dump_run(const std::vector<Tensor>& inputs, const std::string& stage) override {
    runtime::require_one_of("stage", stage, stage_names());
    pipeline::Observer observer{stage};
    pipeline::PlanCache observed(compiler_, &observer);
    const runtime::Arguments arguments = arguments_of(inputs);
    runtime::Workspace workspace;
    interpret(observed.find(compiler_.entry(), arguments, Goal::model), arguments, workspace,
              nullptr);
    return std::move(observer.dumped);
  }

  CheckReport check(const std::vector<Tensor>& inputs, double tolerance) override {
    return pipeline::Checker(compiler_).check(inputs, tolerance);
  }

  SavedInfo save(const std::filesystem::path& path, const SaveOptions& options) override {
    if (!is_on_cpu_) {
      fail_unsupported("only a model that is compiled for the CPU can be saved");
    }
    return pipeline::save(source_, name(), options_, options, path);
  }

private:
  std::shared_ptr<const import::Source> source_;
  CompileOptions options_;
  bool is_on_cpu_;
  pipeline::Compiler compiler_;
  pipeline::PlanCache plans_;
  pipeline::InputViewer viewer_;
};

} // namespace

std::shared_ptr<const LoadedModel> import_model(const io::SharedBytes& file,
                                                const std::filesystem::path& path,
                                                const LoadOptions& options) {
  return std::make_shared<const ImportedModel>(import::load(file, path, options));
}

const ImportedModel& ImportedModel::of(const LoadedModel& model, const std::string& name,
                                       std::string_view purpose) {
  const auto* imported = dynamic_cast<const ImportedModel*>(&model);
  if (imported == nullptr) {
    fail_unsupported(name, ": a saved model cannot ", purpose,
                     ": use the model that it was compiled from");
  }
  return *imported;
}

ModelContent ImportedModel::content() const {
  ModelContent content{content_.bytes, {}};
  for (const auto& [location, data] : external_data_) {
    content.external_data.emplace(location, data.bytes);
  }
  return content;
}

std::shared_ptr<const LoadedModel>
ImportedModel::with_inputs(const std::vector<std::string>& names) const {
  const auto changed = std::make_shared<ImportedModel>(*this);
  changed->source_ = source_->with_inputs(names);
  return changed;
}

std::shared_ptr<Engine> ImportedModel::compile(const std::string& name,
                                               const CompileOptions& options) const {
  return compile(name, options, pipeline::make_backend(options));
}

std::shared_ptr<Engine> ImportedModel::compile(const std::string& name,
                                               const CompileOptions& options,
                                               std::unique_ptr<backend::Backend> backend) const {
  return std::make_shared<CompilingEngine>(source_, name, options, std::move(backend));
}

} // namespace api

CompiledModel::CompiledModel(const Model& model, const CompileOptions& options,
                             std::unique_ptr<backend::Backend> backend)
    : state_(std::make_shared<State>(
          api::ImportedModel::of(*model.state_->loaded, model.state_->name, "run on Vulkan")
              .compile(model.state_->name, options, std::move(backend)))) {}

double measure_peak_gflops(int threads, const std::string& target) {
  const cpu::Target found = cpu::find_target(target);
  cpu::require_runnable(found);
  return cpu::measure_peak(found, choose_thread_count(threads));
}

} // namespace sennit
