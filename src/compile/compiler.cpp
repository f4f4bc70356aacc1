#include "compile/compiler.hpp"

#include "base/error.hpp"
#include "base/fork.hpp"
#include "base/thread_count.hpp"
#include "compile/context.hpp"
#include "compile/explain.hpp"
#include "compile/kernel_cache.hpp"
#include "compile/validate.hpp"
#include "graph/text.hpp"
#include "graph/verify.hpp"
#include "memory/arena.hpp"
#include "memory/half_storage.hpp"
#include "memory/place.hpp"
#include "memory/verify.hpp"
#include "optimize/optimize.hpp"

#include <algorithm>

namespace sennit {

std::vector<std::string> optimization_names() {
  std::vector<std::string> names;
  for (const optimize::Pass& pass : optimize::passes()) {
    names.emplace_back(pass.name);
  }
  names.insert(names.end(), {"in-place", "winograd", "cpu-tiles", "simplify-blends",
                             "decision-diagram", "skip-arms", "evaluate-small-stages"});
  return names;
}

std::vector<std::string> stage_names() {
  std::vector<std::string> names{"import"};
  for (const optimize::Pass& pass : optimize::passes()) {
    names.emplace_back(pass.name);
  }
  names.insert(names.end(), {"place", "vectorize", "kernel", "llvm", "assembly"});
  return names;
}

namespace api {

Compiler::Compiler(std::shared_ptr<const import::Source> source, std::string name,
                   const CompileOptions& options, std::unique_ptr<Backend> backend)
    : source_(std::move(source)), name_(std::move(name)), key_sequences_(options.seed),
      disabled_(options.disabled), layout_(options.layout),
      threads_(cpu::choose_thread_count(options.threads)), notices_(backend->notices()),
      backend_(std::move(backend)) {
  for (const std::string& optimization : disabled_) {
    require_one_of("optimization", optimization, optimization_names());
  }
  disabled_.merge(backend_->skipped_passes());
  for_model(name_, [&] {
    source_->require_entry_point();
    require_supported(info());
    validate_constants(info(), options.constants);
  });
  std::ranges::copy(source_->notices(), std::back_inserter(notices_));
  std::ranges::copy(kernel_cache_notices(options.cache), std::back_inserter(notices_));
  for (const auto& [id, tensor] : options.constants) {
    constants_.emplace(id, graph::Constant::unique(tensor.clone()));
  }
}

CompileStatistics Compiler::statistics() const {
  const CompilerSection section;
  const std::scoped_lock lock(backend_mutex_);
  return backend_->statistics();
}

import::Routine Compiler::entry() const {
  import::Routine routine{.identity = Digest::unique(), .cause = "the model starts"};
  std::ranges::transform(info().inputs, std::back_inserter(routine.names), &TensorInfo::name);
  routine.lower = [this](graph::Builder& builder, const graph::NodeIds& inputs) {
    std::vector<TensorType> types;
    for (const graph::NodeId input : inputs) {
      types.push_back(builder.type(input));
    }
    validate_inputs(info(), types);
    return source_->lower_stage(builder, inputs, constants_);
  };
  return routine;
}

graph::Builder Compiler::start_graph() {
  folds_.start_graph();
  return graph::Builder(&folds_);
}

graph::Graph Compiler::import_graph(const std::vector<TensorType>& inputs) {
  const CompilerSection section;
  validate_inputs(info(), inputs);
  graph::Builder builder = start_graph();
  graph::NodeIds nodes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    builder.set_name(info().inputs[i].name);
    nodes.push_back(builder.input(inputs[i]));
  }
  return builder.finish(source_->lower(builder, nodes, constants_));
}

plan::Schedule Compiler::make_schedule(graph::Graph& graph, const Observer& observe) {
  const auto print_graph = [&] { return graph::print(graph); };
  graph::verify(graph);
  observe("import", print_graph);

  for (const optimize::Pass& pass : optimize::passes()) {
    const bool is_on = !disabled_.contains(std::string(pass.name));
    if (std::optional<graph::Graph> changed = is_on ? pass.run(graph, &folds_) : std::nullopt) {
      graph = std::move(*changed);
      with_context(text("after ", pass.name), [&] { graph::verify(graph); });
    }
    observe(pass.name, print_graph);
  }

  // Placement follows fusion, which decides what is stored at all; lifetimes follow placement.
  const bool in_place = !disabled_.contains("in-place");
  plan::Schedule schedule = memory::place(graph, {in_place, layout_ == Layout::blocked16});
  if (backend_->feature_element() == ElementType::f16) {
    memory::store_in_f16(graph, schedule);
  } else if (backend_->feature_element() == ElementType::bf16) {
    memory::store_in_bf16(graph, schedule);
  }
  memory::assign_arena(schedule, in_place);
  observe("place", [&] { return plan::print(schedule); });
  memory::verify(schedule);
  return schedule;
}

Compiled Compiler::compile(graph::Graph graph) {
  const CompilerSection section;
  HiddenOperands hidden = expose_hidden_operands(graph, key_sequences_);
  const plan::Schedule schedule = make_schedule(graph, [](std::string_view, const auto&) {});
  const std::scoped_lock lock(backend_mutex_);
  Compilation compilation = backend_->compile(graph, schedule);

  Compiled compiled{{}, {}, explain(graph, schedule, compilation, backend_->target_name())};
  compiled.executable = std::move(compilation.executable);
  constexpr size_t bytes_per_step = 2048;
  compiled.own_bytes = compilation.own_constant_bytes + schedule.steps.size() * bytes_per_step;
  for (const graph::NodeId output : std::span(graph.outputs).first(hidden.visible_outputs)) {
    compiled.outputs.push_back(graph[output].type);
  }
  compiled.hidden = std::move(hidden);
  return compiled;
}

std::string Compiler::dump(graph::Graph graph, const std::string& stage) {
  require_one_of("stage", stage, stage_names());
  const CompilerSection section;
  expose_hidden_operands(graph, key_sequences_);
  std::optional<std::string> printed;
  const plan::Schedule schedule =
      make_schedule(graph, [&](std::string_view name, const auto& print) {
        printed = name == stage ? print() : printed;
      });
  if (printed) {
    return *printed;
  }
  const std::scoped_lock lock(backend_mutex_);
  return backend_->dump(graph, schedule, stage);
}

} // namespace api
} // namespace sennit
