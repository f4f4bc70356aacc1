// A Vulkan program behind the interface that all back ends share.
#pragma once

#include "runtime/executable.hpp"
#include "runtime/vulkan/program.hpp"

namespace sennit::vulkan {

class Executable final : public runtime::Executable {
public:
  Executable(Program program, size_t steps)
      : program_(std::make_shared<const Program>(std::move(program))), steps_(steps) {}

  const Program& program() const { return *program_; }
  std::unique_ptr<runtime::Runner> make_runner(std::byte* arena) const override;

private:
  /// A run that was stopped may need it for longer than the executable lives.
  std::shared_ptr<const Program> program_;
  size_t steps_;
};

} // namespace sennit::vulkan
