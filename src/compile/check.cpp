#include "compile/check.hpp"

#include "base/error.hpp"
#include "base/tape.hpp"
#include "compile/plan_cache.hpp"
#include "evaluate/evaluate.hpp"
#include "evaluate/fold.hpp"
#include "memory/verify.hpp"
#include "runtime/interpreter.hpp"

#include <algorithm>
#include <cmath>

namespace sennit {

double relative_error(const Tensor& actual, const Tensor& expected) {
  require(actual.type() == expected.type(), "cannot compare ", actual.type(), " with ",
          expected.type());
  // The square of an f64 may not fit into one.
  long double difference = 0;
  long double size = 0;
  for (int64_t i = 0, count = expected.size(); i < count; ++i) {
    const long double got = Scalar::load(actual.element(), actual.data(), i).to_double();
    const long double wanted = Scalar::load(expected.element(), expected.data(), i).to_double();
    if (std::isfinite(got) && std::isfinite(wanted)) {
      difference += (got - wanted) * (got - wanted);
      size += wanted * wanted;
    } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
      return INFINITY;
    }
  }
  return difference == 0 ? 0 : static_cast<double>(std::sqrt(difference / size));
}

namespace pipeline {
namespace {

/// The graph up to one node, as its only output.
graph::Graph cut_at(const graph::Graph& graph, graph::NodeId last) {
  graph::Graph cut = graph;
  cut.outputs = {last};
  cut.checks.clear();
  std::vector<TensorType> types;
  for (const graph::NodeId input : graph.inputs) {
    types.push_back(graph[input].type);
  }
  return instantiate({.graph = std::make_shared<graph::Graph>(std::move(cut))},
                     graph::arguments_of(types), graph::uncached_folder());
}

/// The nodes with operands that `last` depends on, in order.
graph::NodeIds ancestors_of(const graph::Graph& graph, graph::NodeId last) {
  std::vector<bool> is_needed(last + 1);
  is_needed[last] = true;
  graph::NodeIds ancestors;
  for (graph::NodeId id = last + 1; id-- > 0;) {
    if (!is_needed[id] || graph[id].operands.empty()) {
      continue;
    }
    for (const graph::NodeId operand : graph[id].all_operands()) {
      is_needed[operand] = true;
    }
    if (id != last) {
      ancestors.push_back(id);
    }
  }
  std::ranges::reverse(ancestors);
  return ancestors;
}

/// Finds a node that is wrong while its operands are right. It tries one node at a time: making
/// every node an output would switch off the very fusions and placements that may be at fault.
Difference locate(Compiler& compiler, const graph::Graph& graph, const std::vector<Tensor>& inputs,
                  graph::NodeId wrong, double tolerance) {
  std::map<graph::NodeId, double> errors;
  const auto error_at = [&](graph::NodeId id) {
    if (!errors.contains(id)) {
      const graph::Graph cut = cut_at(graph, id);
      errors[id] = relative_error(compile_and_run(compiler, cut, inputs)[0],
                                  graph::evaluate(cut, inputs)[0]);
    }
    return errors[id];
  };
  const auto is_wrong = [&](graph::NodeId id) {
    return !graph[id].operands.empty() && error_at(id) > tolerance;
  };
  for (;;) {
    // Along a chain an error stays once it is there, so bisecting finds its start.
    const graph::NodeIds suspects = ancestors_of(graph, wrong);
    for (size_t low = 0, high = suspects.size(); low < high;) {
      const size_t middle = (low + high) / 2;
      if (is_wrong(suspects[middle])) {
        high = middle;
        wrong = suspects[middle];
      } else {
        low = middle + 1;
      }
    }
    // A right branch beside the wrong one leads it to where they join instead.
    const graph::NodeIds operands = graph[wrong].all_operands();
    const auto earlier = std::ranges::find_if(operands, is_wrong);
    if (earlier == operands.end()) {
      return {graph[wrong].name, error_at(wrong)};
    }
    wrong = *earlier;
  }
}

/// In working memory that is full of NaNs.
std::vector<Tensor> run_once(const runtime::Stage& stage, const Valuation& sizes,
                             const std::vector<Tensor>& inputs) {
  const std::vector<TensorType> types = stage.output_types(sizes);
  const std::vector<Tensor> outputs(types.begin(), types.end());
  const std::unique_ptr<runtime::Runner> runner = stage.make_runner(sizes);
  runner->poison();
  runner->run(inputs, outputs);
  return outputs;
}

CheckReport compare(Compiler& compiler, const Observer& observer,
                    const runtime::Trace::Visit& visit, double tolerance) {
  const SizeScope scope(visit.sizes);
  memory::verify(observer.schedules.at(visit.stage));
  const std::vector<Tensor>& inputs = visit.inputs;
  std::vector<Tensor> actual = run_once(*visit.stage, visit.sizes, inputs);
  graph::Graph graph = observer.graphs.at(visit.stage);
  for (graph::Node& node : graph.nodes) {
    if (node.is<graph::Entropy>()) {
      node.operation = graph::Constant::of(Tensor(node.type));
    }
  }
  if (!visit.stage->hidden.keys.empty()) {
    actual = compile_and_run(compiler, graph, inputs);
  }
  const std::vector<Tensor> expected = graph::evaluate(graph, inputs);

  CheckReport report;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double error = relative_error(actual[i], expected[i]);
    report.outputs.push_back({graph[graph.outputs[i]].name, error});
    if (error > tolerance && !report.first_difference) {
      report.first_difference = locate(compiler, graph, inputs, graph.outputs[i], tolerance);
    }
  }
  return report;
}

} // namespace

std::vector<Tensor> compile_and_run(Compiler& compiler, const graph::Graph& graph,
                                    const std::vector<Tensor>& inputs) {
  return run_once(*compiler.compile(graph), {}, inputs);
}

CheckReport Checker::check(const std::vector<Tensor>& inputs, double tolerance) {
  const runtime::Arguments arguments = compiler_.arguments_of(inputs);
  const SizedProgram found = plans_.find(compiler_.entry(), arguments, Goal::model);
  CheckReport report;
  if (found.program->only_stage) {
    report =
        compare(compiler_, observer_, {found.program->only_stage, found.sizes, inputs}, tolerance);
  } else {
    runtime::Workspace workspace;
    runtime::Trace trace;
    interpret(found, arguments, workspace, &trace);
    double worst = 0;
    for (const runtime::Trace::Visit& visit : trace.visits()) {
      if (observer_.graphs.contains(visit.stage) && !report.first_difference) {
        report = compare(compiler_, observer_, visit, tolerance);
        for (const Difference& output : report.outputs) {
          worst = std::max(worst, output.relative_error);
        }
      }
    }
    report.outputs.assign(compiler_.info().outputs.size(), {"", worst});
  }
  for (size_t i = 0; i < report.outputs.size(); ++i) {
    report.outputs[i].node = compiler_.info().outputs[i].name;
  }
  return report;
}

} // namespace pipeline
} // namespace sennit
