// The Vulkan enumerators that VGF files hold as plain numbers.
#pragma once

#include "spirv/module.hpp"

#include <sennit/load_options.hpp>

namespace sennit::import::vgf {

/// What a `VkFormat` stores for each texel or element.
struct Format {
  ElementType element = ElementType::f32;
  std::int64_t channels = 1;
  /// Tells shaders what is in a texel that is one packed word.
  spv::ImageFormat packed = spv::ImageFormat::Unknown;
};

/// Throws an unsupported error for compressed, sRGB and reordered formats, and for packed ones that
/// SPIR-V has no name for.
Format find_format(std::uint32_t vulkan_format);

bool is_image_descriptor(std::uint32_t descriptor_type);
bool is_tensor_descriptor(std::uint32_t descriptor_type);

/// The settings of a `VkSampler` that tell at the only level of an image. Any may be `unset`.
struct SamplerCodes {
  static constexpr std::uint32_t unset = ~0U;

  std::uint32_t magnification = unset;
  std::uint32_t edge_across = unset;
  std::uint32_t edge_down = unset;
  std::uint32_t border_color = unset;
};

Sampler find_sampler(const SamplerCodes& codes);

} // namespace sennit::import::vgf
