#include "session.hpp"

namespace sennit::cli {
namespace {

void check(SennitStatus status) {
  if (status != SENNIT_OK) {
    throw LibraryError(status);
  }
}

/// Calls a function that makes a handle through its last parameter.
template <typename Handle, typename Make, typename... Arguments>
std::shared_ptr<Handle> owned(void (*free)(Handle*), Make make, Arguments... arguments) {
  Handle* handle = nullptr;
  check(make(arguments..., &handle));
  return {handle, free};
}

ElementType element_of(SennitElementType code) {
  return *parse_element_type(sennit_element_name(code));
}

SennitElementType code_of(ElementType element) {
  SennitElementType code = SENNIT_BOOL;
  while (element_of(code) != element) {
    ++code;
  }
  return code;
}

Tensor adopt(SennitTensor* handle) {
  const int64_t* const shape = sennit_tensor_shape(handle);
  return Tensor::borrow(
      {element_of(sennit_tensor_element(handle)), {shape, shape + sennit_tensor_rank(handle)}},
      sennit_tensor_data(handle), std::shared_ptr<SennitTensor>(handle, sennit_tensor_free));
}

} // namespace

Session::Session(const RunnerOptions& options) {
  const auto loading = owned(sennit_load_options_free, sennit_load_options_create);
  check(sennit_load_options_set_map(loading.get(), options.map ? 1 : 0));
  model_ = owned(sennit_model_free, sennit_model_load, options.model.c_str(), loading.get());

  const auto running = owned(sennit_compile_options_free, sennit_compile_options_create);
  check(sennit_compile_options_set_threads(running.get(), options.threads));
  check(sennit_compile_options_set_target(running.get(), options.target.c_str()));
  compiled_ = owned(sennit_compiled_model_free, sennit_compile, model_.get(), running.get());
}

std::vector<TensorInfo> Session::inputs() const {
  std::vector<TensorInfo> inputs;
  while (const SennitTensorInfo* info = sennit_model_input(model_.get(), inputs.size())) {
    TensorInfo& input = inputs.emplace_back(sennit_tensor_info_name(info),
                                            element_of(sennit_tensor_info_element(info)));
    if (const int64_t rank = sennit_tensor_info_rank(info); rank >= 0) {
      input.shape.emplace(rank);
      for (int64_t axis = 0; axis < rank; ++axis) {
        const int64_t size = sennit_tensor_info_size(info, axis);
        (*input.shape)[axis].size = size >= 0 ? std::optional(size) : std::nullopt;
      }
    }
  }
  return inputs;
}

std::string Session::output_name(size_t index) const {
  return sennit_tensor_info_name(sennit_model_output(model_.get(), index));
}

std::vector<Tensor> Session::run(const std::vector<Tensor>& inputs) const {
  std::vector<std::shared_ptr<SennitTensor>> borrowed;
  std::vector<SennitTensor*> handles;
  for (const Tensor& input : inputs) {
    borrowed.push_back(owned(sennit_tensor_free, sennit_tensor_borrow, code_of(input.element()),
                             input.shape().data(), input.shape().size(), input.data()));
    handles.push_back(borrowed.back().get());
  }
  std::vector<SennitTensor*> results(sennit_model_output_count(model_.get()));
  check(sennit_run(compiled_.get(), handles.data(), handles.size(), results.data(), results.size(),
                   nullptr));
  std::vector<Tensor> outputs;
  for (SennitTensor* result : results) {
    outputs.push_back(adopt(result));
  }
  return outputs;
}

} // namespace sennit::cli
