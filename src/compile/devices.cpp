// The devices' ids, and the back end that serves each.
#include "compile/devices.hpp"
#include "backend/cpu/backend.hpp"
#include "backend/cpu/jit/host.hpp"
#include "backend/cpu/target.hpp"
#include "backend/vulkan/backend.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "base/thread_count.hpp"
#include "compile/kernel_cache.hpp"
#include "compile/switches.hpp"
#include "runtime/vulkan/features.hpp"
#include "runtime/vulkan/instance.hpp"

#include <charconv>

namespace sennit {
namespace {

constexpr std::string_view numbered = "vulkan:";

std::vector<vulkan::ListedDevice> vulkan_devices() {
  try {
    return vulkan::Instance(vulkan::open_loader()).usable_devices();
  } catch (const Error&) {
    // A machine without Vulkan is no error, until one of its devices is asked for.
    return {};
  }
}

/// Absent for "vulkan", which leaves the choice to Sennit.
std::optional<size_t> parse_vulkan_index(const std::string& id) {
  if (id == "vulkan") {
    return std::nullopt;
  }
  if (id.starts_with(numbered)) {
    size_t index = 0;
    const char* const end = id.data() + id.size();
    const auto [rest, failure] = std::from_chars(id.data() + numbered.size(), end, index);
    if (failure == std::errc{} && rest == end) {
      return index;
    }
  }
  fail_invalid("unknown device '", id, "': expected cpu, vulkan or vulkan:N");
}

} // namespace

std::vector<DeviceInfo> devices() {
  const CompilerSection section;
  std::vector<DeviceInfo> found{
      {"cpu", cpu::host_name(), cpu::find_target("host").features, choose_thread_count(0)}};
  for (const auto& [index, hardware] : vulkan_devices()) {
    found.push_back(
        {text(numbered, index), hardware.target.name, vulkan::feature_names(hardware.target)});
  }
  return found;
}

std::unique_ptr<backend::Backend> pipeline::make_vulkan_backend(const CompileOptions& options,
                                                                const vulkan::SharedDevice& device,
                                                                VkPipelineCache cache) {
  return vulkan::make_backend(options, Switches(options.disabled), device, cache,
                              open_kernel_cache(options.cache));
}

std::unique_ptr<backend::Backend> pipeline::make_backend(const CompileOptions& options) {
  const CompilerSection section;
  if (options.device == "cpu") {
    require(!options.tune, "tuning is for Vulkan devices, and the device is 'cpu'");
    return std::make_unique<cpu::Backend>(cpu::settings_for(options, Switches(options.disabled)),
                                          open_kernel_cache(options.cache));
  }
  return make_vulkan_backend(options, vulkan::open_device(parse_vulkan_index(options.device)));
}

} // namespace sennit
