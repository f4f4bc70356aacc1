#include "compile/explain.hpp"

#include "backend/common/kind.hpp"
#include "base/tape.hpp"
#include "memory/arena.hpp"
#include "memory/layout.hpp"
#include "memory/placement_report.hpp"

#include <algorithm>

namespace sennit::pipeline {
namespace {

/// Whether the step starts a shader's result off with one value in every element.
bool is_fill(const graph::Node& node, const memory::Step& step) {
  if (!node.is<graph::Shader>() || !step.copy_reason || !step.operands[0].storage.is_whole()) {
    return false;
  }
  return std::ranges::all_of(step.operands[0].storage.pieces[0].view.axes, [](const Factors& axis) {
    return std::ranges::all_of(axis, [](Factor factor) { return factor.stride == 0; });
  });
}

Explanation describe(const CompiledStage& stage) {
  const auto& [graph, schedule, compilation, target] = stage;
  Explanation result;
  result.target = target;
  for (const Valuation sizes = SizeScope::values();
       const memory::Placement& each : schedule.placements) {
    result.placements.push_back({each.node, each.kind, sizes.fill(each.operand), each.outcome,
                                 each.reason, static_cast<size_t>(each.bytes)});
  }
  result.duplicated_bytes = memory::duplicated_bytes(schedule);
  result.arena_bytes = compilation.arena_bytes;
  result.peak_live_bytes = memory::peak_live_bytes(schedule);
  result.constant_bytes = compilation.constant_bytes;

  const auto lifetimes = memory::find_lifetimes(schedule);
  std::vector<size_t> buffer_of(schedule.roots.size());
  for (size_t id = 0; id < schedule.roots.size(); ++id) {
    if (const memory::Root& root = schedule.roots[id]; lifetimes[id]) {
      buffer_of[id] = result.buffers.size();
      result.buffers.push_back({root.name, std::string(name_of(root.space)),
                                static_cast<size_t>(root.bytes()), static_cast<size_t>(root.offset),
                                lifetimes[id]->first, lifetimes[id]->last});
    }
  }
  const auto note_buffers = [&](const memory::Storage& storage, std::vector<size_t>& buffers) {
    for (const memory::Piece& piece : storage.pieces) {
      if (std::ranges::count(buffers, buffer_of[piece.root]) == 0) {
        buffers.push_back(buffer_of[piece.root]);
      }
    }
  };

  for (size_t i = 0; i < schedule.steps.size(); ++i) {
    const memory::Step& step = schedule.steps[i];
    const backend::StepSummary& summary = compilation.steps[i];
    const graph::Node& node = graph[step.node];
    const backend::Sums sums = backend::sums_of(node, step);
    StepReport report{node.name,
                      summary.kind,
                      node.fused,
                      step.result.type,
                      memory::describe_layout(step.result.pieces[0].view),
                      summary.kernel,
                      2 * static_cast<double>(sums.count) * static_cast<double>(sums.terms)};
    for (const memory::Storage& storage : step.results()) {
      note_buffers(storage, report.writes);
    }
    for (const memory::Operand& operand : step.operands) {
      note_buffers(operand.storage, report.reads);
    }
    const bool fills = is_fill(node, step);
    if (fills) {
      report.kind = "fill";
    }
    result.steps.push_back(std::move(report));
    // What a shader does with its elements is its own business, and no cost of the layout.
    const bool runs_shader = node.is<graph::Shader>() && !step.copy_reason;
    if (runs_shader) {
      result.selects = result.selects.value_or(0) + summary.selects;
      result.mask_ops = result.mask_ops.value_or(0) + summary.mask_operations;
    }
    // A copy may narrow its elements on the way.
    if ((summary.is_copy || step.copy_reason) && !fills && !runs_shader) {
      result.copies.push_back(
          {node.name,
           static_cast<size_t>(step.result.stored_elements() * size_of(step.result.type.element)),
           step.copy_reason.value_or("the operator leaves its elements unchanged")});
    }
  }
  return result;
}

Explainer with_sizes(Explainer explain, const std::shared_ptr<const SizeReport>& report) {
  return [explain = std::move(explain), report](const Valuation& sizes) {
    Explanation explanation = explain(sizes);
    std::vector<int64_t> symbols;
    for (const auto& [size, value] : report->sizes) {
      explanation.open_sizes.push_back({size.name, sizes(value), size.pinned_by});
      if (size.pinned_by.empty()) {
        symbols.push_back(sizes(value));
      }
    }
    if (!symbols.empty()) {
      // There may be one more, for the spare room.
      symbols.push_back(0);
      explanation.guards = report->replay->conditions(symbols);
    }
    return explanation;
  };
}

Explainer fixed(Explanation explanation) {
  return [explanation = std::move(explanation)](const Valuation&) { return explanation; };
}

} // namespace

Explainer explain(CompiledStage stage, const std::shared_ptr<const SizeReport>& report) {
  if (!stage.graph.has_open_sizes()) {
    return with_sizes(fixed(describe(stage)), report);
  }
  const auto at =
      [kept = std::make_shared<const CompiledStage>(std::move(stage))](const Valuation& sizes) {
        const SizeScope scope(sizes);
        return describe(*kept);
      };
  return with_sizes(at, report);
}

std::vector<runtime::StepSizes> step_sizes_of(const graph::Graph& graph,
                                              const memory::Schedule& schedule) {
  std::vector<runtime::StepSizes> sizes;
  for (const memory::Step& step : schedule.steps) {
    const auto [count, terms] = backend::sums_of(graph[step.node], step);
    sizes.push_back({step.result.type.formula(), count.formula(), terms.formula()});
  }
  return sizes;
}

Explainer explain_evaluated(const graph::Graph& graph,
                            const std::shared_ptr<const SizeReport>& report) {
  std::vector<std::string> names;
  for (const graph::Node& node : graph.nodes) {
    if (!node.is<graph::Input, graph::Constant>() && std::ranges::count(names, node.name) == 0) {
      names.push_back(node.name);
    }
  }
  Explanation explanation;
  if (!names.empty()) {
    explanation.steps = {{names[0],
                          "evaluator",
                          {names.begin() + 1, names.end()},
                          graph.outputs.empty() ? SizedType{} : graph[graph.outputs[0]].type,
                          "row-major"}};
  }
  return with_sizes(fixed(std::move(explanation)), report);
}

} // namespace sennit::pipeline
