// Whatever Vulkan fails to do becomes a resource error that says so, and nothing leaks.
#include "base/failure.hpp"
#include "base/stop.hpp"
#include "runtime/vulkan/instance.hpp"
#include "vulkan/diamond.hpp"

namespace sennit::test {
namespace {

using vulkan::Executor;
using vulkan::Instance;

/// The commands that `tampering_loader` replaces, by name. Null hides one.
std::map<std::string, PFN_vkVoidFunction> replacements;

PFN_vkVoidFunction tampering_loader(VkInstance instance, const char* name) {
  const auto found = replacements.find(name);
  return found != replacements.end() ? found->second : validating_loader()(instance, name);
}

template <VkResult result, typename... Arguments>
VkResult give(Arguments...) {
  return result;
}

#define REPLACE(name, ...)                                                                         \
  replacements = {                                                                                 \
      {#name, reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_##name>(__VA_ARGS__))}}

vulkan::SharedDevice open_device() {
  const Instance instance(tampering_loader);
  return instance.open(instance.best_device(),
                       [](vulkan::Hardware& hardware) { hardware.shares_memory = false; });
}

class Faults : public testing::Test {
protected:
  void TearDown() override { replacements.clear(); }

  static std::shared_ptr<vulkan::Device> open_for_tampering() {
    return std::const_pointer_cast<vulkan::Device>(open_device());
  }
};

TEST_F(Faults, NoLoader) {
  EXPECT_FAILURE(resource, "cannot open the Vulkan loader: libabsent.so",
                 vulkan::open_loader("libabsent.so"));
  EXPECT_FAILURE(resource, "vkGetInstanceProcAddr", vulkan::open_loader("libm.so.6"));
}

TEST_F(Faults, NoDriver) {
  REPLACE(vkCreateInstance, give<VK_ERROR_INCOMPATIBLE_DRIVER>);
  EXPECT_FAILURE(resource, "no Vulkan driver is installed", open_device());
}

TEST_F(Faults, NoDevice) {
  EXPECT_FAILURE(resource, "there is no device 'vulkan:99'", Instance(tampering_loader).open(99));
  REPLACE(vkEnumeratePhysicalDevices, [](VkInstance, uint32_t* count, VkPhysicalDevice*) {
    *count = 0;
    return VK_SUCCESS;
  });
  EXPECT_FAILURE(resource, "this machine has no Vulkan device", open_device());
}

TEST_F(Faults, AnOldDevice) {
  REPLACE(vkGetPhysicalDeviceProperties, [](VkPhysicalDevice, VkPhysicalDeviceProperties* given) {
    *given = {.apiVersion = VK_API_VERSION_1_1, .deviceName = "Relic"};
  });
  EXPECT_TRUE(Instance(tampering_loader).usable_devices().empty());
  EXPECT_FAILURE(resource, "'Relic' has Vulkan 1.1, but Sennit needs 1.3", open_device());
}

TEST_F(Faults, AMissingCommand) {
  REPLACE(vkGetPhysicalDeviceFeatures2, nullptr);
  EXPECT_FAILURE(resource, "has no vkGetPhysicalDeviceFeatures2", open_device());
}

TEST_F(Faults, ADeviceThatDoesNotOpen) {
  REPLACE(vkCreateDevice, give<VK_ERROR_FEATURE_NOT_PRESENT>);
  EXPECT_FAILURE(resource, "lacks a feature", open_device());
}

TEST_F(Faults, NoTimestamps) {
  const auto device = open_for_tampering();
  device->queue->timestamp_bits = 0;
  const vulkan::Program program = Diamond::load(device);
  Executor executor(program);
  EXPECT_FAILURE(resource, "has no timestamps", executor.profile({}, {}));
  EXPECT_TRUE(Diamond::runs_right(executor));
}

TEST_F(Faults, ALostDeviceThatReportsSuccessWritesNoOutput) {
  const auto device = open_for_tampering();
  const vulkan::Program program = Diamond::load(device);
  Executor executor(program);
  EXPECT_TRUE(Diamond::runs_right(executor));

  const vulkan::DeviceFunctions healthy = device->vk;
  device->vk.vkQueueSubmit = give<VK_SUCCESS>;
  device->vk.vkWaitForFences = give<VK_SUCCESS>;
  const Tensors outputs{Diamond::values(3)};
  EXPECT_FAILURE(resource, "device was lost", executor.run(Tensors{Diamond::values(4)}, outputs));
  EXPECT_TRUE(agree(outputs, {Diamond::values(3)}));
  device->vk = healthy;
  EXPECT_FAILURE(resource, "has failed before", executor.run({}, outputs));
}

TEST_F(Faults, ARunThatHangsIsLeftAndTheNextWaitsForIt) {
  const auto device = open_for_tampering();
  const vulkan::Program program = Diamond::load(device);
  Executor executor(program);
  static Cancellation cancellation;
  const vulkan::DeviceFunctions healthy = device->vk;
  device->vk.vkWaitForFences = [](VkDevice, uint32_t, const VkFence*, VkBool32, uint64_t) {
    cancellation.cancel();
    return VK_TIMEOUT;
  };
  const Tensors outputs{Diamond::values(3)};
  {
    const StopScope scope({.cancellation = &cancellation});
    EXPECT_FAILURE(cancelled, "cancelled", executor.run(Tensors{Diamond::values(4)}, outputs));
  }
  EXPECT_TRUE(executor.is_busy());
  device->vk = healthy;
  EXPECT_TRUE(Diamond::runs_right(executor));
  EXPECT_FALSE(executor.is_busy());
}

TEST_F(Faults, ALostDeviceIsOpenedAfresh) {
  const vulkan::SharedDevice first = vulkan::open_device(std::nullopt);
  EXPECT_EQ(vulkan::open_device(std::nullopt), first);
  first->queue->has_failed = true;
  EXPECT_TRUE(Diamond::runs_right(Diamond::load(vulkan::open_device(std::nullopt))));
}

/// How many more commands succeed before one runs out of memory.
int64_t calls_left = -1;

template <auto member, typename Result, typename... Arguments>
void make_fallible(vulkan::DeviceFunctions& vk, Result (*real)(Arguments...)) {
  if constexpr (std::is_same_v<Result, VkResult>) {
    static Result (*next)(Arguments...) = nullptr;
    next = real;
    vk.*member = [](Arguments... arguments) {
      return calls_left-- == 0 ? VK_ERROR_OUT_OF_DEVICE_MEMORY : next(arguments...);
    };
  }
}

TEST_F(Faults, AnyOneCommandMayFail) {
  const auto device = open_for_tampering();
#define MAKE_FALLIBLE(name)                                                                        \
  make_fallible<&vulkan::DeviceFunctions::name>(device->vk, device->vk.name);
  SENNIT_DEVICE_FUNCTIONS(MAKE_FALLIBLE)
  const auto use = [&] {
    const vulkan::Program program = Diamond::load(device);
    Executor executor(program);
    EXPECT_TRUE(Diamond::runs_right(executor));
    executor.profile(Tensors{Diamond::values(0)}, Tensors{Diamond::values(0)});
  };
  calls_left = -1;
  use();
  const int64_t calls = -1 - calls_left;
  ASSERT_GT(calls, 50);
  for (int64_t call = 0; call < calls; ++call) {
    calls_left = call;
    device->queue->has_failed = false;
    EXPECT_FAILURE(resource, ": the Vulkan device ", use()) << "call " << call;
  }
}

} // namespace
} // namespace sennit::test
