// Searches the choices that a run can make, such as its sizes and branches, for those that need a
// plan which no other has needed. It knows nothing of models, and gives the same answer every time.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace sennit::pipeline {

/// The choices of one run. Which come later, and their ranges, may depend on the earlier ones.
class Path {
public:
  struct Choice {
    std::int64_t value = 0;
    std::int64_t least = 0;
    std::int64_t most = 0;
  };
  using Choices = std::vector<Choice>;
  /// Its answer is clamped to the range.
  using Policy =
      std::function<std::int64_t(const Choices& before, std::int64_t least, std::int64_t most)>;

  explicit Path(Policy policy) : policy_(std::move(policy)) {}

  /// Both ends count.
  std::int64_t choose(std::int64_t least, std::int64_t most);
  const Choices& choices() const { return choices_; }

private:
  Policy policy_;
  Choices choices_;
};

struct Walk {
  bool found_plan = false;
  /// A measure of its time: one for the run, and one for each stage or host operator.
  std::int64_t steps = 1;
};

/// Tries every path if there are few enough. Otherwise it works as a coverage-guided fuzzer does:
/// it varies each choice of every path that found a plan, and then tries random paths until many in
/// a row have found none.
void search_paths(const std::function<Walk(Path&)>& walk);

} // namespace sennit::pipeline
