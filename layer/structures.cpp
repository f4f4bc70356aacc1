#include "structures.hpp"

#include <vulkan/vk_layer.h>

#include <cstring>

namespace sennit::layer {
namespace {

/// 0 if unknown.
size_t size_of_structure(VkStructureType structure_type) {
  switch (static_cast<int>(structure_type)) {
#define X(structure, type)                                                                         \
  case type:                                                                                       \
    return sizeof(structure);
#include "structures.inc"
    SENNIT_NEWER_STRUCTURES
#undef X
  case VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO:
    return sizeof(VkLayerDeviceCreateInfo);
  default:
    return 0;
  }
}

/// The start of every structure. It is read and written in place of the real one.
struct [[gnu::may_alias]] Link {
  VkStructureType type;
  const void* next;
};

const Link& as_link(const void* structure) {
  return *static_cast<const Link*>(structure);
}

} // namespace

const void* find_link(const void* chain, VkStructureType type) {
  while (chain != nullptr && as_link(chain).type != type) {
    chain = as_link(chain).next;
  }
  return chain;
}

void Chain::copy_all() {
  remove<VkPipelineLayoutCreateInfo>();
  const void** place = &first_;
  while (*place != nullptr) {
    if (size_of_structure(as_link(*place).type) == 0) {
      *place = as_link(*place).next;
    } else {
      place =
          &const_cast<Link&>(as_link(*Chain(*place, copies_).copy_through(as_link(*place).type)))
               .next;
    }
  }
}

void Chain::remove(VkStructureType type) {
  while (const void** const place = copy_through(type)) {
    *place = as_link(*place).next;
  }
}

const void** Chain::copy_through(VkStructureType type) {
  if (find_link(first_, type) == nullptr) {
    return nullptr;
  }
  for (const void** place = &first_;;) {
    const size_t bytes = size_of_structure(as_link(*place).type);
    if (bytes == 0) {
      *place = as_link(*place).next;
      continue;
    }
    if (std::ranges::count(copied_, *place) == 0) {
      auto* const copy = copies_.make<std::max_align_t>(bytes / sizeof(std::max_align_t) + 1);
      *place = copied_.emplace_back(std::memcpy(copy, *place, bytes));
    }
    if (as_link(*place).type == type) {
      return place;
    }
    place = &const_cast<Link&>(as_link(*place)).next;
  }
}

} // namespace sennit::layer
