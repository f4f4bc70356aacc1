#include "runtime/vulkan/features.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

template <typename Structure>
const Structure& as(const VkBaseInStructure* link) {
  return *reinterpret_cast<const Structure*>(link);
}

/// Copies all but the link to the next structure.
template <typename Structure>
void take(Structure& own, const VkBaseInStructure* link) {
  void* const next = own.pNext;
  own = as<Structure>(link);
  own.pNext = next;
}

bool has_extension(const PhysicalDeviceFunctions& vk, VkPhysicalDevice device,
                   std::string_view name) {
  constexpr std::string_view action = "list the Vulkan device's extensions";
  uint32_t count = 0;
  check(vk.vkEnumerateDeviceExtensionProperties(device, nullptr, &count, nullptr), action);
  std::vector<VkExtensionProperties> all(count);
  check(vk.vkEnumerateDeviceExtensionProperties(device, nullptr, &count, all.data()), action);
  return std::ranges::any_of(all, [&](const auto& each) { return each.extensionName == name; });
}

} // namespace

template <typename Self, typename Target, typename Action>
void Features::pair_up(Self& self, Target& target, Action action) {
  action(self.core_.features.shaderInt16, target.has_i16);
  action(self.core_.features.shaderInt64, target.has_i64);
  action(self.core_.features.shaderFloat64, target.has_f64);
  action(self.v11_.storageBuffer16BitAccess, target.has_16_bit_storage);
  action(self.v12_.storageBuffer8BitAccess, target.has_8_bit_storage);
  action(self.v12_.shaderInt8, target.has_i8);
  action(self.v12_.shaderFloat16, target.has_f16);
  action(self.v13_.shaderIntegerDotProduct, target.has_integer_dot);
  action(self.matrices_.cooperativeMatrix, target.has_cooperative_matrix);
  action(self.v12_.vulkanMemoryModel, target.has_memory_model);
  action(self.v13_.subgroupSizeControl, target.has_subgroup_size_control);
}

Features::Features(const PhysicalDeviceFunctions& vk, VkPhysicalDevice device) {
  v13_.pNext =
      has_extension(vk, device, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME) ? &matrices_ : nullptr;
  vk.vkGetPhysicalDeviceFeatures2(device, &core_);
  v12_.vulkanMemoryModel &= v12_.vulkanMemoryModelDeviceScope;
}

Features::Features(const VkDeviceCreateInfo& info) {
  if (info.pEnabledFeatures != nullptr) {
    core_.features = *info.pEnabledFeatures;
  }
  // Vulkan forbids naming a feature both in a version's structure and in its own.
  for (const auto* link = static_cast<const VkBaseInStructure*>(info.pNext); link != nullptr;
       link = link->pNext) {
    switch (link->sType) {
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2:
      take(core_, link);
      break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES:
      take(v11_, link);
      break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES:
      take(v12_, link);
      break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES:
      take(v13_, link);
      break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES:
      v11_.storageBuffer16BitAccess =
          as<VkPhysicalDevice16BitStorageFeatures>(link).storageBuffer16BitAccess;
      break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES:
      v12_.storageBuffer8BitAccess =
          as<VkPhysicalDevice8BitStorageFeatures>(link).storageBuffer8BitAccess;
      break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES:
      v12_.shaderInt8 = as<VkPhysicalDeviceShaderFloat16Int8Features>(link).shaderInt8;
      v12_.shaderFloat16 = as<VkPhysicalDeviceShaderFloat16Int8Features>(link).shaderFloat16;
      break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES:
      v13_.shaderIntegerDotProduct =
          as<VkPhysicalDeviceShaderIntegerDotProductFeatures>(link).shaderIntegerDotProduct;
      break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR:
      take(matrices_, link);
      break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES:
      v12_.vulkanMemoryModel =
          as<VkPhysicalDeviceVulkanMemoryModelFeatures>(link).vulkanMemoryModel;
      break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES:
      v13_.subgroupSizeControl =
          as<VkPhysicalDeviceSubgroupSizeControlFeatures>(link).subgroupSizeControl;
      break;
    default:
      break;
    }
  }
}

Features::Features(const Target& target) {
  pair_up(*this, target, [](VkBool32& bit, bool flag) { bit = flag ? VK_TRUE : VK_FALSE; });
  v13_.pNext = target.has_cooperative_matrix ? &matrices_ : nullptr;
  // With the memory model on, the atomics and fences of users' shaders need this to span the
  // device.
  v12_.vulkanMemoryModelDeviceScope = v12_.vulkanMemoryModel;
}

std::vector<const char*> Features::extensions() const {
  if (matrices_.cooperativeMatrix == VK_FALSE) {
    return {};
  }
  return {VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME};
}

void Features::copy_to(Target& target) const {
  pair_up(*this, target, [](VkBool32 bit, bool& flag) { flag = bit == VK_TRUE; });
}

std::vector<std::string> feature_names(const Target& target) {
  const std::initializer_list<std::pair<const char*, bool>> features{
      {"f16", target.has_f16},
      {"f64", target.has_f64},
      {"i8", target.has_i8},
      {"i16", target.has_i16},
      {"i64", target.has_i64},
      {"storage8", target.has_8_bit_storage},
      {"storage16", target.has_16_bit_storage},
      {"dotprod", target.has_integer_dot},
      {"matrix-f16", target.can_use_matrices() && target.f16_matrices},
      {"matrix-i8", target.can_use_matrices() && target.i8_matrices},
      {"subgroups", target.has_subgroup_arithmetic},
  };
  std::vector<std::string> names;
  for (const auto& [name, is_present] : features) {
    if (is_present) {
      names.emplace_back(name);
    }
  }
  return names;
}

} // namespace sennit::vulkan
