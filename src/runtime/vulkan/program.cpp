#include "runtime/vulkan/program.hpp"

#include "base/arithmetic.hpp"

namespace sennit::vulkan {

Program ProgramLoader::load(const ProgramDescription& program, TensorSizes sizes) {
  verify(program, device_->hardware.target, sizes);
  Program loaded{device_,
                 pipelines_.load(program.shaders, statistics_),
                 constants_.load(program.constants, statistics_),
                 program.dispatches,
                 arrange_in_waves(program.dispatches),
                 static_cast<size_t>(round_up(program.arena_bytes, sizeof(uint32_t))),
                 std::move(sizes)};
  ++statistics_.plans;
  return loaded;
}

} // namespace sennit::vulkan
