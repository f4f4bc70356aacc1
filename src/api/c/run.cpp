// The C ABI's compiled models, and their runs.
#include "api/c/boundary.hpp"

#include <utility>

using namespace sennit;
using namespace sennit::api::c;

struct SennitExecution {
  Plan plan;
  Execution value{plan};
  /// The operands of the latest run, kept so that the next can reuse their storage.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

namespace {

void read_inputs(SennitTensor* const* handles, size_t count, std::vector<Tensor>& tensors) {
  const std::span inputs = given_array(handles, count, "inputs");
  tensors.resize(count);
  for (size_t i = 0; i < count; ++i) {
    require(inputs[i] != nullptr, "input ", i, " is NULL");
    tensors[i] = inputs[i]->value;
  }
}

Plan plan_for(const SennitCompiledModel* compiled, SennitTensor* const* handles, size_t count,
              const SennitRunOptions* options) {
  std::vector<Tensor> inputs;
  read_inputs(handles, count, inputs);
  std::vector<TensorType> types;
  for (const Tensor& input : inputs) {
    types.push_back(input.type());
  }
  return given(compiled, "compiled").value.prepare_for(types, or_defaults(options));
}

std::span<SennitTensor*> given_outputs(SennitTensor** handles, size_t count, size_t expected) {
  require(count == expected, "expected ", expected, " outputs, but got ", count);
  return given_array(handles, count, "outputs");
}

/// Gives each NULL a handle to its result, or none of them if that fails.
void hand_over(const std::vector<Tensor>& results, std::span<SennitTensor*> handles) {
  std::vector<std::pair<size_t, std::unique_ptr<SennitTensor>>> made;
  for (size_t i = 0; i < handles.size(); ++i) {
    if (handles[i] == nullptr) {
      made.emplace_back(i, std::make_unique<SennitTensor>(results[i]));
    } else {
      // To `run_into`, a tensor of no elements can stand for none.
      require(handles[i]->value.type() == results[i].type(), "output ", i, ": expected ",
              results[i].type(), ", but got ", handles[i]->value.type());
    }
  }
  for (auto& [index, handle] : made) {
    handles[index] = handle.release();
  }
}

} // namespace

SennitStatus sennit_compile(const SennitModel* model, const SennitCompileOptions* options,
                            SennitCompiledModel** compiled) {
  return make_handle(compiled,
                     [&] { return compile(given(model, "model").value, or_defaults(options)); });
}

void sennit_compiled_model_free(SennitCompiledModel* compiled) {
  delete compiled;
}

int32_t sennit_compiled_model_threads(const SennitCompiledModel* compiled) {
  return compiled != nullptr ? compiled->value.threads() : 0;
}

const char* sennit_compiled_model_target(const SennitCompiledModel* compiled) {
  return compiled != nullptr ? compiled->target.c_str() : nullptr;
}

const char* sennit_compiled_model_notice(const SennitCompiledModel* compiled, size_t index) {
  return compiled != nullptr ? string_at(compiled->notices, index) : nullptr;
}

SennitStatus sennit_prepare(const SennitCompiledModel* compiled, SennitTensor* const* inputs,
                            size_t input_count, const SennitRunOptions* options) {
  return guarded([&] { plan_for(compiled, inputs, input_count, options); });
}

SennitStatus sennit_run(const SennitCompiledModel* compiled, SennitTensor* const* inputs,
                        size_t input_count, SennitTensor** outputs, size_t output_count,
                        const SennitRunOptions* options) {
  return guarded([&] {
    const CompiledModel& model = given(compiled, "compiled").value;
    const std::span handles = given_outputs(outputs, output_count, model.info().outputs.size());
    std::vector<Tensor> operands;
    read_inputs(inputs, input_count, operands);
    std::vector<Tensor> results;
    for (const SennitTensor* handle : handles) {
      results.push_back(handle != nullptr ? handle->value : Tensor());
    }
    model.run_into(operands, results, or_defaults(options));
    hand_over(results, handles);
  });
}

SennitStatus sennit_execution_create(const SennitCompiledModel* compiled,
                                     SennitTensor* const* inputs, size_t input_count,
                                     const SennitRunOptions* options, SennitExecution** execution) {
  return make_handle(execution, [&] { return plan_for(compiled, inputs, input_count, options); });
}

void sennit_execution_free(SennitExecution* execution) {
  delete execution;
}

SennitStatus sennit_execution_run(SennitExecution* execution, SennitTensor* const* inputs,
                                  size_t input_count, SennitTensor** outputs, size_t output_count,
                                  const SennitRunOptions* options) {
  return guarded([&] {
    SennitExecution& self = given(execution, "execution");
    const std::vector<TensorType>& types = self.plan.outputs();
    const std::span handles = given_outputs(outputs, output_count, types.size());
    read_inputs(inputs, input_count, self.inputs);
    self.outputs.resize(output_count);
    for (size_t i = 0; i < output_count; ++i) {
      if (handles[i] != nullptr) {
        self.outputs[i] = handles[i]->value;
      } else {
        self.outputs[i] = Tensor(types[i]);
      }
    }
    self.value.run(self.inputs, self.outputs, or_defaults(options));
    hand_over(self.outputs, handles);
  });
}
