#include "support.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "model_writer.hpp"

#include <algorithm>

namespace sennit::provider {
namespace {

/// It fits most windows and most divisions into heads.
constexpr int64_t trial_extent = 32;
/// Larger constants are weights, which seldom decide anything, and would take time to copy.
constexpr size_t most_deciding_bytes = 4096;

/// Nothing if a rank is unknown.
std::optional<std::vector<TensorType>> trial_types(const ModelInfo& model) {
  std::vector<TensorType> types;
  for (const TensorInfo& input : model.inputs) {
    if (!input.shape) {
      return std::nullopt;
    }
    Shape& shape = types.emplace_back(input.element).shape;
    for (const Dimension& dimension : *input.shape) {
      shape.push_back(dimension.size.value_or(trial_extent));
    }
  }
  return types;
}

std::optional<std::string> try_lowering(const Ort::ConstNode& node, bool with_weights) {
  Subgraph alone{.nodes = {node}, .outputs = present(node.GetOutputs())};
  for (const Ort::ConstValueInfo& value : values_read_by(node)) {
    const bool is_constant =
        value.IsConstantInitializer() &&
        (with_weights || initial_value(value).GetTensorSizeInBytes() <= most_deciding_bytes);
    (is_constant ? alone.constants : alone.inputs).push_back(value);
  }
  if (!std::ranges::all_of(
          joined(alone.inputs, alone.outputs),
          [](const Ort::ConstValueInfo& value) { return element_of(value).has_value(); })) {
    return "it takes or gives something other than a tensor of numbers";
  }
  bool has_open_sizes = false;
  try {
    const Model model = load_subgraph(alone, "the node");
    if (!model.info().unsupported_operators.empty()) {
      return "Sennit lacks " + join(model.info().unsupported_operators);
    }
    has_open_sizes = !std::ranges::all_of(model.info().inputs, [](const TensorInfo& input) {
      return input.fixed_shape().has_value();
    });
    if (const auto types = trial_types(model.info())) {
      compile(model, {.device = "cpu", .threads = 1}).infer_outputs(*types);
    }
  } catch (const Error& error) {
    // Sizes that were made up need not suit the node.
    if (!has_open_sizes || error.kind() == ErrorKind::unsupported) {
      return error.what();
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<std::string> find_obstacle(const Ort::ConstNode& node) {
  return try_lowering(node, false) ? try_lowering(node, true) : std::nullopt;
}

} // namespace sennit::provider
