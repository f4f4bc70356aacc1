// Runs each pass alone on the graphs in files/, and holds the results to the evaluator's.
//
// A file starts with "// pass: NAME" and the definitions that its cases share. A case starts with
// "// case: WHAT IT SHOWS", and ends with "// becomes: " and the `summary` of the result, or with
// "// stays". Constants with `values=...` get random elements.
#include "compile/plan_cache.hpp"
#include "evaluate/evaluate.hpp"
#include "evaluate/fold.hpp"
#include "graph/text.hpp"
#include "graph/verify.hpp"
#include "optimize/cut.hpp"
#include "runtime/interpreter.hpp"
#include "support/run.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

namespace sennit::optimize {
namespace {

using graph::Graph;

struct Case {
  std::string pass;
  std::string title;
  std::string source;
  std::string expected;
};

std::vector<Case> read_cases() {
  std::vector<Case> cases;
  for (const auto& entry : std::filesystem::directory_iterator(SENNIT_TEST_DIR "/files")) {
    std::ifstream file(entry.path());
    Case shared;
    Case* current = &shared;
    for (std::string line; std::getline(file, line);) {
      const std::string rest = line.substr(std::min(line.find(": ") + 2, line.size()));
      if (line.starts_with("// pass: ")) {
        shared.pass = rest;
      } else if (line.starts_with("// case: ")) {
        current = &cases.emplace_back(shared.pass, rest, shared.source);
      } else if (line.starts_with("// becomes: ") || line == "// stays") {
        current->expected = line == "// stays" ? "stays" : rest;
      }
      current->source += line + '\n';
    }
  }
  return cases;
}

/// The nodes but for inputs, constants and further results, as in "pool[1x2x3x3]". A `+` before or
/// after the name is a prologue or an epilogue, and a concrete body follows in braces.
std::string summary(const Graph& graph) {
  std::vector<std::string> listed;
  for (const graph::Node& node : graph.nodes) {
    if (node.is<graph::Input, graph::Constant, graph::Result>()) {
      continue;
    }
    std::string word = text(node.prologue ? "+" : "", name_of(node.operation),
                            node.epilogue ? "+" : "", node.is_open ? "?" : text(node.type.shape));
    const auto* loop = node.as<graph::Loop>();
    const auto* call = node.as<graph::Call>();
    if (loop != nullptr || call != nullptr) {
      word +=
          text("{", node.operands.size(),
               " operands: ", summary(*(loop != nullptr ? loop->body : call->body)->graph), "}");
    }
    listed.push_back(word);
  }
  return listed.empty() ? "nothing" : join(listed, " ");
}

std::optional<Graph> run_pass(const std::string& name, const Graph& graph) {
  for (const std::span<const Pass> passes : {control_passes(), stage_passes()}) {
    if (const auto pass = std::ranges::find(passes, name, &Pass::name); pass != passes.end()) {
      return pass->run(graph, graph::uncached_folder());
    }
  }
  EXPECT_EQ(name, "cut");
  return cut_into_stages(graph);
}

class PassFiles : public testing::Test {
protected:
  /// Floats from -1 to 1, any bytes, and other integers small enough to count a loop's rounds.
  Tensor noise(const TensorType& type) {
    Tensor tensor(type);
    const int most = type.element == ElementType::boolean ? 1
                     : size_of(type.element) == 1         ? 255
                                                          : 4;
    for (int64_t i = 0; i < tensor.size(); ++i) {
      (is_float(type.element)
           ? Scalar::from_double(type.element, std::uniform_real_distribution(-1.0)(random_))
           : Scalar::from_integer(type.element, std::uniform_int_distribution(0, most)(random_)))
          .store(tensor.data(), i);
    }
    return tensor;
  }

  Graph parse(const Case& each) {
    return graph::parse(each.source, [&](const TensorType& type) { return noise(type); });
  }

  void expect_same_values(const Graph& original,
                          const std::function<test::Tensors(const test::Tensors&)>& run) {
    for (int round = 0; round < 8; ++round) {
      test::Tensors inputs;
      for (const graph::NodeId id : original.inputs) {
        inputs.push_back(noise(original[id].type));
      }
      EXPECT_TRUE(test::agree(run(inputs), evaluate(original, inputs), 1e-5));
    }
  }

private:
  std::mt19937 random_{1};
};

TEST_F(PassFiles, EachPassDoesWhatItsCasesSay) {
  for (const Case& each : read_cases()) {
    SCOPED_TRACE(each.pass + ": " + each.title);
    const Graph original = parse(each);
    const std::optional<Graph> changed = run_pass(each.pass, original);
    EXPECT_EQ(changed && print(*changed) != print(original) ? summary(*changed) : "stays",
              each.expected);
    if (changed) {
      verify(*changed);
      expect_same_values(original,
                         [&](const test::Tensors& inputs) { return evaluate(*changed, inputs); });
    }
  }
}

TEST_F(PassFiles, TheirProgramsAgreeWithTheEvaluator) {
  pipeline::PlanCache plans(test::shared_compiler());
  runtime::Workspace workspace;
  for (const Case& each : read_cases()) {
    SCOPED_TRACE(each.pass + ": " + each.title);
    const graph::SharedBody body = concrete_body(parse(each), {});
    expect_same_values(*body->graph, [&](const test::Tensors& inputs) {
      const test::Tensors results = interpret(plans.find(*body, {inputs}, pipeline::Goal::model),
                                              {inputs}, workspace, nullptr);
      for (const Tensor& result : results) {
        for (const test::Tensors* tensors : {&inputs, &results}) {
          EXPECT_EQ(std::ranges::count(*tensors, result.data(), &Tensor::data),
                    tensors == &results ? 1 : 0);
        }
      }
      return results;
    });
  }
}

TEST_F(PassFiles, CoverEveryPass) {
  const std::vector<Case> cases = read_cases();
  const std::vector<std::string> names = stage_names();
  for (const std::string& name :
       std::ranges::subrange(names.begin() + 1, std::ranges::find(names, "place"))) {
    EXPECT_TRUE(std::ranges::any_of(cases, [&](const Case& each) {
      return each.pass == name && each.expected != "stays";
    })) << name;
  }
}

} // namespace
} // namespace sennit::optimize
