#include "api/compiler.hpp"

#include "api/context.hpp"
#include "api/explain.hpp"
#include "api/kernel_cache.hpp"
#include "api/validate.hpp"
#include "base/error.hpp"
#include "cpu/run/thread_count.hpp"
#include "graph/text.hpp"
#include "graph/verify.hpp"
#include "memory/arena.hpp"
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
  names.insert(names.end(),
               {"in-place", "winograd", "simplify-blends", "decision-diagram", "skip-arms"});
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
namespace {

cpu::Settings make_settings(const CompileOptions& options, std::vector<std::string>& notices) {
  if (options.device.starts_with("vulkan")) {
    fail_unsupported("the device '", options.device,
                     "' is not supported: models run on 'cpu' only");
  }
  require(options.device == "cpu", "unknown device '", options.device, "': expected cpu");
  for (const std::string& name : options.disabled) {
    require_one_of("optimization", name, optimization_names());
  }
  cpu::Settings settings{cpu::find_target(options.target),
                         cpu::choose_thread_count(options.threads)};
  settings.winograd = !options.disabled.contains("winograd");
  settings.vectorizer = {.simplify_blends = !options.disabled.contains("simplify-blends"),
                         .decision_diagram = !options.disabled.contains("decision-diagram"),
                         .skip_arms = !options.disabled.contains("skip-arms")};
  settings.bf16 = options.precision == Precision::bf16 && settings.target.has_bf16_dot();
  if (options.precision == Precision::f16) {
    notices.emplace_back("the CPU back end has no f16 arithmetic, so it computes in f32");
  } else if (options.precision == Precision::bf16 && !settings.bf16) {
    notices.push_back(
        text("the target '", options.target, "' has no bf16 dot product, so it computes in f32"));
  }
  return settings;
}

} // namespace

Compiler::Compiler(std::shared_ptr<const import::Source> source, std::string name,
                   const CompileOptions& options)
    : source_(std::move(source)), name_(std::move(name)), disabled_(options.disabled),
      layout_(options.layout), backend_(make_settings(options, notices_), open_kernel_cache()) {
  for_model(name_, [&] {
    source_->require_entry_point();
    require_supported(info());
    validate_constants(info(), options.constants);
  });
  for (const auto& [id, tensor] : options.constants) {
    constants_.emplace(id, graph::Constant::unique(tensor.clone()));
  }
}

CompileStatistics Compiler::statistics() const {
  const std::scoped_lock lock(backend_mutex_);
  return backend_.statistics();
}

graph::Graph Compiler::import_graph(const std::vector<TensorType>& inputs) {
  return for_model(name_, [&] {
    validate_inputs(info(), inputs);
    graph::Builder builder(&folds_);
    graph::NodeIds nodes;
    for (size_t i = 0; i < inputs.size(); ++i) {
      builder.set_name(info().inputs[i].name);
      nodes.push_back(builder.input(inputs[i]));
    }
    return builder.finish(source_->lower(builder, nodes, constants_));
  });
}

plan::Schedule Compiler::make_schedule(graph::Graph& graph, const Observer& observe) {
  const auto print_graph = [&] { return graph::print(graph); };
  graph::verify(graph);
  observe("import", print_graph);

  for (const optimize::Pass& pass : optimize::passes()) {
    if (!disabled_.contains(std::string(pass.name))) {
      graph = pass.run(graph, &folds_);
      with_context(text("after ", pass.name), [&] { graph::verify(graph); });
    }
    observe(pass.name, print_graph);
  }

  // Placement follows fusion, which decides what is stored at all; lifetimes follow placement.
  const bool in_place = !disabled_.contains("in-place");
  plan::Schedule schedule = memory::place(graph, {in_place, layout_ == Layout::blocked16});
  memory::assign_arena(schedule, in_place);
  observe("place", [&] { return plan::print(schedule); });
  memory::verify(schedule);
  return schedule;
}

Compiled Compiler::compile(graph::Graph graph) {
  return for_model(name_, [&] {
    const plan::Schedule schedule = make_schedule(graph, [](std::string_view, const auto&) {});
    const std::scoped_lock lock(backend_mutex_);
    cpu::Compilation compilation = backend_.compile(graph, schedule);

    Compiled compiled{{}, {}, explain(graph, schedule, compilation, settings().target.name)};
    compiled.program = std::move(compilation.program);
    for (const graph::NodeId output : graph.outputs) {
      compiled.outputs.push_back(graph[output].type);
    }
    return compiled;
  });
}

std::string Compiler::dump(graph::Graph graph, const std::string& stage) {
  require_one_of("stage", stage, stage_names());
  std::optional<std::string> printed;
  const plan::Schedule schedule =
      make_schedule(graph, [&](std::string_view name, const auto& print) {
        printed = name == stage ? print() : printed;
      });
  if (printed) {
    return *printed;
  }
  const std::scoped_lock lock(backend_mutex_);
  if (stage == "vectorize") {
    return backend_.dump_vectorization(graph, schedule);
  }
  if (stage == "kernel") {
    return backend_.dump(graph, schedule, std::nullopt);
  }
  return backend_.dump(graph, schedule,
                       stage == "llvm" ? cpu::CodeForm::llvm_ir : cpu::CodeForm::assembly);
}

} // namespace api
} // namespace sennit
