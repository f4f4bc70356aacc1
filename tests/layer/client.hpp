// A Vulkan application that brings the layer along and switches it on itself.
#pragma once

#include "spirv/binary.hpp"
#include "structures.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <mutex>

/// For members of `Client`.
#define COMMAND(name) reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(device, #name))
#define OF_INSTANCE(name) reinterpret_cast<PFN_##name>(vkGetInstanceProcAddr(instance, #name))
#define ASSERT_VK(call) ASSERT_EQ(call, VK_SUCCESS)
#define EXPECT_VK(call) EXPECT_EQ(call, VK_SUCCESS)

namespace sennit::test {

using layer::type_of;
using Sizes = std::vector<int64_t>;
using Floats = std::vector<float>;
using Recorder = std::function<void(VkCommandBuffer)>;

struct Description {
  Sizes shape{1, 4, 5, 3};
  VkFormat format = VK_FORMAT_R32_SFLOAT;
  Sizes strides;
  bool aliases_image = false;
  /// For one that aliases an image. All others are linear.
  VkTensorTilingARM tiling = VK_TENSOR_TILING_OPTIMAL_ARM;

  /// It points into this.
  VkTensorDescriptionARM get() const;
};

struct BoundTensor {
  VkTensorARM handle = VK_NULL_HANDLE;
  VkTensorViewARM view = VK_NULL_HANDLE;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  /// All of its memory, with the gaps.
  std::span<std::byte> bytes;

  template <typename T = float>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  template <typename T = float>
  std::vector<T> read() const {
    return {as<T>().begin(), as<T>().end()};
  }
  void write(const Floats& values) const { std::ranges::copy(values, as().begin()); }
};

/// One set with a binding of tensors for each count, and 4 bytes of push constants if asked.
struct Layout {
  VkDescriptorSetLayout set = VK_NULL_HANDLE;
  VkPipelineLayout pipeline = VK_NULL_HANDLE;
};

struct Constant {
  uint32_t id;
  Description description;
  Floats values;
};

/// By default, the graph "mix" of graphs.spvasm, whose results `mix` computes.
struct GraphRequest {
  std::string file = "graphs.spvasm";
  const char* entry_point = "mix";
  std::vector<Description> resources{{}, {}};
  std::vector<Constant> constants{{0, {{3, 1, 1, 3}}, {1, 2, 0, 0, -1, 3, 2, 0, 1}},
                                  {1, {{3}}, {1, -2, 3}}};
  const VkSpecializationInfo* specialization = nullptr;
  VkPipelineCache cache = VK_NULL_HANDLE;
  VkPipelineCreateFlags2 flags = 0;
  /// In the chain, without a `VkShaderModule`.
  bool is_inline = false;
  VkDescriptorSetLayoutCreateFlags set_flags = 0;
  std::function<void(spirv::Words&)> damage;
  /// Of the tensors at each binding.
  std::vector<uint32_t> counts{1, 1};
};

struct Graph {
  VkResult result = VK_SUCCESS;
  Layout layout;
  VkPipeline pipeline = VK_NULL_HANDLE;
  VkDataGraphPipelineSessionARM session = VK_NULL_HANDLE;
  std::span<std::byte> session_memory;
  std::string log;
};

Floats mix(const Floats& pixels);
/// Small whole numbers of both signs, on which all arithmetic is exact.
Floats numbers(size_t count = 60, int seed = 0);

/// The parameter is the value of `SENNIT_LAYER_DEVICE`. The validation layer checks all that
/// Sennit's layer asks of the driver, and any message that the test does not take fails it.
class Client : public testing::TestWithParam<std::string> {
protected:
  void SetUp() override;
  void TearDown() override;
  void create_instance(uint32_t version = VK_API_VERSION_1_3);
  /// `features` may be null.
  VkResult create_device(const void* features, const std::vector<const char*>& extensions);
  /// Returns the messages so far, and forgets them.
  std::string take_messages();

  template <typename Info, typename Handle>
  Handle make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
              void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), Info info) {
    info.sType = type_of<Info>;
    Handle handle = VK_NULL_HANDLE;
    EXPECT_VK(create(device, &info, nullptr, &handle));
    return own(handle, destroy);
  }

  template <typename Handle>
  Handle own(Handle handle, void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) {
    const std::scoped_lock lock(mutex_);
    clean_up_.push_back([=, this] { destroy(device, handle, nullptr); });
    return handle;
  }

  /// Zeroed, and mapped into `bytes`.
  VkDeviceMemory allocate(const VkMemoryRequirements& needs, std::span<std::byte>& bytes);
  /// Without `memory`, it gets its own.
  BoundTensor make_tensor(const Description& description = {},
                          VkDeviceMemory memory = VK_NULL_HANDLE);
  Layout make_layout(const std::vector<uint32_t>& counts, bool has_constants = false,
                     VkDescriptorSetLayoutCreateFlags flags = 0,
                     VkDescriptorType type = VK_DESCRIPTOR_TYPE_TENSOR_ARM);
  /// Writes the tensors from binding 0 on, in one write that runs across the bindings.
  VkDescriptorSet make_set(const Layout& layout, const std::vector<BoundTensor>& tensors);
  void update_set(VkDescriptorSet set, const std::vector<BoundTensor>& tensors);
  /// `source` is GLSL without its first lines.
  VkPipeline make_shader(const Layout& layout, const std::string& source,
                         const VkSpecializationInfo* specialization = nullptr,
                         bool is_inline = false);
  Graph make_graph(const GraphRequest& request = {});
  /// Fills in `graph`, which has its layout.
  void create_pipeline(Graph& graph, const VkDataGraphPipelineCreateInfoARM& info,
                       VkPipelineCache cache = VK_NULL_HANDLE);

  /// From a pool of its own, for any number of submissions. `result` is that of its end.
  VkCommandBuffer record(const Recorder& recorder, VkResult result = VK_SUCCESS,
                         VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_PRIMARY);
  void submit_and_wait(VkCommandBuffer commands);
  void run(const Recorder& recorder) { submit_and_wait(record(recorder)); }

  /// `set` may be null. A barrier on everything follows, as after `compute`.
  void dispatch(VkCommandBuffer commands, const Graph& graph, VkDescriptorSet set);
  void bind_shader(VkCommandBuffer commands, VkPipeline shader, const Layout& layout,
                   VkDescriptorSet set);
  void compute(VkCommandBuffer commands, uint32_t groups);
  void barrier(VkCommandBuffer commands);
  void copy_tensor(VkCommandBuffer commands, const BoundTensor& from, const BoundTensor& to);

  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;

private:
  std::string read_log(VkPipeline pipeline);
  void add_session(Graph& graph);

  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  std::mutex mutex_;
  std::string messages_;
  std::vector<std::function<void()>> clean_up_;
};

/// For tests that create the instance or the device themselves.
class BareClient : public Client {
  void SetUp() override {}
};

inline const auto both_ways = testing::Values("cpu", "vulkan");

/// For `EXPECT_PRED2`.
inline bool contains(const std::string& whole, const std::string& part) {
  return whole.find(part) != std::string::npos;
}

} // namespace sennit::test
