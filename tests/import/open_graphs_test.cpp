// What a SPIR-V data graph may leave to its caller: shapes, specialization constants and arrays.
#include "import/lowering.hpp"

#include <algorithm>

namespace sennit::import {
namespace {

std::unique_ptr<Source> open(const LoadOptions& options) {
  return load(SENNIT_TEST_DIR "/open_graphs.spvasm", options).source;
}

std::vector<Tensor> run(const LoadOptions& options, const std::vector<Tensor>& inputs) {
  std::vector<TensorType> types;
  std::ranges::transform(inputs, std::back_inserter(types), &Tensor::type);
  return graph::evaluate(lower(*open(options), types), inputs);
}

TEST(OpenGraphs, TakeTheirShapesFromTheInputs) {
  const ModelInfo info = open({"unshaped"})->info();
  EXPECT_EQ(to_string(info.inputs[0]), "f32[? x ?]");
  EXPECT_EQ(to_string(info.outputs[0]), "f32[...]");
  EXPECT_EQ(floats_of(run({"unshaped"}, {counting({1, 2})})[0]),
            (Floats{1, 2, 0, 10, 0, 10, 10, 10, 10, 10}));
  EXPECT_EQ(run({"unshaped"}, {counting({3, 2})})[0].shape(), (Shape{7, 2}));
  EXPECT_TRUE(fails(ErrorKind::invalid, "CONCAT", [] { run({"unshaped"}, {counting({2, 3})}); }));
}

TEST(OpenGraphs, AreSpecializedInShapesAttributesAndTensors) {
  EXPECT_EQ(floats_of(run({"specialized"}, {counting({2})})[0]), (Floats{1, 2, 100, 100}));
  const LoadOptions options{"specialized", {{1, int64_t{3}}, {2, 2.5}}};
  EXPECT_EQ(floats_of(run(options, {counting({3})})[0]), (Floats{1, 2, 2.5, 2.5, 2.5, 2.5}));

  const ModelInfo info = open(options)->info();
  EXPECT_EQ(to_string(info.outputs[0]), "f32[6]");
  ASSERT_EQ(info.specialization_constants.size(), 2);
  EXPECT_EQ(info.specialization_constants[0].name, "count");
}

TEST(OpenGraphs, RefuseSpecializationsThatDoNotFit) {
  const auto refuses = [](uint32_t id, Number value, std::string_view cause) {
    return fails(ErrorKind::invalid, cause, [&] { open({"specialized", {{id, value}}}); });
  };
  EXPECT_TRUE(refuses(3, 1.0, "specialization constant 3 is unknown"));
  EXPECT_TRUE(refuses(1, 0.5, "specialization constant 1: 0.5 does not fit"));
  EXPECT_TRUE(refuses(1, 0.0, "has an axis of size 0"));
}

TEST(OpenGraphs, HaveAnInputOrOutputForEachTensorOfAnArray) {
  const ModelInfo info = open({"listed"})->info();
  ASSERT_EQ(info.inputs.size(), 2);
  EXPECT_EQ(info.inputs[1].name, "list[1]");
  EXPECT_EQ(info.outputs[0].name, "output_0[0]");
  const std::vector<Tensor> outputs =
      run({"listed"}, {Tensor(ElementType::f32, {2}), counting({2})});
  EXPECT_EQ(floats_of(outputs[0]), (Floats{1, 2}));
  EXPECT_EQ(floats_of(outputs[1]), (Floats{-1, -2}));

  const std::vector<Tensor> passed = run({"whole"}, outputs);
  ASSERT_EQ(passed.size(), 3);
  EXPECT_EQ(floats_of(passed[0]), (Floats{1, 2}));
  EXPECT_EQ(floats_of(passed[2]), (Floats{-1, -2}));
}

} // namespace
} // namespace sennit::import
