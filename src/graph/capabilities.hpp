// What a back end can do, which passes and placement ask for.
#pragma once

#include <sennit/tensor.hpp>

namespace sennit::graph {

struct Capabilities {
  /// Whether it has a kernel for `Attention`.
  bool has_attention = false;
  /// Likewise for `CompressedProduct`.
  bool has_compressed_weights = false;
  /// Whether that kernel does what `CompressedProduct::rounds_input` asks.
  bool rounds_inputs = false;
  /// Whether it has a kernel for `SeparableConvolution`.
  bool has_separable_convolution = false;
  /// Likewise for `PartialSort`.
  bool has_partial_sort = false;
  /// Whether it convolves by Winograd's method.
  bool has_winograd = false;
  /// Whether it rounds a multiply-add once, which Vulkan does not promise.
  bool fuses_multiply_add = false;
  /// Whether a run touches only those elements of its inputs that the graph reads.
  bool reads_in_place = false;
  /// Whether a kernel may loop for as long as it likes, which a GPU's driver does not allow.
  bool has_long_kernels = false;
  /// Whether its programs take the numbers of open sizes when they run.
  bool binds_sizes = false;
  /// The type in which feature maps of f32 are kept.
  ElementType feature_element = ElementType::f32;
};

} // namespace sennit::graph
