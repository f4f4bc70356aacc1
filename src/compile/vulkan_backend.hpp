// Vulkan's compiler and executor, as a back end of the pipeline.
#pragma once

#include "backend/backend.hpp"
#include "runtime/vulkan/program.hpp"

namespace sennit::api {

class VulkanExecutable final : public Executable {
public:
  VulkanExecutable(vulkan::Program program, size_t steps)
      : program_(std::make_shared<const vulkan::Program>(std::move(program))), steps_(steps) {}

  const vulkan::Program& program() const { return *program_; }
  std::unique_ptr<Runner> make_runner(std::byte* arena) const override;

private:
  /// A run that was stopped may need it for longer than the executable lives.
  std::shared_ptr<const vulkan::Program> program_;
  size_t steps_;
};

/// Without `cache`, it uses the disk cache.
std::unique_ptr<Backend> make_vulkan_backend(const CompileOptions& options,
                                             const vulkan::SharedDevice& device,
                                             VkPipelineCache cache = VK_NULL_HANDLE);

} // namespace sennit::api
