// Storage and sampled images, which are tensors of rows x columns x channels with one level.
#pragma once

#include "import/shader/variables.hpp"

namespace sennit::import::shader {

/// How the channels of a format share one word, if they do.
enum class Packing : std::uint8_t { none, floats_11_11_10, integers_10_10_10_2 };

struct Format {
  spv::ImageFormat format;
  /// As GLSL spells it.
  std::string_view name;
  /// Of the tensor, to which a packed texel is one channel.
  ElementType element;
  int64_t channels;
  Packing packing = Packing::none;
};

/// Null for `Unknown`, and for formats of 64-bit channels.
const Format* find_format(spv::ImageFormat format);
/// The format that an image type declares, or null.
const Format* format_of(const Program& program, const Type& image);
/// Throws an invalid-input error unless a tensor of `type` can be that image.
void check_image(const Program& program, const Resource& resource, const Bound& bound);

Value read_image(Context& context, const spirv::Instruction& instruction);
Value write_image(Context& context, const spirv::Instruction& instruction);
Value sample_image(Context& context, const spirv::Instruction& instruction);
Value gather_image(Context& context, const spirv::Instruction& instruction);
Value query_image_size(Context& context, const spirv::Instruction& instruction);
AtomicTarget find_atomic_texel(Context& context, const Value& pointer);

} // namespace sennit::import::shader
