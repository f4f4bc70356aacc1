#include "backend/cpu/select/filter_profile.hpp"

#include "backend/common/weight_reader.hpp"
#include "base/counted_vector.hpp"
#include "base/denormals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

namespace sennit::cpu {
namespace {

/// Outputs are read this many at a time, in loops that the compiler vectorizes.
constexpr int64_t block = 16;
using Lanes = std::array<float, block>;

/// A weight is negligible below this part of its filter's mean, and a filter below this part of
/// what its output and its channel lead one to expect.
constexpr float negligible = 0x1p-9F;
/// Of an output's weights. Trained layers mostly have under 1%.
constexpr float most_negligible_share = 0.125F;
/// Of an even share of an output's weights, for each tap.
constexpr float least_tap_share = 0.125F;
/// With larger filters, the transformed products could overflow before the kernel's test does.
constexpr float largest_filter = 0x1p32F;
/// Even a channel that no output reads must not overflow in the transform.
constexpr float least_channel_scale = 0x1p-50F;

/// What one pass over the weights of a block of outputs finds.
struct Census {
  Lanes negligible_weights{};
  Lanes filters{};
  /// Twice the sums of the negative and of the positive weights.
  Lanes negative{};
  Lanes positive{};
  /// The sum of the distances from whole numbers.
  Lanes fractions{};
  /// By tap, the sum over the filters of its magnitude over the filter's mean.
  std::vector<Lanes> tap_shares;

  /// Returns the filter's mean magnitude.
  Lanes add_filter(const std::vector<Lanes>& taps) {
    Lanes means{};
    for (const Lanes& tap : taps) {
      for (int64_t i = 0; i < block; ++i) {
        fractions[i] += distance_from_whole(tap[i]);
        means[i] += std::abs(tap[i]);
        negative[i] += tap[i] - std::abs(tap[i]);
        positive[i] += tap[i] + std::abs(tap[i]);
      }
    }
    Lanes inverses{};
    for (int64_t i = 0; i < block; ++i) {
      means[i] /= static_cast<float>(taps.size());
      inverses[i] = 1 / (means[i] + std::numeric_limits<float>::min());
      filters[i] += means[i] * inverses[i];
    }
    for (size_t tap = 0; tap < taps.size(); ++tap) {
      Lanes shares{};
      for (int64_t i = 0; i < block; ++i) {
        shares[i] = std::abs(taps[tap][i]) * inverses[i];
        negligible_weights[i] += std::abs(taps[tap][i]) < means[i] * negligible ? 1.0F : 0.0F;
      }
      std::ranges::transform(tap_shares[tap], shares, tap_shares[tap].begin(), std::plus{});
    }
    return means;
  }

  bool is_dead(int64_t i) const { return filters[i] == 0; }
  bool has_both_signs(int64_t i) const { return negative[i] < 0 && positive[i] > 0; }
  bool uses_all_taps(int64_t i) const {
    return std::ranges::all_of(
        tap_shares, [&](const Lanes& shares) { return shares[i] >= least_tap_share * filters[i]; });
  }
};

/// Of an output that has weights.
struct Output {
  /// The mean magnitude of each channel's filter.
  CountedVector<float> filters;
  /// In whole filters.
  float negligible_weights = 0;
};

/// Nothing if the weights of single outputs rule the method out.
std::optional<std::vector<Output>> survey(const graph::Constant& weights) {
  const Shape shape = weights.view.shape();
  const int64_t taps = shape[2] * shape[3];
  std::vector<Output> outputs;
  bool has_both_signs = false;
  CountedVector<Lanes> means(shape[1]);
  for (int64_t first = 0; first < shape[0]; first += block) {
    const int64_t count = std::min(block, shape[0] - first);
    const backend::WeightReader reader(weights, first, count);
    Census census{.tap_shares = std::vector<Lanes>(taps)};
    std::vector<Lanes> filter(taps);
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        reader.read(channel, tap / shape[3], tap % shape[3], filter[tap].data());
      }
      means[channel] = census.add_filter(filter);
    }
    for (int64_t i = 0; i < count; ++i) {
      if (census.is_dead(i)) {
        continue;
      }
      Output output{CountedVector<float>(shape[1]),
                    census.negligible_weights[i] / static_cast<float>(taps)};
      std::ranges::transform(means, output.filters.begin(), [&](const Lanes& m) { return m[i]; });
      const bool is_moderate =
          std::ranges::all_of(output.filters, [](float mean) { return mean < largest_filter; });
      if (!is_moderate || census.fractions[i] == 0 || !census.uses_all_taps(i)) {
        return std::nullopt;
      }
      has_both_signs = has_both_signs || census.has_both_signs(i);
      outputs.push_back(std::move(output));
    }
  }
  return has_both_signs || outputs.empty() ? std::optional(std::move(outputs)) : std::nullopt;
}

/// Makes the filters add up to `total`, after dividing each by its channel's size.
void balance(Output& output, const std::vector<float>& channel_sizes, double total) {
  for (size_t channel = 0; channel < channel_sizes.size(); ++channel) {
    output.filters[channel] /= channel_sizes[channel] > 0 ? channel_sizes[channel] : 1;
  }
  const double factor = total / std::accumulate(output.filters.begin(), output.filters.end(), 0.0);
  for (float& filter : output.filters) {
    filter = static_cast<float>(filter * factor);
  }
}

} // namespace

std::optional<FilterProfile> profile_filters(const graph::Constant& weights) {
  const DenormalMode flush(true);
  std::optional<std::vector<Output>> outputs = survey(weights);
  if (!outputs) {
    return std::nullopt;
  }
  // Batch norms leave outputs and channels of very different sizes, which does the method no harm.
  // Scaling rows and columns in turn, as Sinkhorn does, leaves filters whose mean is 1.
  const auto channels = static_cast<size_t>(weights.view.extent(1));
  std::vector<float> sizes(channels);
  for (Output& output : *outputs) {
    balance(output, {}, 1);
    std::ranges::transform(sizes, output.filters, sizes.begin(), std::plus{});
  }
  const auto dead = static_cast<float>(std::ranges::count(sizes, 0.0F));
  const float live = static_cast<float>(channels) - dead;
  std::vector<float> peaks(channels);
  for (Output& output : *outputs) {
    balance(output, sizes, live);
    const auto weak = std::ranges::count_if(output.filters, [](float f) { return f < negligible; });
    if (static_cast<float>(weak) - dead + output.negligible_weights >
        most_negligible_share * live) {
      return std::nullopt;
    }
    std::ranges::transform(peaks, output.filters, peaks.begin(),
                           [](float a, float b) { return std::max(a, b); });
  }

  FilterProfile profile{sizes,
                        std::accumulate(peaks.begin(), peaks.end(), 0.0F) / std::max(live, 1.0F)};
  std::ranges::transform(sizes, peaks, profile.channel_scales.begin(), std::multiplies{});
  const float largest = std::ranges::max(profile.channel_scales);
  for (float& scale : profile.channel_scales) {
    scale = std::max(largest > 0 ? scale / largest : 0, least_channel_scale);
  }
  return profile;
}

std::optional<FilterProfile> sample_filters(const graph::Constant& weights) {
  constexpr int64_t sampled = 2 * block;
  const DenormalMode flush(true);
  const Shape shape = weights.view.shape();
  const int64_t taps = shape[2] * shape[3];
  const backend::WeightReader reader(weights, 0, std::min(sampled, shape[0]));
  CountedVector<std::array<float, sampled>> rows(shape[1] * taps);
  std::array<float, sampled> totals{};
  float fractions = 0;
  int64_t zeros = 0;
  for (int64_t step = 0; step < std::ssize(rows); ++step) {
    reader.read(step / taps, step % taps / shape[3], step % shape[3], rows[step].data());
    for (int64_t i = 0; i < sampled; ++i) {
      totals[i] += std::abs(rows[step][i]);
      fractions += distance_from_whole(rows[step][i]);
      zeros += rows[step][i] == 0 ? 1 : 0;
    }
  }
  const int64_t dead = std::ranges::count(totals, 0.0F);
  const auto zero_share = static_cast<float>(zeros - dead * std::ssize(rows)) /
                          static_cast<float>((sampled - dead) * std::ssize(rows));
  if (!std::isnormal(fractions) || zero_share > most_negligible_share) {
    return std::nullopt;
  }

  for (float& total : totals) {
    total = total > 0 ? 1 / total : 0;
  }
  FilterProfile profile{std::vector<float>(shape[1])};
  for (int64_t step = 0; step < std::ssize(rows); ++step) {
    float size = 0;
    for (int64_t i = 0; i < sampled; ++i) {
      size += std::abs(rows[step][i]) * totals[i];
    }
    profile.channel_scales[step / taps] += size;
  }
  const float largest = std::ranges::max(profile.channel_scales);
  for (float& scale : profile.channel_scales) {
    scale /= largest;
  }
  return std::isnormal(largest) ? std::optional(std::move(profile)) : std::nullopt;
}

bool has_small_weights(const graph::Constant& weights) {
  // A view's whole storage is quicker to read in order, and at worst holds more.
  constexpr size_t part = 4096;
  const std::span<const int8_t> all = weights.storage.values<int8_t>();
  for (size_t first = 0; first < all.size(); first += part) {
    const auto is_large = [](int8_t weight) { return static_cast<uint8_t>(weight + 64) > 128; };
    if (std::ranges::count_if(all.subspan(first, std::min(part, all.size() - first)), is_large) >
        0) {
      return false;
    }
  }
  return true;
}

} // namespace sennit::cpu
