#include "memory/placement_report.hpp"

#include "base/tape.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace sennit::memory {
namespace {

using graph::Node;
using graph::NodeId;

struct Verdict {
  std::string outcome;
  std::string reason;
};

/// How many elements lie in at least one of the pieces, over the axes from `axis` on.
int64_t covered_elements(const std::vector<Piece>& pieces, size_t axis = 0) {
  if (pieces.empty() || axis == pieces[0].origin.size()) {
    return pieces.empty() ? 0 : 1;
  }
  std::set<int64_t> cuts;
  for (const Piece& piece : pieces) {
    cuts.insert({piece.origin[axis], piece.end(axis)});
  }
  int64_t count = 0;
  for (auto begin = cuts.begin(), end = std::next(begin); end != cuts.end(); begin = end++) {
    std::vector<Piece> across = pieces;
    std::erase_if(across, [&](const Piece& piece) {
      return piece.origin[axis] > *begin || piece.end(axis) < *end;
    });
    count += (*end - *begin) * covered_elements(across, axis + 1);
  }
  return count;
}

/// In elements.
int64_t surplus_of(const Step& step) {
  return step.copy_reason ? Size(0)
                          : step.result.stored_elements() - covered_elements(step.result.pieces);
}

Verdict judge(const Supply& supply, const std::set<NodeId>& stored_twice) {
  if (supply.copied) {
    return {"copied", supply.obstacle};
  }
  const auto is_twice = [&](NodeId producer) { return stored_twice.contains(producer); };
  if (!supply.obstacle.empty() && std::ranges::any_of(supply.producers, is_twice)) {
    return {"stored twice", text("the concat must be whole, and ", supply.obstacle)};
  }
  return {"in place", supply.producers.size() == 1 ? "its producer stores into the window"
                                                   : "its producers store into the window"};
}

} // namespace

void report_placement(const graph::Graph& graph, const std::vector<std::vector<ConcatPart>>& parts,
                      const Assignments& assignments,
                      const std::map<NodeId, std::string>& obstacles, Schedule& schedule) {
  std::set<NodeId> stored_twice;
  std::map<NodeId, std::string> copy_reasons;
  const Valuation traced = SizeScope::values();
  for (const Step& step : schedule.steps) {
    const SizeScope scope(traced);
    if (step.copy_reason) {
      copy_reasons.emplace(step.node, *step.copy_reason);
    } else if (surplus_of(step) > 0) {
      stored_twice.insert(step.node);
    }
  }

  const auto judge_part = [&](NodeId concat, size_t part) -> Verdict {
    if (assignments.region_of(concat) == nullptr) {
      return {"read in pieces", text("the concat has no buffer, as ", obstacles.at(concat))};
    }
    const auto supplies = assignments.accepted().parts.find(concat);
    if (supplies != assignments.accepted().parts.end()) {
      return judge(supplies->second[part], stored_twice);
    }
    return {"copied", copy_reasons[concat]};
  };

  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (const auto* slice = node.as<graph::Slice>()) {
      const Verdict verdict = copy_reasons.contains(id)
                                  ? Verdict{"copied", copy_reasons[id]}
                                  : Verdict{"view", "its readers load from the window"};
      const std::string range = with_open_sizes([&] {
        return text(node.type.shape[slice->axis], " from ", slice->start, " on axis ", slice->axis,
                    " of ", graph[node.operands[0]].name);
      });
      schedule.placements.push_back(
          {node.name, "split", range, verdict.outcome, verdict.reason, node.type.bytes()});
    }
    for (size_t part = 0; part < parts[id].size(); ++part) {
      const Verdict verdict = judge_part(id, part);
      for (size_t i = 0; i < parts[id][part].operand_count; ++i) {
        const Node& operand = graph[node.operands[parts[id][part].first_operand + i]];
        schedule.placements.push_back({node.name, "concat", operand.name, verdict.outcome,
                                       verdict.reason, operand.type.bytes()});
      }
    }
  }
}

int64_t duplicated_bytes(const Schedule& schedule) {
  int64_t bytes = 0;
  for (const Step& step : schedule.steps) {
    bytes += surplus_of(step) * static_cast<int64_t>(size_of(step.result.type.element));
  }
  return bytes;
}

} // namespace sennit::memory
