#include "backend/vulkan/select/product.hpp"

#include "base/spell.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

/// What the speed of any kernel depends on.
std::string describe(const Problem& problem) {
  std::string description = text(spell(problem.window), problem.groups, spell(problem.compressed));
  for (const memory::Storage* storage :
       {&problem.input.storage, &problem.output.storage, &problem.weights}) {
    description += text(" planar=", is_planar(*storage));
    for (const Size extent : storage->shape()) {
      description += text(' ', extent.typical());
    }
  }
  return description;
}

} // namespace

ProductChoice choose_product(const Problem& problem, const Settings& settings) {
  std::vector<decltype(ProductChoice::kernel)> candidates;
  std::string description = describe(problem);
  const auto take = [&](const auto& ranked, size_t until) {
    for (size_t i = 0; i < ranked.size() && candidates.size() < until; ++i) {
      candidates.emplace_back(ranked[i]);
      description += spell(ranked[i]);
    }
  };
  // Where matrix instructions are slow, only timing can tell, so the last candidate has none.
  take(rank_cooperative(problem, settings), most_candidates - 1);
  take(rank_tiled(problem, settings), most_candidates);
  if (candidates.size() < most_candidates) {
    take(rank_direct(problem, settings), most_candidates);
  }
  const Digest key = Digest::of(description);
  return {candidates[std::min(settings.pick(key), candidates.size() - 1)], key};
}

} // namespace sennit::vulkan
