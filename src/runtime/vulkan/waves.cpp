#include "runtime/vulkan/waves.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

bool conflict(const BufferRange& a, const BufferRange& b) {
  return (a.is_written || b.is_written) && a.space == b.space &&
         (a.space == runtime::Space::arena || a.index == b.index) &&
         a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

bool depend(const Dispatch& a, const Dispatch& b) {
  return std::ranges::find_first_of(a.buffers, b.buffers, conflict) != a.buffers.end();
}

} // namespace

std::vector<Wave> arrange_in_waves(const std::vector<Dispatch>& dispatches) {
  std::vector<Wave> waves;
  for (size_t index = 0; index < dispatches.size(); ++index) {
    const auto holds_it_back = [&](size_t earlier) {
      return depend(dispatches[earlier], dispatches[index]);
    };
    size_t place = waves.size();
    while (place > 0 && std::ranges::none_of(waves[place - 1], holds_it_back)) {
      --place;
    }
    waves.resize(std::max(waves.size(), place + 1));
    waves[place].push_back(index);
  }
  return waves;
}

} // namespace sennit::vulkan
