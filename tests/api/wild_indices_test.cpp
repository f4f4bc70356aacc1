// Whatever an input holds, generated code stays within its tensors. Each case runs between guard
// pages, and then in the evaluator, whose interpreter checks every access. ONNX's indices that are
// out of range end both in an error.
#include "api/models.hpp"
#include "api/tosa_program.hpp"
#include "base/failure.hpp"
#include "base/text.hpp"
#include "compile/compiler.hpp"
#include "evaluate/evaluate.hpp"
#include "import/load.hpp"
#include "support/onnx.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace sennit::test {
namespace {

using namespace onnx;

/// Just beyond either end of a small axis, further out, and at the ends of each type.
Tensor wild(ElementType element, const Shape& shape) {
  constexpr auto numbers =
      std::to_array<double>({-1,    5,        -6,        1,       6,      64,         -65,    1e3,
                             -1e3,  0x1p30,   0x1p31,    -0x1p31, 0x1p32, 0x1p32 + 1, 0x1p61, 1e30,
                             -1e30, HUGE_VAL, -HUGE_VAL, NAN,     0,      7,          -2});
  Tensor tensor(element, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    Scalar::from_double(element, numbers[i % numbers.size()]).store(tensor.data(), i);
  }
  return tensor;
}

Tensor data(const Shape& shape) {
  return varied({f32, shape}, 1);
}

void expect_contained(const Model& model, const Tensors& inputs, bool is_refused = false) {
  std::vector<TensorType> types;
  std::ranges::transform(inputs, std::back_inserter(types), &Tensor::type);
  for (const std::string& target : runnable_targets()) {
    const CompiledModel compiled = compile(model, {.threads = 1, .target = target});
    const Plan plan = compiled.prepare_for(types);
    for (const GuardSide side : {GuardSide::before, GuardSide::after}) {
      Tensors copies;
      for (const Tensor& input : inputs) {
        copies.push_back(guarded(input.type(), side));
        std::copy_n(input.data(), input.bytes(), copies.back().data());
      }
      const Tensors outputs{guarded(plan.outputs().at(0), side)};
      if (is_refused) {
        EXPECT_FAILURE(invalid, "node 'y'", Execution(plan).run(copies, outputs));
      } else {
        Execution(plan).run(copies, outputs);
      }
      EXPECT_TRUE(agree(copies, inputs));
    }
    if (!is_refused) {
      EXPECT_FALSE(compiled.check(inputs).first_difference) << target;
    }
  }
}

void expect_contained(const std::string& op, const Tensors& inputs,
                      const std::string& attributes = "") {
  SCOPED_TRACE(op);
  std::vector<std::string> names;
  std::string graph;
  for (const Tensor& input : inputs) {
    const int64_t code = input.element() == f32 ? 1 : input.element() == i32 ? 6 : 7;
    names.push_back(text('x', names.size()));
    graph += field(11, field(1, names.back()) + field(2, field(1, field(1, code))));
  }
  const std::string bytes =
      model_of(graph + layer(op, names, "y", attributes) + field(12, floats_named("y")), 24);
  const bool has_indices =
      std::ranges::any_of(inputs, [](const Tensor& input) { return input.element() != f32; });
  expect_contained(Model::from_bytes(std::as_bytes(std::span(bytes))), inputs, has_indices);
  if (has_indices) {
    const CompileOptions options;
    pipeline::Compiler compiler(import::load(std::as_bytes(std::span(bytes)), {}).source, "wild",
                                options, pipeline::make_backend(options));
    EXPECT_FAILURE(invalid, "node 'y'",
                   graph::evaluate(compiler.import_graph(runtime::types_of(inputs)), inputs));
  }
}

std::string integer(const std::string& name, int64_t value) {
  return attribute(name, 2, field(3, value));
}

std::string word(const std::string& name, const std::string& value) {
  return attribute(name, 3, field(4, value));
}

TEST(WildIndices, Gathers) {
  expect_contained("Gather", {data({5, 3}), wild(i64, {23})});
  expect_contained("Gather", {data({3, 5}), wild(i32, {23})}, integer("axis", 1));
  expect_contained("GatherElements", {data({2, 5}), wild(i64, {2, 23})}, integer("axis", 1));
  expect_contained("GatherND", {data({5, 5}), wild(i64, {23, 2})});
  expect_contained("ReverseSequence", {data({5, 23}), wild(i64, {23})});
  expect_contained("NegativeLogLikelihoodLoss", {data({23, 5}), wild(i64, {23}), data({5})},
                   word("reduction", "none"));
  expect_contained("RotaryEmbedding",
                   {data({1, 1, 23, 4}), data({5, 2}), data({5, 2}), wild(i64, {1, 23})});
}

TEST(WildIndices, Scatters) {
  expect_contained("ScatterElements", {data({5, 23}), wild(i32, {2, 23}), data({2, 23})},
                   word("reduction", "add"));
  expect_contained("ScatterND", {data({5, 5}), wild(i64, {23, 2}), data({23})});
  expect_contained("TensorScatter", {data({23, 5, 2}), data({23, 2, 2}), wild(i64, {23})},
                   word("mode", "circular"));
  expect_contained("MaxUnpool", {data({1, 1, 23}), wild(i64, {1, 1, 23})},
                   attribute("kernel_shape", 7, field(8, 1)));
}

TEST(WildIndices, Sampling) {
  for (const char* padding : {"zeros", "border", "reflection"}) {
    expect_contained("GridSample", {data({1, 1, 5, 5}), wild(f32, {1, 1, 23, 2})},
                     word("padding_mode", padding));
  }
  expect_contained("RoiAlign", {data({2, 1, 5, 5}), wild(f32, {23, 4}), wild(i64, {23})});
  expect_contained("DeformConv", {data({1, 1, 5, 5}), data({1, 1, 1, 1}), wild(f32, {1, 2, 5, 5})});
}

TEST(WildIndices, Tosa) {
  const auto expect_right_between_guards = [](const std::string& op, const Tensors& inputs,
                                              const std::optional<Tensor>& table = {}) {
    TosaProgram program;
    std::vector<TosaProgram::Id> operands;
    for (const Tensor& input : inputs) {
      operands.push_back(program.input(input.type()));
    }
    if (table) {
      operands.push_back(program.constant(*table));
    }
    const ElementType result = inputs[0].element() == i16 ? i32 : inputs[0].element();
    const Graph graph = program.lower(program.operation(op, result, operands));
    for (const GuardSide side : {GuardSide::before, GuardSide::after}) {
      EXPECT_TRUE(agree(run(shared_compiler(), graph, inputs, side).outputs,
                        graph::evaluate(graph, inputs)))
          << op;
    }
  };
  expect_right_between_guards("GATHER", {data({2, 5, 3}), wild(i32, {2, 23})});
  expect_right_between_guards("SCATTER", {data({1, 5, 3}), wild(i32, {1, 19}), data({1, 19, 3})});
  expect_right_between_guards("TABLE", {wild(i8, {23})}, varied({i8, {256}}, 1));
  expect_right_between_guards("TABLE", {wild(i16, {23})}, varied({i16, {513}}, 1));
}

TEST(WildIndices, Shaders) {
  const std::string source = R"(#version 460
    layout(local_size_x = 23) in;
    layout(binding = 0) readonly buffer Indices { int indices[]; };
    layout(binding = 1) readonly buffer Places { float places[]; };
    layout(binding = 2) uniform sampler2D picture;
    layout(binding = 3, r32f) readonly uniform image2D texels;
    layout(binding = 4) buffer Results { int counts[5]; float results[]; };
    shared float tile[23];
    void main() {
      uint own = gl_LocalInvocationIndex;
      int i = indices[own];
      float local[40];
      for (int k = 0; k < 40; ++k) local[k] = k;
      local[i] = 1;
      tile[own] = places[i] > 0 ? 1 : 2;
      barrier();
      atomicAdd(counts[i], 1);
      float sum = local[i + 1] + tile[i] + vec4(1, 2, 3, 4)[i] + imageLoad(texels, ivec2(i, 1)).r +
                  texelFetch(picture, ivec2(1, i), 0).r;
      sum += textureLod(picture, vec2(places[own]), 0).r < 9 ? 1 : 0;
      results[i * 2 + 3] = 7;
      results[own * 2 + 20] = sum;
    })";
  const LoadOptions options{
      .shader = {.groups = {{1, 1, 1}},
                 .samplers = {{"picture", {Sampler::Filter::linear, Sampler::Edge::mirror}}}}};
  expect_contained(Model::from_bytes(std::as_bytes(std::span(source)), "wild", options),
                   {wild(i32, {23}), wild(f32, {23}), data({5, 5}), data({5, 5}), data({60})});
}

} // namespace
} // namespace sennit::test
