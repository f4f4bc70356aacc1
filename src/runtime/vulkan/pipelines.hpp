// Turns shaders into pipelines, each once for all plans of a model.
#pragma once

#include "base/object_store.hpp"
#include "runtime/vulkan/device.hpp"
#include "runtime/vulkan/dispatches.hpp"
#include "runtime/vulkan/for_each.hpp"

#include <map>
#include <sennit/sennit.hpp>

namespace sennit::vulkan {

struct Pipeline {
  Owned<VkDescriptorSetLayout> set_layout;
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> handle;
  /// As in its shader.
  size_t buffers = 0;
  size_t push_words = 0;
};

/// Where the driver's machine code is kept for later: in the application's cache if there is one,
/// or else in the store, if there is one.
struct PipelineCaches {
  VkPipelineCache application = VK_NULL_HANDLE;
  std::shared_ptr<ObjectStore> store;
};

/// For one thread at a time.
class Pipelines {
public:
  Pipelines(SharedDevice device, PipelineCaches caches, ForEach for_each)
      : device_(std::move(device)), caches_(std::move(caches)), for_each_(std::move(for_each)) {}

  /// One for each shader.
  std::vector<std::shared_ptr<const Pipeline>> load(const std::vector<ComputeShader>& shaders,
                                                    CompileStatistics& statistics);

private:
  using Shaders = std::map<Digest, const ComputeShader*>;

  void create(const Shaders& shaders, VkPipelineCache cache);
  /// Tells whether the store had them.
  bool create_through_store(const Shaders& shaders);

  SharedDevice device_;
  PipelineCaches caches_;
  ForEach for_each_;
  std::map<Digest, std::shared_ptr<const Pipeline>> known_;
};

} // namespace sennit::vulkan
