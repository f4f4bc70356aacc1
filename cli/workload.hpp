// The start that every compiling command shares: from the arguments to a plan and its inputs.
#pragma once

#include "inputs.hpp"
#include "outputs.hpp"

namespace sennit::cli {

struct Workload {
  CompiledModel model;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  Plan plan;
};

/// As a chain, if there are several.
Model load_models(const std::vector<ModelFile>& files, Missing missing);
/// Loads the model, and compiles it with its graph constants.
CompiledModel open_model(const Arguments& arguments, Missing missing);
/// Also reads the inputs, plans for their shapes, and prints the notices.
Workload open_workload(const Arguments& arguments, Missing missing);

void print_notices(const CompiledModel& model);

} // namespace sennit::cli
