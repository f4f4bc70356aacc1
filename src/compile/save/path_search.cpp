#include "compile/save/path_search.hpp"

#include "base/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <limits>
#include <random>
#include <span>

namespace sennit::pipeline {
namespace {

using Choices = Path::Choices;

/// A loop can make choices in each of its rounds. Those after this many take their greatest value.
constexpr size_t most_choices = 64;
/// Landmarks follow from this many other choices.
constexpr size_t most_combined = 6;
/// These three count steps, of which each takes some microseconds.
constexpr int64_t most_enumerated = int64_t{1} << 21;
constexpr int64_t patience_with_variations = int64_t{1} << 16;
constexpr int64_t patience_at_random = int64_t{1} << 18;

constexpr int64_t greatest = std::numeric_limits<int64_t>::max();

/// The values at which guards tend to flip: the ends of the range and of the size classes, the
/// latest of the other choices and their neighbours, and their sums and differences, as in
/// `total == past + length`.
std::vector<int64_t> landmarks(std::span<const Path::Choice> others, int64_t least, int64_t most) {
  std::vector<int64_t> values{least, least + 1, most - 1, most, 1, 2};
  for (int64_t start = 4; start <= most && start < greatest / 4; start *= 4) {
    values.insert(values.end(), {start - 1, start});
  }
  const std::span combined = others.last(std::min(others.size(), most_combined));
  for (const Path::Choice& one : combined) {
    values.insert(values.end(), {one.value - 1, one.value, one.value + 1});
    for (const Path::Choice& other : combined) {
      values.insert(values.end(), {one.value + other.value, one.value - other.value});
    }
  }
  std::erase_if(values, [&](int64_t value) { return value < least || value > most; });
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

class Search {
public:
  explicit Search(const std::function<Walk(Path&)>& walk) : walk_(walk) {}

  /// Counts through the paths like an odometer. False if it gave up.
  bool enumerate() {
    std::vector<int64_t> next;
    while (steps_ < most_enumerated) {
      Choices choices = follow(next, 0);
      double paths = 1;
      for (const auto& [value, least, most] : choices) {
        paths *= static_cast<double>(most - least + 1);
      }
      if (paths > most_enumerated) {
        return false;
      }
      while (!choices.empty() && choices.back().value == choices.back().most) {
        choices.pop_back();
      }
      if (choices.empty()) {
        return true;
      }
      ++choices.back().value;
      next.resize(choices.size());
      std::ranges::transform(choices, next.begin(), &Path::Choice::value);
    }
    return false;
  }

  void sample() {
    seeds_.push_back(follow({}, greatest));
    while (!seeds_.empty() || steps_ - last_find_ < patience_at_random) {
      if (seeds_.empty()) {
        take([&](const Choices& before, int64_t least, int64_t most) {
          return draw(before, least, most);
        });
      } else {
        vary(Choices(std::move(seeds_.front())));
        seeds_.pop_front();
      }
    }
  }

private:
  Choices take(Path::Policy policy) {
    Path path(std::move(policy));
    const Walk walk = walk_(path);
    steps_ += walk.steps;
    if (walk.found_plan) {
      last_find_ = steps_;
      seeds_.push_back(path.choices());
    }
    return path.choices();
  }

  /// Takes `values`, and then `rest` for any further choices.
  Choices follow(std::span<const int64_t> values, int64_t rest) {
    return take([&](const Choices& before, int64_t, int64_t) {
      return before.size() < values.size() ? values[before.size()] : rest;
    });
  }

  void vary(const Choices& seed) {
    // A count that was as high as it could be follows its bound.
    std::vector<int64_t> values;
    for (const auto& [value, least, most] : seed) {
      values.push_back(value == most ? greatest : value);
    }
    const int64_t start = steps_;
    for (size_t i = 0; i < seed.size(); ++i) {
      std::vector<int64_t> varied = values;
      const std::span near =
          std::span(seed).first(std::min(seed.size(), i + most_combined / 2 + 1));
      for (const int64_t landmark : landmarks(near, seed[i].least, seed[i].most)) {
        if (steps_ - std::max(start, last_find_) > patience_with_variations) {
          return;
        }
        varied[i] = landmark;
        follow(varied, greatest);
      }
    }
  }

  /// Half are landmarks, and the others as likely in one power of two as in the next.
  int64_t draw(const Choices& before, int64_t least, int64_t most) {
    if (random_() % 2 == 0) {
      const std::vector<int64_t> values = landmarks(before, least, most);
      return values[random_() % values.size()];
    }
    const auto span = static_cast<uint64_t>(most - least);
    const uint64_t bound = uint64_t{2} << random_() % std::bit_width(span);
    return least + static_cast<int64_t>(random_() % std::min(bound, span + 1));
  }

  const std::function<Walk(Path&)>& walk_;
  int64_t steps_ = 0;
  int64_t last_find_ = 0;
  /// The paths that found a plan, and have not been varied yet.
  std::deque<Choices> seeds_;
  std::mt19937_64 random_;
};

} // namespace

int64_t Path::choose(int64_t least, int64_t most) {
  if (least >= most || choices_.size() == most_choices) {
    return most;
  }
  const int64_t value = std::clamp(policy_(choices_, least, most), least, most);
  choices_.push_back({value, least, most});
  return value;
}

void search_paths(const std::function<Walk(Path&)>& walk) {
  if (Search search(walk); !search.enumerate()) {
    search.sample();
  }
}

} // namespace sennit::pipeline
