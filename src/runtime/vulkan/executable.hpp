// A Vulkan program behind the interface that all back ends share.
#pragma once

#include "runtime/vulkan/program.hpp"
#include "runtime/vulkan/residence.hpp"

namespace sennit::vulkan {

class Executable final : public runtime::Executable {
public:
  /// `residence` is null on a device that shares the host's memory.
  Executable(Program program, size_t steps, std::shared_ptr<Residence> residence)
      : program_(std::move(program)), steps_(steps), residence_(std::move(residence)) {}

  const Program& program() const { return program_; }
  std::unique_ptr<runtime::Runner> make_runner(std::byte* arena) const override;
  std::shared_ptr<runtime::DeviceMemory> device_memory() const override { return residence_; }

private:
  Program program_;
  size_t steps_;
  std::shared_ptr<Residence> residence_;
};

} // namespace sennit::vulkan
