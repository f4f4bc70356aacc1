#include "runtime/vulkan/program.hpp"

#include "base/arithmetic.hpp"
#include "runtime/vulkan/verify.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

void add_dispatches(std::vector<Dispatch>& dispatches, const Launch& launch, const Valuation& sizes,
                    int64_t most_groups) {
  Dispatch dispatch{launch.step, launch.shader, {}, {0}};
  for (const auto& [space, index, offset, bytes, is_written] : launch.buffers) {
    dispatch.buffers.push_back({space, index, static_cast<size_t>(sizes(offset)),
                                static_cast<size_t>(sizes(bytes)), is_written});
  }
  for (const Formula argument : launch.arguments) {
    dispatch.push_constants.push_back(static_cast<uint32_t>(sizes(argument)));
  }
  const int64_t groups = sizes(launch.groups);
  for (int64_t first = 0; first < groups; first += most_groups) {
    dispatch.push_constants[0] = static_cast<uint32_t>(first);
    dispatch.groups = static_cast<uint32_t>(std::min(groups - first, most_groups));
    dispatches.push_back(dispatch);
  }
}

std::vector<size_t> values_of(const std::vector<Formula>& formulas, const Valuation& sizes) {
  std::vector<size_t> values(formulas.size());
  std::ranges::transform(formulas, values.begin(), [&](Formula each) { return sizes(each); });
  return values;
}

} // namespace

Program Program::with_sizes(const Valuation& sizes) const {
  Program sized{device, pipelines, constants, work};
  for (const Launch& launch : work->launches) {
    add_dispatches(sized.dispatches, launch, sizes, device->hardware.target.most_groups[0]);
  }
  sized.waves = arrange_in_waves(sized.dispatches);
  sized.arena_bytes = round_up(sizes(work->arena_bytes), sizeof(uint32_t));
  sized.input_bytes = values_of(work->input_bytes, sizes);
  sized.output_bytes = values_of(work->output_bytes, sizes);
  verify(sized);
  return sized;
}

Program ProgramLoader::load(const ProgramDescription& program) {
  const Program loaded{device_, pipelines_.load(program.shaders, statistics_),
                       constants_.load(program.constants, statistics_),
                       std::make_shared<const Work>(program.work)};
  ++statistics_.plans;
  return loaded.with_sizes({});
}

} // namespace sennit::vulkan
