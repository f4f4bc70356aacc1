// Decodes and encodes texels, and samples by the formulas of the Vulkan specification.
#include "import/shader/images.hpp"

#include "base/error.hpp"
#include "import/shader/numbers.hpp"
#include "ops/packed_floats.hpp"

#include <algorithm>
#include <bit>

namespace sennit::import::shader {
namespace {

using spirv::Instruction;

constexpr int64_t most_channels = 4;
/// Of `Packing::integers_10_10_10_2`.
constexpr int colour_bits = 10;

constexpr auto formats = [] {
  using enum spv::ImageFormat;
  using enum ElementType;
  // clang-format off
  return std::to_array<Format>({
      {Rgba32f, "rgba32f", f32, 4}, {Rg32f, "rg32f", f32, 2}, {R32f, "r32f", f32, 1},
      {Rgba16f, "rgba16f", f16, 4}, {Rg16f, "rg16f", f16, 2}, {R16f, "r16f", f16, 1},
      {Rgba16, "rgba16", u16, 4}, {Rg16, "rg16", u16, 2}, {R16, "r16", u16, 1},
      {Rgba8, "rgba8", u8, 4}, {Rg8, "rg8", u8, 2}, {R8, "r8", u8, 1},
      {Rgba16Snorm, "rgba16_snorm", i16, 4}, {Rg16Snorm, "rg16_snorm", i16, 2},
      {R16Snorm, "r16_snorm", i16, 1},
      {Rgba8Snorm, "rgba8_snorm", i8, 4}, {Rg8Snorm, "rg8_snorm", i8, 2},
      {R8Snorm, "r8_snorm", i8, 1},
      {Rgba32i, "rgba32i", i32, 4}, {Rg32i, "rg32i", i32, 2}, {R32i, "r32i", i32, 1},
      {Rgba16i, "rgba16i", i16, 4}, {Rg16i, "rg16i", i16, 2}, {R16i, "r16i", i16, 1},
      {Rgba8i, "rgba8i", i8, 4}, {Rg8i, "rg8i", i8, 2}, {R8i, "r8i", i8, 1},
      {Rgba32ui, "rgba32ui", u32, 4}, {Rg32ui, "rg32ui", u32, 2}, {R32ui, "r32ui", u32, 1},
      {Rgba16ui, "rgba16ui", u16, 4}, {Rg16ui, "rg16ui", u16, 2}, {R16ui, "r16ui", u16, 1},
      {Rgba8ui, "rgba8ui", u8, 4}, {Rg8ui, "rg8ui", u8, 2}, {R8ui, "r8ui", u8, 1},
      {R11fG11fB10f, "r11f_g11f_b10f", u32, 1, Packing::floats_11_11_10},
      {Rgb10A2, "rgb10_a2", u32, 1, Packing::integers_10_10_10_2},
      {Rgb10a2ui, "rgb10_a2ui", u32, 1, Packing::integers_10_10_10_2},
  });
  // clang-format on
}();

/// Null if neither the shader nor the binding tells one.
const Format* bound_format(const Program& program, const Type& image, const Bound& bound) {
  const Format* declared = format_of(program, image);
  return declared != nullptr ? declared : find_format(bound.format);
}

/// The greatest value of channel `index` of `Packing::integers_10_10_10_2`.
int32_t greatest_of_field(int index) {
  return index == most_channels - 1 ? 3 : (1 << colour_bits) - 1;
}

/// Rows, columns and channels, if the shape has that form after any leading ones.
std::optional<std::array<int64_t, 3>> image_extents(Shape shape) {
  while (shape.size() > 3 && shape.front() == 1) {
    shape.erase(shape.begin());
  }
  if (shape.size() == 2) {
    shape.push_back(1);
  }
  if (shape.size() != 3 || shape[2] > most_channels || element_count(shape) == 0 ||
      std::ranges::max(shape) > std::numeric_limits<int32_t>::max() / 2) {
    return std::nullopt;
  }
  return std::array{shape[0], shape[1], shape[2]};
}

/// The operands that may follow those of an image instruction, from `position` on.
struct ImageOperands {
  Expr level;
  Exprs offset;
};

ImageOperands read_operands(Context& context, const Instruction& instruction, size_t position) {
  using enum spv::ImageOperandsMask;
  const uint32_t mask = position < instruction.operands.size() ? instruction.operand(position) : 0;
  const auto has = [&](spv::ImageOperandsMask flags) {
    return (mask & static_cast<uint32_t>(flags)) != 0;
  };
  if (has(ConstOffsets | Offsets)) {
    fail_unsupported("textureGatherOffsets is not supported");
  }
  ImageOperands operands{context.integer(0), {context.integer(0), context.integer(0)}};
  position += has(Bias) ? 2 : 1;
  if (has(Lod)) {
    operands.level = context.scalar(instruction.operand(position++));
  }
  position += has(Grad) ? 2 : 0;
  if (has(ConstOffset | Offset)) {
    operands.offset = context.scalars(instruction.operand(position));
  }
  return operands;
}

/// One of the two texels along an axis that a sample falls between.
struct Taps {
  Expr first;
  Expr second;
  Expr weight;
};

class Image {
public:
  Image(Context& context, const Value& handle)
      : c_(context), resource_(context.resource_of(handle, true)),
        bound_(context.buffers.bound(resource_)), extents_(*image_extents(bound_.type.shape)) {
    const Type& type = *c_.program.resources[resource_].type;
    const Format* format = bound_format(c_.program, type, bound_);
    packing_ = format != nullptr ? format->packing : Packing::none;
    element_ = format != nullptr ? format->element : bound_.type.element;
    value_ = is_float(*type.element) ? ElementType::f32 : ElementType::i32;
    // Narrow channels are moved a word at a time, which spares vector code their interleaving.
    const size_t texel = size_of(element_) * channels();
    const bool is_packed = channels() > 1 && size_of(element_) < 4 && std::has_single_bit(texel);
    word_ = is_packed ? integer_of_size(std::min<size_t>(texel, 4), true) : element_;
  }

  int64_t extent(size_t axis) const { return extents_.at(1 - axis); }
  const Sampler& sampler() const { return bound_.sampler; }

  /// Four components. Missing channels are 0, 0 and 1.
  Exprs read(Expr x, Expr y) {
    Exprs texel;
    for (int64_t i = 0; i < words(); ++i) {
      const Expr word = c_.buffers.load(resource_, word_, locate(x, y, i));
      if (packing_ != Packing::none) {
        texel = unpack(as_signed(word));
        break;
      }
      for (int field = 0; field < fields(); ++field) {
        texel.push_back(decode(fields() == 1 ? word : unpack_field(word, field, element_)));
      }
    }
    while (std::ssize(texel) < most_channels) {
      texel.push_back(c_.builder.as({value_}, std::ssize(texel) == most_channels - 1));
    }
    return texel;
  }

  void write(Expr x, Expr y, Exprs texel) {
    if (packing_ != Packing::none) {
      return c_.buffers.store(resource_, locate(x, y, 0), convert(pack(std::move(texel)), word_));
    }
    texel.resize(channels(), c_.builder.as(texel[0].type(), 0));
    std::ranges::transform(texel, texel.begin(), [&](Expr value) { return encode(value); });
    for (int64_t i = 0; i < words(); ++i) {
      const auto first = texel.begin() + i * fields();
      const int bits = static_cast<int>(8 * size_of(element_));
      const Expr word = fields() == 1 ? convert(*first, word_)
                                      : pack_fields({first, first + fields()}, bits, word_);
      c_.buffers.store(resource_, locate(x, y, i), word);
    }
  }

  AtomicTarget target(Expr x, Expr y) {
    if (!is_integer(element_) || size_of(element_) != 4 || channels() != 1 ||
        packing_ != Packing::none) {
      fail_unsupported("atomic operations are supported on r32i and r32ui images only");
    }
    return {c_.buffers.update(resource_, word_), locate(x, y, 0)};
  }

  Taps find_taps(size_t axis, Expr coordinate, Expr offset, bool is_between) {
    // Beyond this no float tells texels apart, and the limit keeps the sums below from wrapping.
    constexpr float limit = 0x1p30F;
    const Expr position =
        multiply_add(convert(coordinate, ElementType::f32), extent(axis), is_between ? -0.5 : 0);
    const Expr whole = floor(position);
    const Expr index =
        convert(clamp(whole, -limit, limit), ElementType::i32) + convert(offset, ElementType::i32);
    return {wrap(index, axis), wrap(index + 1, axis), position - whole};
  }

private:
  int64_t channels() const { return extents_[2]; }
  int fields() const { return static_cast<int>(size_of(word_) / size_of(element_)); }
  int64_t words() const { return channels() / fields(); }
  bool is_normalized() const { return value_ == ElementType::f32 && is_integer(element_); }

  Access locate(Expr x, Expr y, int64_t word) {
    const auto index = [](Expr each) {
      return width_of(each) < 32 ? convert(each, ElementType::i32) : each;
    };
    return c_.buffers.locate(
        resource_, word_,
        {{index(y), extent(1), extent(0) * words()}, {index(x), extent(0), words()}}, word);
  }

  Expr decode(Expr channel) const {
    return is_normalized() ? to_fraction(convert(channel, ElementType::i32), element_)
                           : convert(channel, value_);
  }

  /// An integer that does not fit is clamped.
  Expr encode(Expr value) const {
    if (is_normalized() || is_float(element_)) {
      return is_normalized() ? from_fraction(convert(value, value_), element_)
                             : convert(value, element_);
    }
    value = convert(value, integer_of_size(4, is_signed(element_)));
    return size_of(element_) == 4
               ? value
               : clamp(value, lowest(element_).to_integer(), highest(element_).to_integer());
  }

  Exprs unpack(Expr word) const {
    if (packing_ == Packing::floats_11_11_10) {
      return ops::unpack_floats(word);
    }
    Exprs texel;
    for (int i = 0; i < most_channels; ++i) {
      const int32_t greatest = greatest_of_field(i);
      const Expr field = (word >> (i * colour_bits)) & greatest;
      texel.push_back(is_float(value_) ? convert(field, value_) * (1.0 / greatest) : field);
    }
    return texel;
  }

  Expr pack(Exprs texel) const {
    texel.resize(most_channels, c_.builder.as(texel[0].type(), 0));
    std::ranges::transform(texel, texel.begin(), [&](Expr each) { return convert(each, value_); });
    if (packing_ == Packing::floats_11_11_10) {
      return ops::pack_floats(texel);
    }
    Expr word = c_.integer(0);
    for (int i = 0; i < most_channels; ++i) {
      const int32_t greatest = greatest_of_field(i);
      const Expr field = is_float(value_) ? round_even(clamp(texel[i], 0, 1) * greatest)
                                          : minimum(as_unsigned(texel[i]), greatest);
      word = word | (convert(field, ElementType::i32) << (i * colour_bits));
    }
    return word;
  }

  Expr wrap(Expr index, size_t axis) {
    const int64_t size = extent(axis);
    switch (sampler().edge) {
    case Sampler::Edge::clamp:
      return clamp(index, 0, size - 1);
    case Sampler::Edge::repeat:
      return modulo(c_.ranges, index, c_.integer(size));
    case Sampler::Edge::mirror: {
      const Expr within_pair = modulo(c_.ranges, index, c_.integer(2 * size));
      return minimum(within_pair, 2 * size - 1 - within_pair);
    }
    default:
      return index;
    }
  }

  Context& c_;
  size_t resource_;
  const Bound& bound_;
  std::array<int64_t, 3> extents_;
  Packing packing_ = Packing::none;
  /// A channel as it is stored, and as it is computed with; and what one access moves.
  ElementType element_ = ElementType::f32;
  ElementType value_ = ElementType::f32;
  ElementType word_ = ElementType::f32;
};

Image image_of(Context& context, const Instruction& instruction) {
  return {context, *context.find(instruction.operand(0))};
}

Value as_result(Context& context, const Instruction& instruction, Exprs texel) {
  const Type& type = context.program.types[instruction.type];
  require(type.size <= std::ssize(texel), "an image cannot give ", describe(type));
  texel.resize(type.size);
  for (Expr& component : texel) {
    component = convert(component, type.value_type());
  }
  return {texel};
}

/// The column and the row of an access without a sampler, whose image operands are at `position`.
std::array<Expr, 2> find_texel(Context& context, const Instruction& instruction, size_t position) {
  const Exprs at = context.scalars(instruction.operand(1));
  const auto [level, offset] = read_operands(context, instruction, position);
  require(at.size() >= 2 && offset.size() >= 2, "a texel needs two coordinates");
  const Expr x = at[0] + convert(offset[0], at[0].type().element);
  const Expr y = at[1] + convert(offset[1], at[0].type().element);
  // There is no level but the first.
  return {x, select(equal(level, 0), y, -1)};
}

std::array<Taps, 2> find_taps(Context& context, const Instruction& instruction, Image& image,
                              size_t operands, bool is_between) {
  const Exprs at = context.scalars(instruction.operand(1));
  const Exprs offset = read_operands(context, instruction, operands).offset;
  require(at.size() >= 2 && offset.size() >= 2, "a sample needs two coordinates");
  return {image.find_taps(0, at[0], offset[0], is_between),
          image.find_taps(1, at[1], offset[1], is_between)};
}

Exprs blend(Exprs a, const Exprs& b, Expr weight) {
  for (size_t i = 0; i < a.size(); ++i) {
    a[i] = a[i].value == b[i].value ? a[i] : interpolate(a[i], b[i], weight);
  }
  return a;
}

} // namespace

const Format* find_format(spv::ImageFormat format) {
  const auto* found = std::ranges::find(formats, format, &Format::format);
  return found == formats.end() ? nullptr : found;
}

const Format* format_of(const Program& program, const Type& image) {
  return find_format(spv::ImageFormat{program.module.definition(image.id).operand(6)});
}

void check_image(const Program& program, const Resource& resource, const Bound& bound) {
  const std::optional<std::array<int64_t, 3>> extents = image_extents(bound.type.shape);
  require(extents.has_value(), "expected rows x columns x channels, with 1 to 4 channels, but got ",
          bound.type);
  const ElementType given = bound.type.element;
  const bool gives_floats = is_float(*resource.type->element);
  if (const Format* format = bound_format(program, *resource.type, bound)) {
    require(signed_type(given) == signed_type(format->element) && (*extents)[2] == format->channels,
            "expected ", format->element, "[rows x columns x ", format->channels, "] for ",
            format->name, ", but got ", bound.type);
  } else if (gives_floats) {
    require(given == ElementType::f32 || given == ElementType::f16 ||
                (is_integer(given) && size_of(given) <= 2),
            "expected f32, f16, or 8- or 16-bit integers, but got ", bound.type);
  } else {
    require(is_integer(given) && size_of(given) <= 4,
            "expected integers of up to 32 bits, but got ", bound.type);
  }
  require(gives_floats || bound.format != spv::ImageFormat::R11fG11fB10f,
          "an image of integers cannot be in a format of floats");
  require(gives_floats || bound.sampler.filter == Sampler::Filter::nearest,
          "an image of integers cannot be filtered");
}

Value read_image(Context& context, const Instruction& instruction) {
  const auto [x, y] = find_texel(context, instruction, 2);
  return as_result(context, instruction, image_of(context, instruction).read(x, y));
}

Value write_image(Context& context, const Instruction& instruction) {
  const auto [x, y] = find_texel(context, instruction, 3);
  image_of(context, instruction).write(x, y, context.scalars(instruction.operand(2)));
  return {};
}

Value sample_image(Context& context, const Instruction& instruction) {
  Image image = image_of(context, instruction);
  const bool is_linear = image.sampler().filter == Sampler::Filter::linear;
  const std::array<Taps, 2> taps = find_taps(context, instruction, image, 2, is_linear);
  const auto along_row = [&](Expr y) {
    const Exprs left = image.read(taps[0].first, y);
    return is_linear ? blend(left, image.read(taps[0].second, y), taps[0].weight) : left;
  };
  const Exprs top = along_row(taps[1].first);
  return as_result(context, instruction,
                   is_linear ? blend(top, along_row(taps[1].second), taps[1].weight) : top);
}

Value gather_image(Context& context, const Instruction& instruction) {
  Image image = image_of(context, instruction);
  const auto [x, y] = find_taps(context, instruction, image, 3, true);
  const size_t component = context.program.constants.scalar(instruction.operand(2)).bits;
  require(component < most_channels, "an image has no component ", component);
  return as_result(
      context, instruction,
      {image.read(x.first, y.second)[component], image.read(x.second, y.second)[component],
       image.read(x.second, y.first)[component], image.read(x.first, y.first)[component]});
}

Value query_image_size(Context& context, const Instruction& instruction) {
  const Image image = image_of(context, instruction);
  return as_result(context, instruction,
                   {context.integer(image.extent(0)), context.integer(image.extent(1))});
}

AtomicTarget find_atomic_texel(Context& context, const Value& pointer) {
  return Image(context, pointer).target(pointer.scalars.at(0), pointer.scalars.at(1));
}

} // namespace sennit::import::shader
