#include "backend/vulkan/select/direct.hpp"

#include "backend/common/code_layout.hpp"
#include "backend/vulkan/select/groups.hpp"
#include "backend/vulkan/select/window.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

constexpr int64_t most_unrolled_taps = 7;

class Chooser {
public:
  Chooser(const Problem& problem, const Settings& settings)
      : problem_(problem), target_(settings.target), columns_(problem.window[1]),
        arithmetic_(choose_arithmetic(problem, settings)),
        words_(max(1, arithmetic_.words(problem.channels()))), width_(problem.columns().typical()),
        outputs_(problem.outputs().typical()) {}

  /// What is left for this kernel on a GPU is bound by memory, so the tile is small and there are
  /// many invocations.
  DirectChoice for_gpu() const {
    DirectChoice choice{arithmetic_, std::min<int64_t>(width_, 2)};
    choice.taps = unrolled_taps(columns_, most_unrolled_taps);
    choice.words = words_at_once(quad);
    const int64_t size = usual_group(target_);
    constexpr int64_t widest_panel = 16;
    const int64_t wide_tiles = strips(choice) * divide_up(outputs_, widest_panel);
    if (problem_.groups == 1 && wide_tiles >= few_invocations) {
      choice.outputs = std::min<int64_t>(round_up(outputs_, quad), widest_panel);
      choice.strip_lanes = size;
      // The workgroup shares its weights, which AMD's GPUs then hold in their 106 scalar registers.
      constexpr int64_t most_weights = 64;
      if (!problem_.compressed) {
        choice.taps = unrolled_taps(columns_, std::min(choice.taps, most_weights / choice.outputs));
        choice.words = words_at_once(lanes_for(quad, most_weights / choice.outputs / choice.taps));
      }
      return choice;
    }
    if (strips(choice) * panels(choice) < busy_invocations) {
      choice.shares = alignment_of(*words_.exact_quotient(choice.words), lanes_for(32, size));
    }
    choice.panel_lanes = lanes_for(panels(choice), std::min<int64_t>(32, size / choice.shares));
    choice.strip_lanes = lanes_for(strips(choice), size / choice.shares / choice.panel_lanes);
    return choice;
  }

  /// A CPU runs a subgroup as the lanes of its vectors, which go along the strips or the panels.
  std::vector<DirectChoice> for_cpu() const {
    // Beyond these the loop outgrows the cache of decoded instructions, and compiles slowly too.
    constexpr int64_t most_sums = 80;
    constexpr int64_t most_products = 512;
    DirectChoice choice{.arithmetic = arithmetic_,
                        .taps = unrolled_taps(columns_, most_unrolled_taps)};
    choice.words = words_at_once((choice.taps == 1 ? 4 : 2) / (arithmetic_.has_dot ? 2 : 1));
    if (words_.is_open() && choice.taps == 1 && !arithmetic_.has_dot && !problem_.compressed) {
      // A round of the loop costs so much that a second loop for the rest pays.
      choice.words = quad;
    }
    const int64_t sums =
        std::min(most_sums, most_products / (choice.taps * choice.words * arithmetic_.depth()));
    std::vector<DirectChoice> candidates;
    for (choice.strip = std::min<int64_t>(width_, 10); choice.strip > 0; --choice.strip) {
      for (choice.outputs = quad; choice.strip * choice.outputs <= sums; choice.outputs += quad) {
        for (const auto lanes : {&DirectChoice::strip_lanes, &DirectChoice::panel_lanes}) {
          candidates.emplace_back(choice).*lanes =
              std::min<int64_t>(target_.subgroup_size, target_.largest_group());
        }
      }
    }
    std::ranges::stable_sort(candidates, {},
                             [&](const DirectChoice& each) { return cycles(each); });
    return candidates;
  }

private:
  int64_t strips(const DirectChoice& choice) const {
    return rows_ * divide_up(width_, choice.strip);
  }

  /// Of compressed weights it takes all that one load brings, up to 8.
  int words_at_once(int64_t wanted) const {
    if (problem_.compressed) {
      wanted = std::min<int64_t>(CodeLayout::of(problem_).codes_per_word(), 8);
    }
    return static_cast<int>(alignment_of(words_, wanted));
  }

  int64_t panels(const DirectChoice& choice) const {
    return problem_.groups * divide_up(outputs_, choice.outputs);
  }

  /// Measured on lavapipe, where every access checks its bounds, and one whose address differs
  /// between lanes goes lane by lane.
  double cycles(const DirectChoice& choice) const {
    constexpr double divergent_load = 10;
    constexpr double uniform_load = 2.5;
    constexpr double product = 1;
    const auto load = [&](int64_t lanes) { return lanes > 1 ? divergent_load : uniform_load; };
    const double inputs =
        std::min(choice.strip * choice.taps,
                 (choice.strip - 1) * columns_.stride + (choice.taps - 1) * columns_.dilation + 1);
    const int64_t input_lanes = choice.strip_lanes * (problem_.groups > 1 ? choice.panel_lanes : 1);
    const double word =
        inputs * load(input_lanes) +
        choice.taps * choice.outputs * (load(choice.panel_lanes) + choice.strip * product);
    return word * divide_up(strips(choice), choice.strip_lanes) *
           divide_up(panels(choice), choice.panel_lanes);
  }

  const Problem& problem_;
  const Target& target_;
  graph::WindowAxis columns_;
  Arithmetic arithmetic_;
  /// Of one tap.
  Size words_;
  // For a typical shape: the output's columns, its channels, and the rows of all images.
  int64_t width_;
  int64_t outputs_;
  int64_t rows_ = (volume(divide_batch(problem_).images) * problem_.rows()).typical();
};

} // namespace

std::vector<DirectChoice> rank_direct(const Problem& problem, const Settings& settings) {
  const Chooser chooser(problem, settings);
  return settings.target.is_cpu ? chooser.for_cpu() : std::vector{chooser.for_gpu()};
}

} // namespace sennit::vulkan
