#include "pipeline_cache.hpp"

#include "base/digest.hpp"
#include "device.hpp"

#include <cstring>

namespace sennit::layer {
namespace {

constexpr size_t checksum_bytes = 32;

std::string length_of(std::string_view field) {
  const uint64_t length = field.size();
  return {reinterpret_cast<const char*>(&length), sizeof length};
}

/// Cuts the last field off `data`, where each is followed by its length.
std::optional<std::string_view> take_last(std::string_view& data) {
  uint64_t length = 0;
  if (data.size() < sizeof length) {
    return std::nullopt;
  }
  const size_t end = data.size() - sizeof length;
  std::memcpy(&length, data.data() + end, sizeof length);
  if (length > end) {
    return std::nullopt;
  }
  const std::string_view field = data.substr(end - length, length);
  data = data.substr(0, end - length);
  return field;
}

VkResult create_cache(Device& device, const VkPipelineCacheCreateInfo* requested,
                      const VkAllocationCallbacks* allocator, VkPipelineCache* handle) {
  VkPipelineCacheCreateInfo info = *requested;
  const auto cache = std::make_shared<PipelineCache>();
  info.initialDataSize =
      cache->read_tail({static_cast<const char*>(info.pInitialData), info.initialDataSize}).size();
  // Sennit creates the pipelines of one graph on several threads.
  info.flags &= ~VK_PIPELINE_CACHE_CREATE_EXTERNALLY_SYNCHRONIZED_BIT;
  check(device.vk.vkCreatePipelineCache(device.handle, &info, allocator, handle));
  device.caches.add(*handle, cache);
  return VK_SUCCESS;
}

void destroy_cache(Device& device, VkPipelineCache cache, const VkAllocationCallbacks* allocator) {
  device.caches.remove(cache);
  device.vk.vkDestroyPipelineCache(device.handle, cache, allocator);
}

VkResult get_data(Device& device, VkPipelineCache cache, size_t* bytes, void* data) {
  const std::string tail = device.caches.at(cache)->write_tail();
  const size_t room = data != nullptr ? *bytes : SIZE_MAX;
  // Some drivers leave the size as it is when they are given more room than they need.
  check(device.vk.vkGetPipelineCacheData(device.handle, cache, bytes, nullptr));
  *bytes = std::min(*bytes, room);
  const VkResult result = device.vk.vkGetPipelineCacheData(device.handle, cache, bytes, data);
  if (result != VK_SUCCESS) {
    return result;
  }
  if (tail.size() > room - *bytes) {
    return VK_INCOMPLETE;
  }
  if (data != nullptr) {
    std::ranges::copy(tail, static_cast<char*>(data) + *bytes);
  }
  *bytes += tail.size();
  return VK_SUCCESS;
}

VkResult merge(Device& device, VkPipelineCache target, uint32_t count,
               const VkPipelineCache* sources) {
  for (VkPipelineCache source : std::span(sources, count)) {
    device.caches.at(target)->read_tail(device.caches.at(source)->write_tail());
  }
  return device.vk.vkMergePipelineCaches(device.handle, target, count, sources);
}

} // namespace

std::optional<std::string> PipelineCache::load(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  return found != entries_.end() ? std::optional(found->second) : std::nullopt;
}

void PipelineCache::save(const std::string& key, const std::string& code) {
  const std::scoped_lock lock(mutex_);
  entries_[key] = code;
}

std::string_view PipelineCache::read_tail(std::string_view data) {
  std::string_view rest = data.substr(0, data.size() - std::min(data.size(), checksum_bytes));
  std::optional<std::string_view> entries = take_last(rest);
  if (!entries || !data.ends_with(Digest::of(*entries).hex())) {
    return data;
  }
  while (const std::optional<std::string_view> value = take_last(*entries)) {
    save(std::string(take_last(*entries).value_or("")), std::string(*value));
  }
  return rest;
}

std::string PipelineCache::write_tail() {
  const std::scoped_lock lock(mutex_);
  std::string entries;
  for (const auto& [key, value] : entries_) {
    entries += key + length_of(key) + value + length_of(value);
  }
  return entries.empty() ? entries : entries + length_of(entries) + Digest::of(entries).hex();
}

Hooks pipeline_cache_hooks() {
  return {SENNIT_HOOK(vkCreatePipelineCache, create_cache),
          SENNIT_HOOK(vkDestroyPipelineCache, destroy_cache),
          SENNIT_HOOK(vkGetPipelineCacheData, get_data), SENNIT_HOOK(vkMergePipelineCaches, merge)};
}

} // namespace sennit::layer
