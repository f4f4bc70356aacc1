// Turns the layer's functions into Vulkan commands that let no exception out.
//
// A hook is written as `VkResult create_tensor(Device&, ...)`, with the layer's object in place of
// the dispatchable handle. That object's type has a `Handle`, `of(handle)` and `fail()`.
#pragma once

#include "base/error.hpp"

#include <vulkan/vulkan_core.h>

#include <exception>
#include <string_view>
#include <type_traits>
#include <vector>

namespace sennit::layer {

struct Instance;

/// A failure of the next layer or the driver, which is passed on as it is.
struct DriverError : std::exception {
  explicit DriverError(VkResult code) : result(code) {}
  const char* what() const noexcept override { return "a call to the driver failed"; }

  VkResult result;
};

inline void check(VkResult result) {
  if (result < VK_SUCCESS) {
    throw DriverError(result);
  }
}

/// Tells the application of the exception that is being handled, and returns its error code.
/// `instance` may be null.
VkResult report_exception(const Instance* instance) noexcept;

/// The layer provides these. All its other hooks need the command below them.
constexpr bool is_extension_command(std::string_view name) {
  return name.ends_with("ARM");
}

/// Refuses null pointers among the arguments of an extension's command, which it must see in order.
class PointerChecker {
public:
  explicit PointerChecker(std::string_view command) : command_(command) {}

  template <typename Argument>
  void operator()(Argument argument) {
    using Item = std::remove_cv_t<std::remove_pointer_t<Argument>>;
    ++position_;
    // A handle points to a type that has no size.
    if constexpr (std::is_pointer_v<Argument> && requires { sizeof(Item); }) {
      const bool is_optional = follows_count_ || std::is_same_v<Item, VkAllocationCallbacks> ||
                               std::is_same_v<Item, VkDataGraphPipelineDispatchInfoARM>;
      require(is_optional || argument != nullptr, "argument ", position_, " of ", command_,
              " is a null pointer");
    }
    follows_count_ = std::is_same_v<Argument, uint32_t*>;
  }

private:
  std::string_view command_;
  /// The first argument is the dispatchable handle.
  int position_ = 1;
  /// Without its array, a query gives only the count.
  bool follows_count_ = false;
};

/// `name` returns the command's.
template <auto name, auto function>
struct Guarded;

template <auto name, typename Result, typename Object, typename... Parameters,
          Result (*function)(Object&, Parameters...)>
struct Guarded<name, function> {
  static Result call(Object::Handle handle, Parameters... arguments) noexcept {
    Object* object = nullptr;
    try {
      object = &Object::of(handle);
      if constexpr (is_extension_command(name())) {
        PointerChecker check_pointer(name());
        (check_pointer(arguments), ...);
      }
      return function(*object, arguments...);
    } catch (...) {
      const VkResult failure = object != nullptr ? object->fail() : report_exception(nullptr);
      if constexpr (std::is_same_v<Result, VkResult>) {
        return failure;
      }
    }
    return Result();
  }
};

struct Hook {
  /// The type of `function` is checked against `Command`.
  template <typename Command>
  static Hook of(std::string_view name, Command function) {
    return {name, reinterpret_cast<PFN_vkVoidFunction>(function)};
  }

  std::string_view name;
  PFN_vkVoidFunction function;
};

#define SENNIT_HOOK(command, ...)                                                                  \
  Hook::of<PFN_##command>(#command, Guarded<[] { return #command; }, __VA_ARGS__>::call)

using Hooks = std::vector<Hook>;

// A hook also serves its command's KHR and EXT aliases.
Hooks instance_hooks();
Hooks messenger_hooks();
Hooks physical_device_hooks();
Hooks operation_hooks();
Hooks device_hooks();
Hooks barrier_hooks();
Hooks binding_hooks();
Hooks command_buffer_hooks();
Hooks descriptor_hooks();
Hooks dispatch_hooks();
Hooks graph_pipeline_hooks();
Hooks image_hooks();
Hooks image_view_hooks();
Hooks memory_hooks();
Hooks object_data_hooks();
Hooks pipeline_cache_hooks();
Hooks queue_hooks();
Hooks session_hooks();
Hooks shader_hooks();
Hooks tensor_hooks();
/// For every `vkCmd` command, where no other hook takes it.
Hooks forwarding_hooks();

} // namespace sennit::layer
