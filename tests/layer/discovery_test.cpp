// What the layer offers, to whom, and how clients find its commands.
#include "client.hpp"

#include <cstdlib>
#include <filesystem>
#include <set>

namespace sennit::test {
namespace {

class Discovery : public BareClient {
protected:
  bool offers(std::string_view name) {
    uint32_t count = 1000;
    std::vector<VkExtensionProperties> all(count);
    EXPECT_VK(vkEnumerateDeviceExtensionProperties(physical, nullptr, &count, all.data()));
    return std::ranges::any_of(all, [&](const auto& it) { return it.extensionName == name; });
  }

  VkFormatFeatureFlags2 features_of(VkFormat format) {
    VkTensorFormatPropertiesARM tensors{type_of<VkTensorFormatPropertiesARM>};
    VkFormatProperties2 properties{type_of<VkFormatProperties2>, &tensors};
    vkGetPhysicalDeviceFormatProperties2(physical, format, &properties);
    return tensors.linearTilingTensorFeatures;
  }
};

INSTANTIATE_TEST_SUITE_P(Layer, Discovery, both_ways);

std::set<std::string> names_of(const VkDataGraphTOSANameQualityARM* list, uint32_t count) {
  std::set<std::string> names;
  for (const VkDataGraphTOSANameQualityARM& item : std::span(list, count)) {
    names.insert(item.name);
  }
  return names;
}

TEST_P(Discovery, TosaHasItsProfilesUnderTheirRealNames) {
  create_instance();
  ASSERT_TRUE(offers(VK_ARM_DATA_GRAPH_INSTRUCTION_SET_TOSA_EXTENSION_NAME));
  uint32_t count = 1;
  VkQueueFamilyDataGraphPropertiesARM operation{type_of<VkQueueFamilyDataGraphPropertiesARM>};
  ASSERT_EQ(OF_INSTANCE(vkGetPhysicalDeviceQueueFamilyDataGraphPropertiesARM)(physical, 0, &count,
                                                                              &operation),
            VK_INCOMPLETE);
  EXPECT_STREQ(operation.operation.name, "TOSA.001000.1");
  VkQueueFamilyDataGraphTOSAPropertiesARM tosa{
      VK_STRUCTURE_TYPE_QUEUE_FAMILY_DATA_GRAPH_TOSA_PROPERTIES_ARM};
  ASSERT_VK(OF_INSTANCE(vkGetPhysicalDeviceQueueFamilyDataGraphEngineOperationPropertiesARM)(
      physical, 0, &operation, reinterpret_cast<VkBaseOutStructure*>(&tosa)));
  EXPECT_EQ(names_of(tosa.pProfiles, tosa.profileCount),
            (std::set<std::string>{"PRO-FP", "PRO-INT"}));
  EXPECT_TRUE(names_of(tosa.pExtensions, tosa.extensionCount).contains("EXT-INT16"));
}

TEST_P(Discovery, FormatsTellWhatTheyAreGoodFor) {
  create_instance();
  constexpr auto in_graphs = VK_FORMAT_FEATURE_2_TENSOR_DATA_GRAPH_BIT_ARM;
  EXPECT_EQ(features_of(VK_FORMAT_R8_BOOL_ARM) & in_graphs, in_graphs);
  EXPECT_EQ(features_of(VK_FORMAT_R64_SFLOAT) & in_graphs, 0U);
  EXPECT_EQ(features_of(VK_FORMAT_R8G8_UINT), 0U);
}

TEST_P(Discovery, AClientAsksTheInstanceEarlyAndSwitchesOnNextToNothing) {
  create_instance();
  const auto create_tensor = OF_INSTANCE(vkCreateTensorARM);
  const auto destroy_tensor = OF_INSTANCE(vkDestroyTensorARM);
  ASSERT_NE(create_tensor, nullptr);
  // In read-only memory, so the layer cannot unlink its own structures in place.
  static constexpr VkPhysicalDeviceTensorFeaturesARM tensors{
      .sType = type_of<VkPhysicalDeviceTensorFeaturesARM>, .tensors = VK_TRUE};
  static const VkPhysicalDevice8BitStorageFeatures bytes{
      type_of<VkPhysicalDevice8BitStorageFeatures>,
      const_cast<VkPhysicalDeviceTensorFeaturesARM*>(&tensors)};
  ASSERT_VK(
      create_device(&bytes, {VK_ARM_TENSORS_EXTENSION_NAME, VK_ARM_DATA_GRAPH_EXTENSION_NAME}));
  const Description small;
  const VkTensorDescriptionARM described = small.get();
  EXPECT_NE(make(create_tensor, destroy_tensor, {.pDescription = &described}), VK_NULL_HANDLE);

  const Graph graph = make_graph();
  const BoundTensor source = make_tensor();
  const BoundTensor target = make_tensor();
  const Layout layout = make_layout({1});
  VkPipeline shader = make_shader(layout, R"(
    layout(binding = 0) uniform tensorARM<float, 4> t;
    void main() { tensorWriteARM(t, uint[](0, 0, 0, 1), 4.0); })");
  run([&](VkCommandBuffer commands) {
    bind_shader(commands, shader, layout, make_set(layout, {source}));
    compute(commands, 1);
    dispatch(commands, graph, make_set(graph.layout, {source, target}));
  });
  Floats input(60);
  input[1] = 4;
  EXPECT_EQ(target.read(), mix(input));
}

TEST(Manual, BundlesTheLayer) {
  const auto bundle = std::filesystem::path(SENNIT_LAYER_FOLDER) / "../../..";
  const char* const others = std::getenv("VK_ADD_LAYER_PATH");
  const std::string former_path = others != nullptr ? others : "";
  const VkApplicationInfo application{.sType = type_of<VkApplicationInfo>,
                                      .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo instance_info{.sType = type_of<VkInstanceCreateInfo>,
                                     .pApplicationInfo = &application};
#include "manual/bundled_layer.inc"
  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = vkCreateInstance(&instance_info, nullptr, &instance);
  setenv("VK_ADD_LAYER_PATH", former_path.c_str(), 1);
  ASSERT_VK(result);
  EXPECT_NE(OF_INSTANCE(vkCreateDataGraphPipelinesARM), nullptr);
  vkDestroyInstance(instance, nullptr);
}

TEST_P(Discovery, ADeviceWithoutTheExtensionsIsLeftAlone) {
  create_instance();
  ASSERT_VK(create_device(nullptr, {}));
  EXPECT_EQ(COMMAND(vkCreateTensorARM), nullptr);
  run([](VkCommandBuffer) {});
}

TEST_P(Discovery, AnOlderInstanceIsServedWithAWarning) {
  create_instance(VK_API_VERSION_1_1);
  ASSERT_TRUE(offers(VK_ARM_TENSORS_EXTENSION_NAME));
  ASSERT_VK(
      create_device(nullptr, {VK_ARM_TENSORS_EXTENSION_NAME, VK_ARM_DATA_GRAPH_EXTENSION_NAME}));
  EXPECT_PRED2(contains, take_messages(), "need Vulkan 1.3");
  // Nor has it asked for the feature that allows these late descriptors.
  const Graph graph =
      make_graph({.set_flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT});
  VkDescriptorSet set = make_set(graph.layout, {});
  VkCommandBuffer commands = record([&](VkCommandBuffer part) { dispatch(part, graph, set); });
  const BoundTensor source = make_tensor();
  const BoundTensor target = make_tensor();
  source.write(numbers());
  update_set(set, {source, target});
  submit_and_wait(commands);
  EXPECT_EQ(target.read(), mix(numbers()));
}

TEST_P(Discovery, TheLayerIsListedAmongTheTools) {
  create_instance();
  uint32_t count = 8;
  std::vector<VkPhysicalDeviceToolProperties> tools(count,
                                                    {type_of<VkPhysicalDeviceToolProperties>});
  ASSERT_VK(vkGetPhysicalDeviceToolProperties(physical, &count, tools.data()));
  ASSERT_EQ(count, 2U);
  EXPECT_STREQ(tools[0].layer, "VK_LAYER_SENNIT_data_graph");
  EXPECT_STREQ(tools[1].layer, "VK_LAYER_KHRONOS_validation");
}

} // namespace
} // namespace sennit::test
