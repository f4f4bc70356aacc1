#include "fused_node.hpp"

#include "base/error.hpp"
#include "model_writer.hpp"

#include <algorithm>
#include <set>

namespace sennit::provider {
namespace {

Model load(const Ort::ConstGraph& graph, const Ort::ConstNode& node) {
  Subgraph subgraph{.nodes = graph.GetNodes(), .outputs = node.GetOutputs()};
  std::set<std::string> seen;
  for (const Ort::ConstNode& inner : subgraph.nodes) {
    for (const Ort::ConstValueInfo& value : values_read_by(inner)) {
      if (seen.insert(value.GetName()).second) {
        (value.IsConstantInitializer() ? subgraph.constants : subgraph.inputs).push_back(value);
      }
    }
    for (const Ort::ConstValueInfo& value : present(inner.GetOutputs())) {
      seen.insert(value.GetName());
    }
  }
  return load_subgraph(subgraph, provider_name);
}

} // namespace

FusedNode::FusedNode(const Ort::ConstGraph& graph, const Ort::ConstNode& node,
                     SessionThreads& threads)
    : OrtNodeComputeInfo{.ort_version_supported = ORT_API_VERSION}, model_(load(graph, node)),
      threads_(threads) {
  const Values given = node.GetInputs();
  for (const TensorInfo& input : model_.info().inputs) {
    const auto found = std::ranges::find(given, input.name, &Ort::ConstValueInfo::GetName);
    ensure(found != given.end(), "ONNX Runtime does not pass '", input.name, "'");
    positions_.push_back(found - given.begin());
  }
  CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = nullptr;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return as_status([&] { static_cast<FusedNode*>(self)->run(Ort::KernelContext(context)); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
}

void FusedNode::run(const Ort::KernelContext& context) {
  std::call_once(once_, [&] {
    compiled_.emplace(model_, CompileOptions{.threads = threads_.count(context)});
  });
  const HostThreads lent = lend_threads(context);
  std::vector<TensorType> types;
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < positions_.size(); ++i) {
    const Ort::ConstValue value = context.GetInput(positions_[i]);
    types.push_back(
        {model_.info().inputs[i].element, value.GetTensorTypeAndShapeInfo().GetShape()});
    inputs.push_back(Tensor::borrow(types.back(), const_cast<void*>(value.GetTensorRawData())));
  }
  const auto output = [&](size_t index, const TensorType& type) {
    ensure(type.element == model_.info().outputs[index].element, "output ", index, " is ", type,
           ", and not of the type that ONNX Runtime has inferred");
    return Tensor::borrow(type, context.GetOutput(index, type.shape).GetTensorMutableRawData());
  };

  std::vector<Tensor> outputs;
  if (const Plan plan = compiled_->prepare_for(types); !plan.is_staged()) {
    for (const TensorType& type : plan.outputs()) {
      outputs.push_back(output(outputs.size(), type));
    }
    compiled_->run_into(inputs, outputs);
    return;
  }
  // Only the run tells the sizes of these outputs.
  outputs = compiled_->run(inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::copy_n(outputs[i].data(), outputs[i].bytes(), output(i, outputs[i].type()).data());
  }
}

} // namespace sennit::provider
