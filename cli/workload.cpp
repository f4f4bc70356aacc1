#include "workload.hpp"

#include "terminal.hpp"

namespace sennit::cli {

CompiledModel open_model(const std::string& file, const Arguments& arguments, Missing missing) {
  const Model model = Model::load(file, arguments.load);
  CompileOptions options = arguments.compile;
  options.constants = read_constants(model.info(), arguments, missing);
  return compile(model, options);
}

Workload open_workload(const Arguments& arguments, Missing missing) {
  // Compiling comes first, so that nobody hunts for the inputs of a model that cannot run.
  const CompiledModel model = open_model(arguments.model, arguments, missing);
  std::vector<Output> outputs = assign_files(model.info(), arguments.outputs);
  std::vector<Input> inputs = read_inputs(model.info(), arguments, missing);
  const Plan plan = model.prepare(shapes_of(inputs));
  print_notices(model);
  return {model, std::move(inputs), std::move(outputs), plan};
}

void print_notices(const CompiledModel& model) {
  for (const std::string& notice : model.notices()) {
    print_message(notice);
  }
}

} // namespace sennit::cli
