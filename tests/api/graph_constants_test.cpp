// Graph constants that the caller holds in memory of its own, in any layout, and then gives up.
#include "api/models.hpp"
#include "base/failure.hpp"

#include <algorithm>
#include <cstring>

namespace sennit::test {
namespace {

const TensorType filter_type{f32, {3, 5, 5, 3}};

Model sharpening_graph() {
  return Model::load(SENNIT_TEST_DIR "/../../examples/sharpen/sharpen.spvasm",
                     {.entry_point = "sharpen"});
}

Tensor picture_for(const Model& model) {
  return varied({f32, *model.info().inputs[0].fixed_shape()}, 3);
}

/// From constants that stay alive and dense.
std::vector<Tensor> expected_from(const Model& model, const Tensor& filters, const Tensor& bias) {
  return compile(model, {.constants = {{0, filters}, {1, bias}}}).run({picture_for(model)});
}

TEST(GraphConstants, MayBeOverwrittenAndFreedBeforeTheFirstRun) {
  const Model model = sharpening_graph();
  const Tensor filters = varied(filter_type, 1);
  const Tensor bias = varied({f32, {3}}, 2);

  std::vector<std::byte> memory(filters.data(), filters.data() + filters.bytes());
  memory.insert(memory.end(), bias.data(), bias.data() + bias.bytes());
  const CompiledModel compiled =
      compile(model, {.constants = {{0, Tensor::borrow(filter_type, memory.data())},
                                    {1, Tensor::borrow(bias.type(), &memory[filters.bytes()])}}});
  std::ranges::fill(memory, std::byte{0xff});
  const std::vector<Tensor> expected = expected_from(model, filters, bias);
  EXPECT_TRUE(agree(compiled.run({picture_for(model)}), expected));
  memory = std::vector<std::byte>();
  EXPECT_TRUE(agree(compiled.run({picture_for(model)}), expected));
}

TEST(GraphConstants, MayHaveAnyStrides) {
  const Tensor filters = varied(filter_type, 1);
  const std::vector<std::vector<int64_t>> layouts{
      {300, 60, 12, 4}, {512, 64, 12, 4}, {4, 12, 60, 300}, {451, -90, 17, 5}};
  for (const std::vector<int64_t>& strides : layouts) {
    std::vector<std::byte> memory(2048, std::byte{0xff});
    std::byte* const first = &memory[401];
    for (int64_t i = 0; i < filters.size(); ++i) {
      const int64_t offset = i / 75 * strides[0] + i / 15 % 5 * strides[1] +
                             i / 3 % 5 * strides[2] + i % 3 * strides[3];
      std::memcpy(first + offset, &filters.values<float>()[i], sizeof(float));
    }
    const Tensor gathered = copy_strided(filter_type, first, strides);
    std::ranges::fill(memory, std::byte{0xff});
    EXPECT_TRUE(std::ranges::equal(gathered.values<float>(), filters.values<float>()));
  }
}

TEST(GraphConstants, RepeatAlongAStrideOfZeroAndNeedOneForEachAxis) {
  const std::array row{1.0F, 2.0F};
  EXPECT_TRUE(agree({copy_strided({f32, {2, 2}}, row.data(), {0, 4})},
                    {tensor_of(f32, {2, 2}, {1, 2, 1, 2})}));
  EXPECT_TRUE(agree({copy_strided({f32, {2}}, row.data(), {})}, {tensor_of(f32, {2}, {1, 2})}));
  EXPECT_FAILURE(invalid, "f32[2x2] has 1 strides", copy_strided({f32, {2, 2}}, row.data(), {4}));
  EXPECT_FAILURE(invalid, "has no data", copy_strided({f32, {2}}, nullptr, {4}));
}

} // namespace
} // namespace sennit::test
