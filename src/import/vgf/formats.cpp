// The numbers are those of `vulkan_core.h`, where the plain formats come in regular runs.
#include "import/vgf/formats.hpp"

#include "base/error.hpp"

#include <map>

namespace sennit::import::vgf {
namespace {

using enum ElementType;

/// Formats that differ only in how their channels are read, for consecutive channel counts.
struct FormatRun {
  std::uint32_t first;
  std::int64_t least_channels;
  std::int64_t most_channels;
  std::vector<std::optional<ElementType>> readings;
};

const std::vector<FormatRun>& format_runs() {
  // Normalized, scaled and integer, each unsigned and signed; then sRGB or float.
  static const std::vector<FormatRun> runs{
      {9, 1, 3, {u8, i8, {}, {}, u8, i8, {}}},
      {37, 4, 4, {u8, i8, {}, {}, u8, i8, {}}},
      {70, 1, 4, {u16, i16, {}, {}, u16, i16, f16}},
      {98, 1, 4, {u32, i32, f32}},
      {110, 1, 4, {u64, i64, f64}},
      {1000460000, 1, 1, {boolean, bf16, f8e4m3, f8e5m2}},
  };
  return runs;
}

constexpr std::uint32_t combined_image_sampler = 1;
constexpr std::uint32_t storage_image = 3;
constexpr std::uint32_t tensor = 1000460000;

Sampler::Edge find_edge(std::uint32_t address_mode) {
  using enum Sampler::Edge;
  constexpr std::array edges{repeat, mirror, clamp, border};
  if (address_mode == SamplerCodes::unset) {
    return clamp;
  }
  if (address_mode >= edges.size()) {
    fail_unsupported("the sampler's address mode ", address_mode, " is not supported");
  }
  return edges[address_mode];
}

} // namespace

Format find_format(std::uint32_t vulkan_format) {
  using enum spv::ImageFormat;
  static const std::map<std::uint32_t, spv::ImageFormat> packed{
      {64, Rgb10A2}, {68, Rgb10a2ui}, {122, R11fG11fB10f}};
  if (const auto found = packed.find(vulkan_format); found != packed.end()) {
    return {u32, 1, found->second};
  }
  for (const FormatRun& run : format_runs()) {
    const std::int64_t position = std::int64_t{vulkan_format} - run.first;
    const std::int64_t channels = run.least_channels + position / std::ssize(run.readings);
    if (position >= 0 && channels <= run.most_channels) {
      if (const auto element = run.readings[position % std::ssize(run.readings)]) {
        return {*element, channels};
      }
    }
  }
  fail_unsupported("the Vulkan format ", vulkan_format, " is not supported");
}

bool is_image_descriptor(std::uint32_t descriptor_type) {
  return descriptor_type >= combined_image_sampler && descriptor_type <= storage_image;
}

bool is_tensor_descriptor(std::uint32_t descriptor_type) {
  return descriptor_type == tensor;
}

Sampler find_sampler(const SamplerCodes& codes) {
  constexpr std::uint32_t linear = 1;
  constexpr std::uint32_t last_transparent_black = 1;
  const auto exceeds = [](std::uint32_t code, std::uint32_t greatest) {
    return code != SamplerCodes::unset && code > greatest;
  };
  const Sampler::Edge edge = find_edge(codes.edge_across);
  if (exceeds(codes.magnification, linear)) {
    fail_unsupported("the sampler's filter ", codes.magnification, " is not supported");
  }
  if (edge != find_edge(codes.edge_down)) {
    fail_unsupported("a sampler needs one address mode for both axes");
  }
  if (edge == Sampler::Edge::border && exceeds(codes.border_color, last_transparent_black)) {
    fail_unsupported("a sampler's border can only be transparent black");
  }
  return {codes.magnification == linear ? Sampler::Filter::linear : Sampler::Filter::nearest, edge};
}

} // namespace sennit::import::vgf
