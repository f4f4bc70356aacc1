// A node's phase counts how often the provider changes on the longest way to it: ONNX Runtime's
// phases are even, and Sennit's odd. The nodes of one odd phase form a group.
#include "partition.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

namespace sennit::provider {

std::vector<Nodes> partition(const Nodes& nodes,
                             const std::function<bool(const Ort::ConstNode&)>& is_wanted) {
  std::unordered_map<std::string, size_t> phase_of_value;
  std::map<size_t, Nodes> groups;
  for (const Ort::ConstNode& node : nodes) {
    size_t phase = 0;
    for (const Ort::ConstValueInfo& value : values_read_by(node)) {
      phase = std::max(phase, phase_of_value[value.GetName()]);
    }
    const bool is_ours = is_wanted(node);
    phase += (phase % 2 == 1) == is_ours ? 0 : 1;
    for (const Ort::ConstValueInfo& value : present(node.GetOutputs())) {
      phase_of_value[value.GetName()] = phase;
    }
    if (is_ours) {
      groups[phase].push_back(node);
    }
  }
  const auto in_order = groups | std::views::values;
  return {in_order.begin(), in_order.end()};
}

} // namespace sennit::provider
