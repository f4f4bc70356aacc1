#include "support/run.hpp"

#include "backend/cpu/target.hpp"
#include "base/text.hpp"
#include "evaluate/evaluate.hpp"
#include "graph/text.hpp"

#include <algorithm>
#include <cstdlib>

namespace sennit::test {
namespace {

[[maybe_unused]] const int without_disk_cache = setenv("SENNIT_CACHE_DIR", "", 1);

/// A compiler takes any graph, so one model without nodes serves for all.
class EmptySource final : public import::Source {
public:
  const ModelInfo& info() const override { return info_; }
  bool takes_open_sizes() const override { return true; }
  NodeIds lower(graph::Builder&, const NodeIds&, const import::GraphConstants&) const override {
    return {};
  }

private:
  ModelInfo info_;
};

} // namespace

std::unique_ptr<pipeline::Compiler> new_compiler(const CompileOptions& options) {
  return new_compiler(options, pipeline::make_backend(options));
}

std::unique_ptr<pipeline::Compiler> new_compiler(const CompileOptions& options,
                                                 std::unique_ptr<backend::Backend> backend) {
  return std::make_unique<pipeline::Compiler>(std::make_shared<EmptySource>(), "test", options,
                                              std::move(backend));
}

std::string key_of(const CompileOptions& options) {
  const auto precision = static_cast<int>(options.precision.value_or(Precision::f32));
  return text(options.threads, ' ', precision, options.target, static_cast<int>(options.layout),
              join(options.disabled));
}

pipeline::Compiler& shared_compiler(const CompileOptions& options) {
  static std::map<std::string, std::unique_ptr<pipeline::Compiler>> compilers;
  auto& compiler = compilers[key_of(options)];
  if (!compiler) {
    compiler = new_compiler(options);
  }
  return *compiler;
}

std::vector<std::string> runnable_targets() {
  std::vector<std::string> targets{"host"};
  if (cpu::missing_features(cpu::find_target("avx2")).empty()) {
    targets.emplace_back("avx2");
  }
  return targets;
}

Tensors run(const runtime::Stage& stage, const Valuation& sizes, const Tensors& inputs,
            GuardSide side) {
  Tensors copies;
  for (const Tensor& input : inputs) {
    copies.push_back(guarded(input.type(), side));
    std::copy_n(input.data(), input.bytes(), copies.back().data());
  }
  Tensors outputs;
  for (const TensorType& type : stage.output_types(sizes)) {
    outputs.push_back(guarded(type, side));
  }
  const std::unique_ptr<runtime::Runner> runner = stage.make_runner(sizes);
  runner->poison();
  runner->run(copies, outputs);
  EXPECT_TRUE(agree(copies, inputs)) << "the run changed its inputs";
  return outputs;
}

Outcome run(pipeline::Compiler& compiler, const Graph& graph, const Tensors& inputs,
            GuardSide side) {
  const runtime::SharedStage stage = compiler.compile(graph);
  return {run(*stage, {}, inputs, side), stage->explain({})};
}

Explanation expect_right(const Graph& graph, double tolerance, pipeline::Compiler& compiler,
                         const Tensors& inputs) {
  const Tensors values = inputs.empty() ? inputs_for(graph) : inputs;
  const Outcome outcome = run(compiler, graph, values);
  EXPECT_TRUE(agree(outcome.outputs, graph::evaluate(graph, values), tolerance))
      << graph::print(graph) << compiler.dump(graph, "place");
  return outcome.explanation;
}

} // namespace sennit::test
