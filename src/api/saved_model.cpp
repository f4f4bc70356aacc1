// A saved model behind the public handles. It compiles nothing, even where there is a compiler.
#include "api/engine.hpp"
#include "base/error.hpp"
#include "base/thread_count.hpp"
#include "runtime/context.hpp"
#include "runtime/validate.hpp"
#include "saved/plans.hpp"

namespace sennit::api {
namespace {

using SharedFile = std::shared_ptr<const saved::File>;

[[noreturn]] void fail_without_graph(std::string_view action) {
  fail_unsupported("a saved model has no graph, which it takes to ", action,
                   ": use the model that it was compiled from");
}

std::vector<std::string> notices_for(const saved::Index& index, const CompileOptions& options) {
  std::vector<std::string> notices;
  const auto note = [&](bool is_given, std::string_view option) {
    if (is_given) {
      notices.push_back(text("a saved model is compiled already, so ", option, " has no effect"));
    }
  };
  note(options.precision && *options.precision != index.precision.value_or(Precision::f32),
       "this precision");
  note(options.layout != Layout::channels_last, "a layout");
  note(!options.disabled.empty(), "disabling an optimization");
  return notices;
}

class SavedEngine final : public Engine {
public:
  SavedEngine(const SharedFile& file, std::string name, const CompileOptions& options)
      : file_(file), name_(std::move(name)), threads_(choose_thread_count(options.threads)),
        notices_(notices_for(file->index(), options)),
        plans_(file, options.target, threads_, options.seed) {}

  const std::string& name() const override { return name_; }
  const ModelInfo& info() const override { return file_->index().model; }
  int threads() const override { return threads_; }
  std::string target_name() const override { return plans_.target_name(); }
  std::vector<std::string> notices() const override { return notices_; }
  CompileStatistics statistics() const override { return {}; }

  runtime::Arguments arguments_of(std::span<const Tensor> inputs) const override {
    return {inputs};
  }

  runtime::SizedProgram find(const runtime::Arguments& inputs) override {
    runtime::validate_input_count(info(), inputs.tensors.size());
    return plans_.find(inputs.tensors);
  }

  /// The file has no plans for other layouts.
  PreparedInputs prepare_strided(std::span<const StridedTensor> inputs) override {
    runtime::Tensors dense;
    for (const auto& [type, data, strides] : inputs) {
      dense.push_back(strides.empty() ? Tensor::borrow(type, const_cast<void*>(data))
                                      : copy_strided(type, data, strides));
    }
    return {find({dense}), dense, {}, dense};
  }

  std::vector<std::optional<TensorType>>
  infer_outputs(const std::vector<TensorType>& inputs) override {
    const auto [program, sizes] = find({runtime::without_elements(inputs)});
    if (!program->only_stage) {
      return std::vector<std::optional<TensorType>>(info().outputs.size());
    }
    const std::vector<TensorType> types = program->only_stage->output_types(sizes);
    return {types.begin(), types.end()};
  }

  runtime::SharedStage unroll(const std::vector<TensorType>&) override {
    fail_unsupported("the saved model runs in stages, so it has no single plan or execution");
  }
  std::string dump_plan(const std::vector<TensorType>&, bool, const std::string&) override {
    fail_without_graph("dump a stage");
  }
  std::string dump_run(const std::vector<Tensor>&, const std::string&) override {
    fail_without_graph("dump a stage");
  }
  CheckReport check(const std::vector<Tensor>&, double) override {
    fail_without_graph("compare it with the evaluator");
  }
  SavedInfo save(const std::filesystem::path&, const SaveOptions&) override {
    fail_without_graph("save it again");
  }

private:
  SharedFile file_;
  std::string name_;
  int threads_;
  std::vector<std::string> notices_;
  saved::Plans plans_;
};

class SavedModel final : public LoadedModel {
public:
  explicit SavedModel(io::SharedBytes file)
      : file_(std::make_shared<const saved::File>(std::move(file))) {}

  const ModelInfo& info() const override { return file_->index().model; }
  std::optional<SavedInfo> saved() const override {
    return saved::describe(file_->index(), file_->content().bytes.size());
  }
  ModelContent content() const override { return {file_->content().bytes}; }

  std::shared_ptr<const LoadedModel> with_inputs(const std::vector<std::string>&) const override {
    fail_without_graph("give it further inputs");
  }

  std::shared_ptr<Engine> compile(const std::string& name,
                                  const CompileOptions& options) const override {
    return runtime::for_model(name, [&] {
      if (options.device != "cpu") {
        fail_unsupported("a saved model runs on the CPU, not on the device '", options.device, "'");
      }
      require(options.constants.empty(), "a saved model has its graph constants already");
      return std::make_shared<SavedEngine>(file_, name, options);
    });
  }

private:
  SharedFile file_;
};

} // namespace

std::shared_ptr<const LoadedModel> open_saved_model(io::SharedBytes file,
                                                    const LoadOptions& options) {
  const auto& [groups, push, outputs, samplers, subgroup_size] = options.shader;
  require(options.entry_point.empty() && options.specialization.empty() && !groups &&
              push.empty() && outputs.empty() && samplers.empty() && !subgroup_size &&
              options.functions.empty() && options.external_data.empty(),
          "a saved model takes no options for loading: they were settled when it was saved");
  return std::make_shared<const SavedModel>(std::move(file));
}

} // namespace sennit::api
