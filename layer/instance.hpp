// An instance and its physical devices, as the layer sees them.
#pragma once

#include "hook.hpp"
#include "structures.hpp"
#include "table.hpp"

#include <array>
#include <optional>

namespace sennit::layer {

inline constexpr const char* layer_name = "VK_LAYER_SENNIT_data_graph";
inline constexpr std::array<VkExtensionProperties, 4> layer_extensions{{
    {VK_ARM_TENSORS_EXTENSION_NAME, 2},
    {VK_ARM_DATA_GRAPH_EXTENSION_NAME, 1},
    {VK_ARM_DATA_GRAPH_INSTRUCTION_SET_TOSA_EXTENSION_NAME, 1},
    {VK_ARM_DATA_GRAPH_OPTICAL_FLOW_EXTENSION_NAME, 1},
}};

bool is_layer_extension(std::string_view name);

/// How graphs are executed.
enum class Way {
  cpu,     ///< Sennit's CPU code runs between the parts of a command buffer.
  shaders, ///< Sennit's shaders are recorded into the command buffer.
};

/// The next layer's. Those that it lacks are null.
struct InstanceCommands {
#define X(name) PFN_##name name = nullptr;
#include "instance_commands.inc"
#undef X
};

struct PhysicalDevice;

struct Instance {
  using Handle = VkInstance;
  static Instance& of(const void* dispatchable);
  VkResult fail() const noexcept { return report_exception(this); }

  /// To the application's debug messengers, or if none wants it, to standard error.
  void report(VkDebugUtilsMessageSeverityFlagBitsEXT severity, const std::string& message) const;
  void warn(const std::string& message) const {
    report(VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT, message);
  }

  VkInstance handle = VK_NULL_HANDLE;
  InstanceCommands vk;
  /// Finds the commands of physical devices that the loader does not know. It may be null.
  PFN_vkGetInstanceProcAddr get_physical_device_proc_addr = nullptr;
  /// What the application asked for. The layers below are asked for Vulkan 1.3 at least.
  uint32_t api_version = VK_API_VERSION_1_0;
  /// The layers that it named.
  std::vector<std::string> layers;
  mutable std::mutex messengers_mutex;
  std::unordered_map<VkDebugUtilsMessengerEXT, VkDebugUtilsMessengerCreateInfoEXT> messengers;
  /// What `SENNIT_LAYER_DEVICE` says.
  std::optional<Way> chosen_way;
  Table<VkPhysicalDevice, PhysicalDevice> physical_devices{"physical device"};
};

struct PhysicalDevice {
  using Handle = VkPhysicalDevice;
  static PhysicalDevice& of(VkPhysicalDevice handle);
  VkResult fail() const noexcept { return instance.fail(); }

  PhysicalDevice(const Instance& owner, VkPhysicalDevice device);

  /// The driver's own version of a command that is newer than the headers.
  PFN_vkVoidFunction find_native(const char* extension, const char* command) const;
  bool has_extension(std::string_view name) const;
  bool can_shaders_access(ElementType element) const;
  bool can_graphs_access(ElementType element) const;
  /// A mask of the memory types that have all these properties.
  uint32_t memory_types_with(VkMemoryPropertyFlags flags) const;
  /// One of the `allowed` memory types, and one that is device-local if there is any.
  uint32_t choose_memory_type(uint32_t allowed) const;

  const Instance& instance;
  const InstanceCommands& vk;
  VkPhysicalDevice handle;
  std::vector<VkExtensionProperties> driver_extensions;
  VkPhysicalDeviceProperties properties{};
  /// False if the device has tensors of its own, or is older than Vulkan 1.3.
  /// The layer then changes nothing, and the members below are not filled in.
  bool is_served = false;

  Way way = Way::shaders;
  VkPhysicalDeviceMemoryProperties memory{};
  std::vector<VkQueueFamilyProperties> families;
  VkPhysicalDeviceFeatures features{};
  VkPhysicalDeviceVulkan11Features features_11{type_of<VkPhysicalDeviceVulkan11Features>};
  VkPhysicalDeviceVulkan12Features features_12{type_of<VkPhysicalDeviceVulkan12Features>};
  VkPhysicalDeviceVulkan13Features features_13{type_of<VkPhysicalDeviceVulkan13Features>};
};

} // namespace sennit::layer
