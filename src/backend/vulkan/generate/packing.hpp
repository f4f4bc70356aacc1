// Recipes for weights in the order in which kernels read them.
#pragma once

#include "backend/common/code_layout.hpp"
#include "backend/vulkan/select/arithmetic.hpp"
#include "graph/graph.hpp"
#include "runtime/vulkan/dispatches.hpp"

namespace sennit::vulkan {

/// Packed weights are [group][panel][row][output of the panel], in words and filled up with zeros.
/// A row holds one word of channels of one tap.
struct PanelShape {
  int64_t width = 0;
  Size rows_per_tap = 0;
  Size rows = 0;
};

/// With dot products, the last row of a panel holds what the input's zero point takes off each sum.
DeviceConstant pack_weights(const graph::Constant& weights, int64_t groups, const PanelShape& panel,
                            const Arithmetic& arithmetic);

/// As `CodeLayout` describes.
DeviceConstant pack_codes(const graph::Constant& codes,
                          const std::vector<graph::Constant>& parameters, const CodeLayout& layout,
                          int64_t width);

} // namespace sennit::vulkan
