#include "optimize/optimize.hpp"

#include "optimize/absorb_pads.hpp"
#include "optimize/fuse.hpp"
#include "optimize/hoist_maps.hpp"

#include <array>

namespace sennit::optimize {

std::span<const Pass> passes() {
  static constexpr std::array all{
      Pass{"absorb-pads", absorb_pads},
      Pass{"hoist-maps", hoist_maps},
      // Last: the passes above match plain nodes, without prologues or epilogues.
      Pass{"fuse", fuse},
  };
  return all;
}

} // namespace sennit::optimize
