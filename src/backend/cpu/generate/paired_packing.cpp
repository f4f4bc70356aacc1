#include "backend/cpu/generate/paired_packing.hpp"

#include "backend/cpu/generate/tile.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace sennit::cpu {
namespace {

/// Outputs are taken this many at a time, in loops that the compiler vectorizes.
constexpr int64_t block = 8;
using Floats = std::array<float, block>;

float nearest_power_of_two(float value) {
  return std::exp2(std::round(std::log2(value)));
}

/// Powers of two up to 1, and alike for all channels near the median.
std::vector<float> choose_step_scales(const FilterProfile& profile, int64_t terms,
                                      const std::function<int64_t(int64_t)>& channel_of) {
  std::vector<float> sizes = profile.channel_scales;
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  const float median = std::max(*middle, least_channel_scale);
  const float largest = nearest_power_of_two(1 / median);
  std::ranges::transform(profile.channel_scales, sizes.begin(), [&](float size) {
    return std::max(nearest_power_of_two(size / median) / largest, least_channel_scale);
  });
  std::vector<float> scales(terms);
  for (int64_t step = 0; step < terms; ++step) {
    scales[step] = sizes[channel_of(step)] * (step % steps_per_sign_change == 0 ? -1.0F : 1.0F);
  }
  return scales;
}

/// Of `block` neighbouring outputs. Returns the least spread of the rows that they can trust.
float balance_outputs(const PairedLayout& layout, const std::vector<float>& step_scales,
                      float* weights, float* header) {
  const auto load = [&](int64_t step) {
    Floats row;
    std::memcpy(row.data(), weights + step * layout.width, sizeof row);
    return row;
  };
  Floats fractions{};
  Floats energies{};
  Floats magnitudes{};
  for (int64_t step = 0; step < layout.terms; ++step) {
    const Floats row = load(step);
    const float factor = 1 / step_scales[step];
    for (int64_t i = 0; i < block; ++i) {
      fractions[i] += distance_from_whole(row[i]);
      magnitudes[i] += std::abs(row[i]);
      energies[i] += row[i] * factor * (row[i] * factor);
    }
  }

  Floats factors{};
  std::array<bool, block> needs_plain_sums{};
  for (int64_t i = 0; i < block; ++i) {
    const float scale =
        nearest_power_of_two(std::sqrt(energies[i] / static_cast<float>(layout.terms)));
    const bool is_in_range = scale >= least_output_scale && scale <= 1 / least_output_scale;
    factors[i] = is_in_range ? 1 / scale : 1;
    header[layout.output_scales() + i] = magnitudes[i] == 0 ? 0 : 1 / factors[i];
    needs_plain_sums[i] = !is_in_range || fractions[i] == 0;
  }

  Floats shortfalls{};
  for (int64_t step = 0; step < layout.terms; ++step) {
    Floats row = load(step);
    const float factor = 1 / step_scales[step];
    for (int64_t i = 0; i < block; ++i) {
      row[i] = row[i] * factor * factors[i];
      const float gap = small_weight - std::abs(row[i]);
      const float shortfall = (gap + std::abs(gap)) / 2;
      shortfalls[i] += shortfall * shortfall;
    }
    std::memcpy(weights + step * layout.width, row.data(), sizeof row);
  }
  std::array<double, block> products{};
  for (int64_t step = 0; step < layout.steps; step += paired_steps) {
    const Floats first = load(step);
    const Floats second = load(step + 1);
    for (int64_t i = 0; i < block; ++i) {
      products[i] += first[i] * second[i];
    }
  }

  float least = 0;
  for (int64_t i = 0; i < block; ++i) {
    header[PairedLayout::corrections() + i] = static_cast<float>(-products[i]);
    if (magnitudes[i] != 0) {
      least = needs_plain_sums[i]
                  ? std::numeric_limits<float>::infinity()
                  : std::max(least, least_spread(std::sqrt(energies[i]) * factors[i],
                                                 std::sqrt(shortfalls[i])));
    }
  }
  return least;
}

} // namespace

int64_t PairedLayout::header_words() const {
  return round_up(least_spread() + 1, words_per_line);
}

Size PairedLayout::words() const {
  return step_scales() + steps + words_per_line;
}

Packing pack_paired(const Packing& plain, const PairedLayout& layout, const Weights& weights,
                    const std::function<int64_t(int64_t step)>& channel_of) {
  Packing packing = plain;
  packing.key = digest_of(plain.key, "paired");
  packing.bytes = static_cast<size_t>(layout.words()) * sizeof(float);
  // Without a profile, an earlier plan has packed them, and only the key is wanted.
  const std::vector<float> scales =
      weights.profile ? choose_step_scales(*weights.profile, layout.terms, channel_of)
                      : std::vector<float>();
  packing.fill = [plain, layout, scales](std::byte* packed, int64_t part) {
    ensure(!scales.empty(), "the weights of a paired product have not been profiled");
    plain.fill(packed, part);
    auto* words = reinterpret_cast<float*>(packed);
    const int64_t count = layout.matrices / plain.parts;
    const int64_t headers = layout.headers();
    for (int64_t matrix = part * count; matrix < (part + 1) * count; ++matrix) {
      float* header = words + headers + matrix * layout.header_words();
      float* first = words + matrix * layout.steps * layout.width;
      for (int64_t output = 0; output < layout.width; output += block) {
        float& least = header[layout.least_spread()];
        least = std::max(least, balance_outputs(layout, scales, first + output, header + output));
      }
    }
    if (part == 0) {
      std::ranges::copy(scales, words + int64_t{layout.step_scales()});
    }
  };
  return packing;
}

} // namespace sennit::cpu
