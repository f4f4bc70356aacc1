#include "compile/link.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace sennit::pipeline {
namespace {

runtime::Instruction translate(const graph::Graph& graph, const graph::Node& node,
                               const MakeStage& make_stage, const MakeCallee& make_callee) {
  runtime::Instruction instruction{
      .operands = node.operands, .node = node.name, .origin = origin_of(node)};
  instruction.results.resize(node.result_count());
  if (const auto* branch = node.as<graph::If>()) {
    instruction.action =
        runtime::If{make_callee(branch->then_body), make_callee(branch->else_body)};
  } else if (const auto* loop = node.as<graph::Loop>()) {
    instruction.action = runtime::Loop{make_callee(loop->body), loop->states, loop->sequences,
                                       loop->collected, loop->is_conditional};
  } else if (const auto* host = node.as<graph::Host>()) {
    instruction.action = host->op;
    instruction.sizes_vary = true;
  } else if (const graph::SharedBody& body = node.as<graph::Call>()->body;
             body->graph && !body->graph->has_control_flow()) {
    instruction.action = make_stage(*body);
  } else {
    instruction.action = runtime::Call{make_callee(body)};
    instruction.sizes_vary = std::ranges::any_of(body->deciding, [&](size_t position) {
      return !graph[node.operands[position]].is<graph::Input, graph::Constant>();
    });
  }
  return instruction;
}

OpenAxes open_axes_of(const Sizes& shape) {
  OpenAxes axes = 0;
  for (const Size extent : std::views::reverse(shape)) {
    axes = axes << 1U | (extent.is_open() ? 1U : 0U);
  }
  return axes;
}

std::vector<Formula> formulas_of(std::span<const Size> sizes) {
  std::vector<Formula> formulas;
  std::ranges::transform(sizes, std::back_inserter(formulas), &Size::formula);
  return formulas;
}

void mark_last_uses(runtime::Program& program) {
  std::vector<bool> is_read_later(program.slots);
  for (const runtime::Slot slot : program.outputs) {
    is_read_later[slot] = true;
  }
  for (runtime::Instruction& instruction : std::views::reverse(program.instructions)) {
    for (const runtime::Slot slot : instruction.operands) {
      if (!is_read_later[slot]) {
        is_read_later[slot] = true;
        instruction.last_uses.push_back(slot);
      }
    }
  }
}

} // namespace

runtime::HiddenOperands expose_hidden_operands(graph::Graph& graph,
                                               runtime::KeySequences& sequences) {
  runtime::HiddenOperands hidden{.visible_inputs = graph.inputs.size(),
                                 .visible_outputs = graph.outputs.size()};
  for (const graph::NodeIds* operands : {&graph.inputs, &graph.outputs}) {
    for (const graph::NodeId id : *operands) {
      hidden.highest_rank = std::max(hidden.highest_rank, graph[id].type.shape.size());
    }
  }
  for (graph::NodeId id = 0; id < graph.size(); ++id) {
    if (const auto* entropy = graph[id].as<graph::Entropy>()) {
      const runtime::KeyStream stream{entropy->stream, entropy->seed};
      hidden.keys.push_back({stream, sequences.find(stream)});
      graph.nodes[id].operation = graph::Input{graph.inputs.size()};
      graph.inputs.push_back(id);
    }
  }
  for (graph::Check& check : std::exchange(graph.checks, {})) {
    graph.outputs.push_back(check.offender);
    hidden.checks.push_back({graph[check.offender].type, std::move(check.expectation)});
  }
  return hidden;
}

void expose_size_lists(graph::Graph& graph, runtime::HiddenOperands& hidden) {
  for (graph::NodeId id = 0; id < graph.size(); ++id) {
    graph::Node& node = graph.nodes[id];
    if (!node.is<graph::SizeList, graph::Iota>()) {
      continue;
    }
    runtime::HiddenOperands::List& list =
        hidden.lists.emplace_back(node.type.element, volume(node.type.shape).formula());
    if (const auto* sizes = node.as<graph::SizeList>()) {
      list.values = formulas_of(sizes->values);
    }
    node.operation = graph::Input{graph.inputs.size()};
    graph.inputs.push_back(id);
  }
}

runtime::Program link(const graph::Graph& graph, const MakeStage& make_stage,
                      const MakeCallee& make_callee) {
  runtime::Program program{.slots = graph.size(), .inputs = graph.inputs, .outputs = graph.outputs};
  for (graph::NodeId id = 0; id < graph.size(); ++id) {
    const graph::Node& node = graph[id];
    program.open_axes.push_back(node.is_open ? std::nullopt
                                             : std::optional(open_axes_of(node.type.shape)));
    if (const auto* constant = node.as<graph::Constant>()) {
      program.constants.emplace_back(id, constant->aligned());
    } else if (const auto* sizes = node.as<graph::SizeList>()) {
      program.size_lists.push_back({id, node.type.formula(), formulas_of(sizes->values)});
    } else if (const auto* result = node.as<graph::Result>()) {
      program.instructions.back().results[result->index] = id;
    } else if (node.is_control()) {
      program.instructions.push_back(translate(graph, node, make_stage, make_callee));
      if (node.result_count() > 0) {
        program.instructions.back().results[0] = id;
      }
    }
  }
  mark_last_uses(program);
  return program;
}

} // namespace sennit::pipeline
