// Clients that bend Vulkan's rules get their results and a warning, and null pointers an error.
#include "client.hpp"

#include <cmath>

namespace sennit::test {
namespace {

class BentRules : public Client {
protected:
  void apply(const Graph& graph, VkDescriptorSet set) {
    run([&](VkCommandBuffer commands) { dispatch(commands, graph, set); });
  }
};

INSTANTIATE_TEST_SUITE_P(Layer, BentRules, both_ways);

Floats magnitudes(Floats values) {
  std::ranges::transform(values, values.begin(), [](float x) { return std::abs(x); });
  return values;
}

TEST_P(BentRules, AGraphRunsInPlace) {
  const Graph graph = make_graph();
  const BoundTensor tensor = make_tensor();
  tensor.write(numbers());
  apply(graph, make_set(graph.layout, {tensor, make_tensor({}, tensor.memory)}));
  EXPECT_EQ(tensor.read(), mix(numbers()));
  EXPECT_PRED2(contains, take_messages(), "shares memory with output 'target'");
}

TEST_P(BentRules, ATensorHasGapsThatItsResourceDoesNotDescribe) {
  const Graph graph = make_graph();
  const BoundTensor source = make_tensor();
  const BoundTensor padded = make_tensor({.strides = {256, 64, 12, 4}});
  const BoundTensor target = make_tensor();
  source.write(numbers());
  for (int round = 0; round < 2; ++round) {
    apply(graph, make_set(graph.layout, {source, padded}));
    apply(graph, make_set(graph.layout, {padded, target}));
    EXPECT_EQ(contains(take_messages(), "has the strides 256, 64, 12, 4"), round == 0);
  }
  EXPECT_EQ(padded.read()[16], mix(numbers())[15]);
  EXPECT_EQ(target.read(), mix(mix(numbers())));
}

TEST_P(BentRules, TheOnlyEntryPointHasAnotherNameAndAnArrayIsGivenInPart) {
  const Graph graph =
      make_graph({.file = "last_of_two.spvasm", .entry_point = "any", .counts = {2, 1}});
  EXPECT_PRED2(contains, graph.log, "the module's only one, 'last', is taken");
  EXPECT_PRED2(contains, take_messages(), "no resource describes input 'pair[1]'");
  const BoundTensor source = make_tensor();
  const BoundTensor target = make_tensor();
  source.write(numbers());
  VkDescriptorSet set = make_set(graph.layout, {});
  const VkTensorViewARM views[]{source.view, target.view};
  const VkWriteDescriptorSetTensorARM list{type_of<VkWriteDescriptorSetTensorARM>, nullptr, 2,
                                           views};
  const VkWriteDescriptorSet from_second{type_of<VkWriteDescriptorSet>, &list, set, 0, 1, 2,
                                         VK_DESCRIPTOR_TYPE_TENSOR_ARM};
  vkUpdateDescriptorSets(device, 1, &from_second, 0, nullptr);
  apply(graph, set);
  EXPECT_EQ(target.read(), magnitudes(numbers()));
  EXPECT_PRED2(contains, take_messages(), "'pair[0]' (set 0, binding 0) has no tensor");

  record([&](VkCommandBuffer part) { dispatch(part, graph, make_set(graph.layout, {source})); },
         VK_ERROR_VALIDATION_FAILED);
  EXPECT_PRED2(contains, take_messages(), "'pair[1]' (set 0, binding 0): its descriptor has no");
}

TEST_P(BentRules, ResourcesHaveAnotherRank) {
  const Description flat{{60}};
  const Graph graph = make_graph({.entry_point = "magnitude", .resources = {flat, flat}});
  EXPECT_PRED2(contains, take_messages(), "is compiled for its resource, f32[60]");
  const BoundTensor source = make_tensor(flat);
  const BoundTensor target = make_tensor(flat);
  source.write(numbers());
  apply(graph, make_set(graph.layout, {source, target}));
  EXPECT_EQ(target.read(), magnitudes(numbers()));
}

TEST_P(BentRules, AnOutputIsCroppedToItsResource) {
  const Description narrow{{1, 4, 2, 3}};
  const Graph graph = make_graph({.entry_point = "magnitude", .resources = {{}, narrow}});
  EXPECT_PRED2(contains, take_messages(), "is cropped to its resource, f32[1x4x2x3]");
  const BoundTensor source = make_tensor();
  const BoundTensor target = make_tensor(narrow);
  source.write(numbers());
  apply(graph, make_set(graph.layout, {source, target}));
  Floats expected;
  for (size_t i = 0; i < 24; ++i) {
    expected.push_back(std::abs(numbers()[i / 6 * 15 + i % 6]));
  }
  EXPECT_EQ(target.read(), expected);
}

TEST_P(BentRules, NullPointersAreErrors) {
  VkDataGraphPipelinePropertyQueryResultARM query{type_of<decltype(query)>};
  EXPECT_EQ(COMMAND(vkGetDataGraphPipelinePropertiesARM)(device, nullptr, 1, &query),
            VK_ERROR_VALIDATION_FAILED);
  EXPECT_EQ(take_messages(),
            "argument 2 of vkGetDataGraphPipelinePropertiesARM is a null pointer\n");
  const VkTensorCreateInfoARM bare{type_of<VkTensorCreateInfoARM>};
  VkTensorARM tensor = VK_NULL_HANDLE;
  EXPECT_EQ(COMMAND(vkCreateTensorARM)(device, &bare, nullptr, nullptr),
            VK_ERROR_VALIDATION_FAILED);
  EXPECT_PRED2(contains, take_messages(), "argument 4 of vkCreateTensorARM");
  EXPECT_EQ(COMMAND(vkCreateTensorARM)(device, &bare, nullptr, &tensor),
            VK_ERROR_VALIDATION_FAILED);
  EXPECT_PRED2(contains, take_messages(), "a tensor needs a description");
  record([&](VkCommandBuffer part) { COMMAND(vkCmdCopyTensorARM)(part, nullptr); },
         VK_ERROR_VALIDATION_FAILED);
  EXPECT_PRED2(contains, take_messages(), "argument 2 of vkCmdCopyTensorARM");
}

} // namespace
} // namespace sennit::test
