// The library's two exported functions, and the factory that offers the provider for the CPU.
#include "ort.hpp"
#include "provider.hpp"

#include <sennit/sennit.hpp>

#include <algorithm>
#include <memory>
#include <span>

namespace sennit::provider {
namespace {

/// The first with the interface for plugins that this one is written against.
constexpr uint32_t least_api_version = 24;
static_assert(ORT_API_VERSION == least_api_version);

OrtStatus* list_devices(OrtEpFactory* factory, const OrtHardwareDevice* const* devices,
                        size_t count, OrtEpDevice** offers, size_t room, size_t* offered) noexcept {
  *offered = 0;
  return as_status([&] {
    const std::span all(devices, count);
    const auto cpu =
        std::ranges::find(all, OrtHardwareDeviceType_CPU, Ort::GetApi().HardwareDevice_Type);
    if (cpu != all.end() && room > 0) {
      Ort::ThrowOnError(Ort::GetEpApi().CreateEpDevice(factory, *cpu, nullptr, nullptr, offers));
      *offered = 1;
    }
  });
}

/// Tensors lie in ONNX Runtime's own memory, so there are no allocators, transfers or streams.
OrtEpFactory make_factory() {
  OrtEpFactory factory{.ort_version_supported = ORT_API_VERSION};
  factory.GetName = [](const OrtEpFactory*) noexcept { return provider_name; };
  factory.GetVendor = [](const OrtEpFactory*) noexcept { return "Sennit"; };
  factory.GetVendorId = [](const OrtEpFactory*) noexcept { return 0U; };
  factory.GetVersion = [](const OrtEpFactory*) noexcept { return version().data(); };
  factory.GetSupportedDevices = list_devices;
  factory.CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*,
                        const OrtKeyValuePairs* const*, size_t, const OrtSessionOptions*,
                        const OrtLogger* logger, OrtEp** made) noexcept {
    return as_status([&] { *made = std::make_unique<Provider>(Ort::Logger(logger)).release(); });
  };
  factory.ReleaseEp = [](OrtEpFactory*, OrtEp* made) noexcept {
    delete static_cast<Provider*>(made);
  };
  factory.CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                               OrtAllocator** allocator) noexcept -> OrtStatus* {
    *allocator = nullptr;
    return nullptr;
  };
  factory.ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
  factory.CreateDataTransfer = [](OrtEpFactory*,
                                  OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
    *transfer = nullptr;
    return nullptr;
  };
  factory.IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

} // namespace
} // namespace sennit::provider

// NOLINTBEGIN(readability-identifier-naming): ONNX Runtime looks these names up.
extern "C" SENNIT_API OrtStatus* CreateEpFactories(const char* /*registered_name*/,
                                                   const OrtApiBase* base,
                                                   const OrtLogger* /*logger*/,
                                                   OrtEpFactory** factories, size_t room,
                                                   size_t* count) {
  using namespace sennit::provider;
  *count = 0;
  const OrtApi* api = base->GetApi(least_api_version);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "Sennit needs ONNX Runtime 1.24 or later");
  }
  Ort::InitApi(api);
  return as_status([&] {
    if (room > 0) {
      factories[(*count)++] = new OrtEpFactory(make_factory());
    }
  });
}

extern "C" SENNIT_API OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete factory;
  return nullptr;
}
// NOLINTEND(readability-identifier-naming)
