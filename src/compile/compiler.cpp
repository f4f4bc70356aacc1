#include "compile/compiler.hpp"

#include "base/fork.hpp"
#include "base/lists.hpp"
#include "base/tape.hpp"
#include "base/thread_count.hpp"
#include "compile/explain.hpp"
#include "compile/kernel_cache.hpp"
#include "evaluate/cost.hpp"
#include "evaluate/evaluate.hpp"
#include "graph/text.hpp"
#include "graph/verify.hpp"
#include "memory/arena.hpp"
#include "memory/half_storage.hpp"
#include "memory/place.hpp"
#include "memory/verify.hpp"
#include "optimize/cut.hpp"
#include "optimize/expand_sorts.hpp"
#include "optimize/expand_weights.hpp"
#include "optimize/unroll.hpp"
#include "runtime/context.hpp"
#include "runtime/validate.hpp"
#include <algorithm>
#include <ranges>

namespace sennit::pipeline {
namespace {

using graph::Graph;

/// About what planning a stage of a few dozen nodes takes, without compiling a kernel.
constexpr double longest_evaluation_ms = 2;

runtime::Stage start_stage(const Graph& graph, const std::string& cause) {
  runtime::Stage stage{.cause = cause};
  for (const graph::NodeId output : graph.outputs) {
    stage.outputs.push_back(graph[output].type.formula());
  }
  return stage;
}

runtime::SharedStage evaluated_stage(const graph::Body& body, const std::string& cause,
                                     const Request& request) {
  runtime::Stage stage = start_stage(*body.graph, cause);
  stage.evaluate = [graph = body.graph](const runtime::Tensors& inputs) {
    return evaluate(*graph, inputs);
  };
  stage.explain = explain_evaluated(*body.graph, request.sizes);
  return std::make_shared<runtime::Stage>(std::move(stage));
}

std::optional<Graph> run_pass(const optimize::Pass& pass, const Graph& graph,
                              graph::Folder& folder) {
  try {
    return pass.run(graph, folder);
  } catch (Pinned& pinned) {
    pinned.blame(text("the pass ", pass.name));
    throw;
  }
}

/// A file declares no axes both for a scalar and for an unknown shape.
OpenAxes open_axes_of(const TensorInfo& input) {
  if (!input.shape || input.shape->empty()) {
    return ~OpenAxes{0};
  }
  OpenAxes axes = 0;
  for (const Dimension& dimension : std::views::reverse(*input.shape)) {
    axes = axes << 1U | (dimension.size ? 0U : 1U);
  }
  return axes;
}

/// Some exporters make up a name for every axis, and such names mean nothing.
std::vector<std::vector<size_t>> number_axis_names(const std::vector<TensorInfo>& inputs) {
  constexpr size_t most_names = 8;
  std::map<std::string, size_t> numbers{{"", 0}};
  std::vector<std::vector<size_t>> names;
  for (const TensorInfo& input : inputs) {
    names.emplace_back();
    for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>())) {
      names.back().push_back(numbers.try_emplace(dimension.symbol, numbers.size()).first->second);
    }
  }
  names.resize(numbers.size() <= most_names ? names.size() : 0);
  return names;
}

} // namespace

/// Shows the observer, if there is one, the form that it wants of one graph.
class Compiler::Tap {
public:
  Tap(Observer* observer, std::string_view cause) : observer_(observer), cause_(cause) {}

  void operator()(std::string_view form, const std::function<std::string()>& print) const {
    if (observer_ != nullptr && observer_->form == form) {
      observer_->dumped += (observer_->only_dumps ? "" : text("; stage: ", cause_, '\n')) + print();
    }
  }

  /// Verifies the graph too, if it has changed.
  void operator()(std::string_view form, const Graph& graph, bool has_changed = true) const {
    if (has_changed) {
      with_context(text("after ", form), [&] { verify(graph); });
    }
    (*this)(form, [&] { return print(graph); });
  }

private:
  Observer* observer_;
  std::string_view cause_;
};

runtime::Program Compiler::compile(Graph model, const Request& request) {
  const CompilerSection section;
  Observer* const observer = request.observer;

  // What happens to each stage.
  const auto compile_stage = [&](Graph graph, const std::string& cause,
                                 std::optional<Size> spare = {}) -> runtime::SharedStage {
    const Tap tap(observer, cause);
    const auto stage = std::make_shared<runtime::Stage>(start_stage(graph, cause));
    if (observer != nullptr) {
      observer->graphs[stage] = graph;
    }
    stage->hidden = expose_hidden_operands(graph, key_sequences_);
    if (!capabilities_.has_compressed_weights) {
      graph = optimize::expand_weights(graph, folds_).value_or(std::move(graph));
    } else if (!capabilities_.rounds_inputs) {
      graph = optimize::expand_rounding(graph, folds_).value_or(std::move(graph));
    }
    if (!capabilities_.has_partial_sort) {
      graph = optimize::expand_sorts(graph, folds_).value_or(std::move(graph));
    }
    run_passes(optimize::stage_passes(), graph, tap);
    expose_size_lists(graph, stage->hidden);

    // Placement follows fusion, which decides what is stored at all. Lifetimes follow placement.
    memory::Schedule schedule =
        memory::place(graph, {switches_.in_place, layout_ == Layout::blocked16, spare});
    schedule.has_pinned_sizes = request.has_pinned_sizes;
    schedule.has_open_model = std::ranges::any_of(info().inputs, [](const TensorInfo& input) {
      return !input.shape || !std::ranges::all_of(*input.shape, [](const Dimension& dimension) {
        return dimension.size.has_value();
      });
    });
    if (capabilities_.feature_element == ElementType::f16) {
      memory::store_in_f16(graph, schedule);
    } else if (capabilities_.feature_element == ElementType::bf16) {
      memory::store_in_bf16(graph, schedule);
    }
    memory::assign_arena(schedule, switches_.in_place);
    tap("place", [&] { return print(schedule); });
    memory::verify(schedule);
    if (observer != nullptr) {
      observer->schedules[stage] = schedule;
    }

    const std::scoped_lock lock(backend_mutex_);
    for (size_t i = 0; i < enumerators(backend::Form{}).size(); ++i) {
      const auto form = static_cast<backend::Form>(i);
      tap(name_of(form), [&] { return backend_->dump(graph, schedule, form); });
    }
    if (observer == nullptr || !observer->only_dumps) {
      backend::Compilation compilation = backend_->compile(graph, schedule);
      stage->executable = std::move(compilation.executable);
      stage->arena_bytes = compilation.arena_bytes.formula();
      stage->growths = schedule.growths;
      if (request.is_for_saving && graph.has_open_sizes()) {
        stage->step_sizes = step_sizes_of(graph, schedule);
      }
      stage->explain = explain(
          {std::move(graph), std::move(schedule), std::move(compilation), backend_->target_name()},
          request.sizes);
    }
    return stage;
  };

  // Control flow comes first: it is unrolled, or else divides the graph into stages.
  const Tap tap(observer, request.cause);
  tap("import", model);
  if (request.goal == Goal::one_stage && model.has_control_flow()) {
    model = optimize::unroll_all(model, folds_);
    verify(model);
  }
  run_passes(optimize::control_passes(), model, tap);
  if (request.goal <= Goal::model && !model.has_control_flow()) {
    tap("cut", model, false);
    return {.only_stage = compile_stage(std::move(model), request.cause, request.spare)};
  }
  model = optimize::cut_into_stages(model);
  tap("cut", model);

  const bool may_evaluate = request.goal == Goal::body_for_rare_sizes;
  const auto make_stage = [&](const graph::Body& body) {
    const std::string& cause = body.cause.empty() ? request.cause : body.cause;
    return may_evaluate && !body.graph->has_open_sizes() &&
                   estimate_evaluation_ms(*body.graph) <= longest_evaluation_ms
               ? evaluated_stage(body, cause, request)
               : compile_stage(*body.graph, cause);
  };
  // A body with open sizes is on this plan's tape, so it cannot wait for its first run.
  const auto make_callee = [&](const graph::SharedBody& body) -> runtime::Callee {
    if (!graph::has_open_sizes(body)) {
      return request.make_callee(body);
    }
    Request inner = request;
    inner.goal = Goal::body;
    inner.cause = body->cause;
    return {.program = std::make_shared<const runtime::Program>(compile(*body->graph, inner))};
  };
  return link(model, make_stage, make_callee);
}

void Compiler::run_passes(std::span<const optimize::Pass> passes, Graph& graph, const Tap& tap) {
  for (const optimize::Pass& pass : passes) {
    const bool is_on =
        switches_.allows(pass) && (pass.needs == nullptr || capabilities_.*pass.needs);
    std::optional<Graph> changed = is_on ? run_pass(pass, graph, folds_) : std::nullopt;
    if (changed) {
      graph = std::move(*changed);
    }
    tap(pass.name, graph, changed.has_value());
  }
}

std::string Compiler::dump(Graph graph, const std::string& form, Goal goal) {
  runtime::require_one_of("stage", form, stage_names());
  Observer observer{.form = form, .only_dumps = true};
  compile(std::move(graph), {.goal = goal, .observer = &observer});
  return std::move(observer.dumped);
}

Graph Compiler::import_graph(const graph::Body& body,
                             const std::vector<graph::Argument>& arguments) {
  const CompilerSection section;
  folds_.start_graph();
  return instantiate(body, arguments, folds_);
}

Compiler::Compiler(std::shared_ptr<const import::Source> source, std::string name,
                   const CompileOptions& options, std::unique_ptr<backend::Backend> backend)
    : source_(std::move(source)), name_(std::move(name)), key_sequences_(options.seed),
      switches_(options.disabled), layout_(options.layout),
      threads_(choose_thread_count(options.threads)),
      entry_{Digest::unique(), info().outputs.size(), "the model starts"},
      capabilities_(backend->capabilities()), backend_(std::move(backend)) {
  runtime::for_model(name_, [&] {
    source_->require_entry_point();
    runtime::require_supported(info());
    runtime::validate_constants(info(), options.constants);
  });
  if (std::optional<std::string> notice =
          backend_->notice_for(options.precision.value_or(Precision::f32))) {
    notices_.push_back(std::move(*notice));
  }
  append(notices_, source_->notices());
  append(notices_, kernel_cache_notices(options.cache));
  for (const auto& [id, tensor] : options.constants) {
    constants_.emplace(id, graph::Constant::unique(tensor.clone()));
  }
  std::ranges::transform(info().inputs, std::back_inserter(entry_.names), &TensorInfo::name);
  std::ranges::transform(info().inputs, std::back_inserter(open_axes_), open_axes_of);
  axis_names_ = number_axis_names(info().inputs);
  entry_.lower = [this](graph::Builder& builder, const graph::NodeIds& inputs) {
    // The family fixes every extent that the model declares.
    std::vector<TensorType> types;
    for (const Valuation traced = SizeScope::values(); const graph::NodeId input : inputs) {
      types.push_back(traced(builder.type(input).formula()));
    }
    runtime::validate_inputs(info(), types);
    return source_->lower(builder, inputs, constants_);
  };
}

CompileStatistics Compiler::statistics() const {
  const CompilerSection section;
  const std::scoped_lock lock(backend_mutex_);
  return backend_->statistics();
}

} // namespace sennit::pipeline
