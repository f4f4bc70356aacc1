#include "optimize/optimize.hpp"

#include "optimize/absorb_pads.hpp"
#include "optimize/attention.hpp"
#include "optimize/cheapen_rounding.hpp"
#include "optimize/common_subexpressions.hpp"
#include "optimize/fuse.hpp"
#include "optimize/fuse_rounds.hpp"
#include "optimize/hoist_maps.hpp"
#include "optimize/join_depthwise.hpp"
#include "optimize/loop_invariants.hpp"
#include "optimize/move_scales.hpp"
#include "optimize/normalize.hpp"
#include "optimize/pool_first.hpp"
#include "optimize/separate_pools.hpp"
#include "optimize/split_filters.hpp"
#include "optimize/split_maps.hpp"
#include "optimize/split_taps.hpp"
#include "optimize/split_upsample.hpp"
#include "optimize/tabulate.hpp"
#include "optimize/unroll.hpp"

#include <array>

namespace sennit::optimize {

std::span<const Pass> control_passes() {
  static constexpr std::array all{
      Pass{"unroll", unroll},
      Pass{"loop-invariants", hoist_loop_invariants},
      Pass{"fuse-rounds", fuse_rounds, &graph::Capabilities::has_long_kernels},
  };
  return all;
}

std::span<const Pass> stage_passes() {
  using graph::Capabilities;
  static constexpr std::array all{
      Pass{"common-subexpressions", eliminate_common_subexpressions},
      Pass{"absorb-pads", absorb_pads},
      Pass{"normalize", recognize_normalize},
      Pass{"pool-first", pool_first},
      Pass{"separate-pools", separate_pools},
      Pass{"split-upsample", split_upsample},
      Pass{"split-taps", split_taps},
      Pass{"split-filters", split_filters, &Capabilities::has_winograd},
      Pass{"move-scales", move_scales},
      // These two bring maps, also those made above, next to the operators that can run them.
      Pass{"split-maps", split_maps},
      Pass{"hoist-maps", hoist_maps},
      // The passes above match plain nodes, without prologues or epilogues.
      Pass{"fuse", fuse},
      Pass{"attention", recognize_attention, &Capabilities::has_attention},
      Pass{"join-depthwise", join_depthwise, &Capabilities::has_separable_convolution},
      Pass{"tabulate", tabulate},
      // It leaves a quantization in a form that the passes above would not recognize.
      Pass{"cheapen-rounding", cheapen_rounding, &Capabilities::fuses_multiply_add},
  };
  return all;
}

} // namespace sennit::optimize
