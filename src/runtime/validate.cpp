#include "runtime/validate.hpp"

#include "base/binding.hpp"
#include "base/declaration.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <array>

namespace sennit::runtime {
namespace {

using std::size_t;

void validate_types(std::string_view role, const std::vector<TensorInfo>& names,
                    std::span<const TensorType> types, std::span<const Tensor> tensors) {
  require(tensors.size() == types.size(), "expected ", types.size(), ' ', role, "s, but got ",
          tensors.size());
  for (size_t i = 0; i < types.size(); ++i) {
    require(tensors[i].type() == types[i], role, " '", names[i].name, "': the plan is for ",
            types[i], ", but got ", tensors[i].type());
  }
}

/// ONNX files declare no axes both for a scalar and for an unknown shape, and callers pass [1] for
/// a scalar. ONNX Runtime takes any shape for such an input.
bool is_tolerated(const ModelInfo& info, const TensorInfo& declared, const TensorType& given) {
  return info.format == "onnx" && declared.shape && declared.shape->empty() &&
         declared.element == given.element;
}

bool overlap(const Tensor& a, const Tensor& b) {
  return std::less{}(std::max(a.data(), b.data()),
                     std::min(a.data() + a.bytes(), b.data() + b.bytes()));
}

/// Whether no output overlaps another tensor. A run must not allocate, so this sorts the outputs in
/// batches, and looks up in each batch the inputs and the outputs before it.
bool lie_apart(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  std::array<const Tensor*, 512> room; // NOLINT(*-member-init): clearing would slow every run.
  const auto start_of = [](const Tensor* tensor) { return tensor->data(); };
  for (size_t first = 0; first < outputs.size(); first += room.size()) {
    size_t count = 0;
    for (size_t i = first; i < std::min(first + room.size(), outputs.size()); ++i) {
      if (outputs[i].bytes() != 0) {
        room.at(count++) = &outputs[i];
      }
    }
    const std::span batch(room.data(), count);
    std::ranges::sort(batch, {}, start_of);
    const auto meet = [](const Tensor* a, const Tensor* b) { return overlap(*a, *b); };
    const auto meets_batch = [&](const Tensor& other) {
      const auto next = std::ranges::lower_bound(batch, other.data(), {}, start_of);
      return (next != batch.end() && overlap(**next, other)) ||
             (next != batch.begin() && overlap(*next[-1], other));
    };
    if (std::ranges::adjacent_find(batch, meet) != batch.end() ||
        std::ranges::any_of(inputs, meets_batch) ||
        std::ranges::any_of(outputs.first(first), meets_batch)) {
      return false;
    }
  }
  return true;
}

} // namespace

void require_supported(const ModelInfo& info) {
  if (!info.unsupported_operators.empty()) {
    fail_unsupported("unsupported operators: ", join(info.unsupported_operators));
  }
}

void validate_constants(const ModelInfo& info, const std::map<std::uint32_t, Tensor>& constants) {
  std::vector<std::uint32_t> ids;
  for (const auto& [id, declared] : info.constants) {
    const auto given = constants.find(id);
    require(given != constants.end(), "graph constant ", id, " is missing: expected ",
            to_string(declared));
    require(fits(declared, given->second.type()), "graph constant ", id, ": expected ",
            to_string(declared), ", but got ", given->second.type());
    ids.push_back(id);
  }
  for (const auto& [id, tensor] : constants) {
    require(info.constants.contains(id), "graph constant ", id, " is unknown: the model has ",
            ids.empty() ? "none" : join(ids));
  }
}

void validate_input_count(const ModelInfo& info, size_t given) {
  if (given != info.inputs.size()) {
    std::vector<std::string> names;
    std::ranges::transform(info.inputs, std::back_inserter(names), &TensorInfo::name);
    fail_invalid("expected ", names.size(), " inputs (", join(names), "), but got ", given);
  }
}

void validate_inputs(const ModelInfo& info, const std::vector<TensorType>& inputs) {
  validate_input_count(info, inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    // A shader's importer knows which tensors can back a binding.
    require(find_binding(info, info.inputs[i]) != nullptr || fits(info.inputs[i], inputs[i]) ||
                is_tolerated(info, info.inputs[i], inputs[i]),
            "input '", info.inputs[i].name, "': expected ", to_string(info.inputs[i]), ", but got ",
            inputs[i]);
  }
}

void validate_buffers(const ModelInfo& info, std::span<const TensorType> input_types,
                      std::span<const TensorType> output_types, std::span<const Tensor> inputs,
                      std::span<const Tensor> outputs) {
  validate_types("input", info.inputs, input_types, inputs);
  validate_outputs(info, output_types, inputs, outputs);
}

void validate_outputs(const ModelInfo& info, std::span<const TensorType> types,
                      std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  validate_types("output", info.outputs, types, outputs);
  if (lie_apart(inputs, outputs)) {
    return;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto clashes = [&](const Tensor& other) { return overlap(outputs[i], other); };
    require(std::ranges::none_of(inputs, clashes) &&
                std::ranges::none_of(outputs.first(i), clashes),
            "output '", info.outputs[i].name, "' shares memory with another tensor of the run");
  }
}

void require_one_of(std::string_view what, const std::string& name,
                    const std::vector<std::string>& known) {
  require(std::ranges::count(known, name) != 0, "unknown ", what, " '", name, "': expected one of ",
          join(known));
}

} // namespace sennit::runtime
