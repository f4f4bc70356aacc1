#include "workload.hpp"

#include "base/text.hpp"
#include "terminal.hpp"
#include "values.hpp"

namespace sennit::cli {
namespace {

/// Gives a shader workgroups and open push constants, where it has none. Returns whether it did.
bool invent_dispatch(const ModelInfo& info, ShaderOptions& options) {
  const size_t given = options.push.size();
  for (const ParameterInfo& constant : info.push_constants) {
    if (!options.push.contains(constant.name)) {
      options.push.try_emplace(text(constant.id));
    }
  }
  if (options.groups) {
    return options.push.size() > given;
  }
  // Enough to fill the lanes even where a workgroup is one invocation.
  constexpr uint32_t groups = 32;
  print_message(text("taking ", groups, " workgroups along x; --groups sets others"));
  options.groups = {groups, 1, 1};
  return true;
}

Model load_model(ModelFile file, Missing missing) {
  const Model model = Model::load(file.path, file.options);
  const bool has_changed = missing == Missing::invent && model.info().format == "shader" &&
                           !model.saved() && invent_dispatch(model.info(), file.options.shader);
  return has_changed ? Model::load(file.path, file.options) : model;
}

} // namespace

Model load_models(const std::vector<ModelFile>& files, Missing missing) {
  std::vector<Model> models;
  models.reserve(files.size());
  for (const ModelFile& file : files) {
    models.push_back(load_model(file, missing));
  }
  return chain(models);
}

CompiledModel open_model(const Arguments& arguments, Missing missing) {
  const Model loaded = load_models(arguments.models, missing);
  const std::vector<TensorInfo>& defaults = loaded.info().defaults;
  std::vector<std::string> given;
  for (const std::string& word : arguments.inputs) {
    if (const std::optional<Assignment> assignment = match_assignment(word, defaults)) {
      given.push_back(defaults[assignment->index].name);
    }
  }
  const Model model = loaded.with_inputs(given);
  CompileOptions options = arguments.compile;
  options.constants = read_constants(model.info(), arguments, missing);
  return compile(model, options);
}

Workload open_workload(const Arguments& arguments, Missing missing) {
  // Compiling comes first, so that nobody hunts for the inputs of a model that cannot run.
  const CompiledModel model = open_model(arguments, missing);
  std::vector<Output> outputs = assign_files(model.info(), arguments.outputs);
  std::vector<Input> inputs = read_inputs(model.info(), arguments, missing);
  const Plan plan = model.prepare_for(types_of(inputs), arguments.run);
  print_notices(model);
  return {model, std::move(inputs), std::move(outputs), plan};
}

void print_notices(const CompiledModel& model) {
  for (const std::string& notice : model.notices()) {
    print_message(notice);
  }
}

} // namespace sennit::cli
