#include "memory/growth.hpp"

#include <algorithm>

namespace sennit::memory {

std::optional<runtime::Growth> find_growth(const graph::Graph& graph, size_t output) {
  const graph::Node& node = graph[graph.outputs[output]];
  const auto* concat = node.as<graph::Concat>();
  if (concat == nullptr) {
    return std::nullopt;
  }
  const graph::Node& first = graph[node.operands[0]];
  const auto* input = first.as<graph::Input>();
  return input != nullptr && first.type.shape[concat->axis].is_open()
             ? std::optional<runtime::Growth>({input->index, output, concat->axis})
             : std::nullopt;
}

bool skip_copy_of_input(Schedule& schedule, const runtime::Growth& growth, Size spare) {
  const auto lies_in = [&](const Storage& storage, Space space, size_t index) {
    return std::ranges::any_of(storage.pieces, [&](const Piece& piece) {
      return schedule.roots[piece.root].space == space && schedule.roots[piece.root].index == index;
    });
  };
  std::vector<Step*> readers;
  for (Step& step : schedule.steps) {
    if (std::ranges::any_of(step.operands, [&](const Operand& operand) {
          return lies_in(operand.storage, Space::input, growth.input);
        })) {
      readers.push_back(&step);
    }
  }
  if (readers.size() != 1 || !readers[0]->copy_reason ||
      !readers[0]->operands[0].storage.is_whole() || !readers[0]->result.is_whole() ||
      !lies_in(readers[0]->result, Space::output, growth.output) ||
      readers[0]->result.pieces[0].view.offset != 0) {
    return false;
  }
  readers[0]->runs = 1 - min(spare, 1);
  return true;
}

} // namespace sennit::memory
