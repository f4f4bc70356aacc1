#include "compile/explain.hpp"

#include "memory/arena.hpp"
#include "memory/layout.hpp"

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

} // namespace

Explanation explain(const graph::Graph& graph, const memory::Schedule& schedule,
                    const backend::Compilation& compilation, const std::string& target) {
  Explanation result;
  result.target = target;
  result.placements = schedule.placements;
  result.duplicated_bytes = schedule.duplicated_bytes;
  result.arena_bytes = compilation.arena_bytes;
  result.peak_live_bytes = schedule.peak_live_bytes;
  result.constant_bytes = compilation.constant_bytes;

  const auto lifetimes = memory::find_lifetimes(schedule);
  std::vector<size_t> buffer_of(schedule.roots.size());
  for (size_t id = 0; id < schedule.roots.size(); ++id) {
    if (const memory::Root& root = schedule.roots[id]; lifetimes[id]) {
      buffer_of[id] = result.buffers.size();
      result.buffers.push_back({root.name, std::string(name_of(root.space)), root.bytes(),
                                root.offset, lifetimes[id]->first, lifetimes[id]->last});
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
    StepReport report{node.name,
                      summary.kind,
                      node.fused,
                      step.result.type,
                      memory::describe_layout(step.result.pieces[0].view),
                      summary.kernel,
                      summary.flops};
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
          {node.name, step.result.stored_elements() * size_of(step.result.type.element),
           step.copy_reason.value_or("the operator leaves its elements unchanged")});
    }
  }
  return result;
}

Explanation explain_evaluated(const graph::Graph& graph) {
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
                          graph.outputs.empty() ? TensorType{} : graph[graph.outputs[0]].type,
                          "row-major"}};
  }
  return explanation;
}

} // namespace sennit::pipeline
