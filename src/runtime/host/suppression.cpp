#include "runtime/host/suppression.hpp"

#include "base/stop.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace sennit::runtime {
namespace {

struct Box {
  float top = 0;
  float left = 0;
  float bottom = 0;
  float right = 0;

  float area() const { return (right - left) * (bottom - top); }
};

Box read_box(std::span<const float> numbers, bool is_centered) {
  const float a = numbers[0];
  const float b = numbers[1];
  const float c = numbers[2];
  const float d = numbers[3];
  return is_centered ? Box{b - d / 2, a - c / 2, b + d / 2, a + c / 2}
                     : Box{std::min(a, c), std::min(b, d), std::max(a, c), std::max(b, d)};
}

/// The boxes that stay. Each candidate meets them all, so they lie in blocks that the compiler
/// tests with vector instructions.
class KeptBoxes {
public:
  void add(const Box& box) {
    const size_t lane = size_++ % lanes;
    Block& block = lane == 0 ? blocks_.emplace_back() : blocks_.back();
    block.top.at(lane) = box.top;
    block.left.at(lane) = box.left;
    block.bottom.at(lane) = box.bottom;
    block.right.at(lane) = box.right;
    block.area.at(lane) = box.area();
  }

  bool suppresses(const Box& box, float most_overlap) const {
    // Where this many boxes stay, they lie far apart.
    constexpr size_t many_blocks = 5;
    return std::ranges::any_of(blocks_, [&](const Block& block) {
      return (blocks_.size() < many_blocks || block.count_neighbours(box) > 0) &&
             block.count_overlaps(box, most_overlap) > 0;
    });
  }

private:
  static constexpr size_t lanes = 32;

  /// Lanes that are not in use hold boxes of no size, which overlap nothing.
  struct Block {
    std::array<float, lanes> top{};
    std::array<float, lanes> left{};
    std::array<float, lanes> bottom{};
    std::array<float, lanes> right{};
    std::array<float, lanes> area{};

    /// Of those that could overlap, which takes no division.
    int count_neighbours(Box box) const {
      int count = 0;
      for (size_t i = 0; i < lanes; ++i) {
        count += static_cast<int>(right[i] <= box.left) | static_cast<int>(box.right <= left[i]);
      }
      return static_cast<int>(lanes) - count;
    }

    int count_overlaps(Box box, float most) const {
      const auto lesser = [](float a, float b) { return a < b ? a : b; };
      const auto greater = [](float a, float b) { return a > b ? a : b; };
      const float own = box.area();
      int count = 0;
      for (size_t i = 0; i < lanes; ++i) {
        const float width = lesser(right[i], box.right) - greater(left[i], box.left);
        const float height = lesser(bottom[i], box.bottom) - greater(top[i], box.top);
        const float shared = width * height;
        // Without && there is no branch.
        count += static_cast<int>(width > 0) & static_cast<int>(height > 0) &
                 static_cast<int>(shared / (own + area[i] - shared) > most);
      }
      return count;
    }
  };

  CountedVector<Block> blocks_;
  size_t size_ = 0;
};

struct Candidate {
  float score = 0;
  int64_t number = 0;

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && number > other.number);
  }
};

/// As a heap, since most are never reached when few boxes may stay.
CountedVector<Candidate> find_candidates(std::span<const float> scores,
                                         std::optional<float> threshold) {
  CountedVector<Candidate> candidates;
  for (int64_t number = 0; number < std::ssize(scores); ++number) {
    if (const float score = scores[number]; !threshold || score > *threshold) {
      candidates.push_back({std::isnan(score) ? -HUGE_VALF : score, number});
    }
  }
  std::make_heap(candidates.begin(), candidates.end());
  return candidates;
}

Positions suppress_class(std::span<const float> boxes, std::span<const float> scores,
                         const Suppression& options) {
  CountedVector<Candidate> candidates = find_candidates(scores, options.score_threshold);
  KeptBoxes kept;
  Positions numbers;
  while (!candidates.empty() && std::ssize(numbers) < options.most_per_class) {
    throw_if_stopped();
    std::pop_heap(candidates.begin(), candidates.end());
    const int64_t number = candidates.back().number;
    candidates.pop_back();
    const Box box = read_box(boxes.subspan(number * 4), options.is_centered);
    if (!kept.suppresses(box, options.most_overlap)) {
      kept.add(box);
      numbers.push_back(number);
    }
  }
  return numbers;
}

} // namespace

Tensor suppress(const Tensor& boxes, const Tensor& scores, const Suppression& options) {
  const int64_t images = scores.size() > 0 ? scores.shape()[0] : 0;
  const int64_t classes = scores.shape()[1];
  const int64_t count = scores.shape()[2];
  Positions triples;
  for (int64_t image = 0; image < images; ++image) {
    const std::span own_boxes = boxes.values<float>().subspan(image * count * 4, count * 4);
    for (int64_t kind = 0; kind < classes; ++kind) {
      const std::span own_scores =
          scores.values<float>().subspan((image * classes + kind) * count, count);
      for (const int64_t number : suppress_class(own_boxes, own_scores, options)) {
        triples.insert(triples.end(), {image, kind, number});
      }
    }
  }
  return list_of(triples).reshaped({std::ssize(triples) / 3, 3});
}

} // namespace sennit::runtime
