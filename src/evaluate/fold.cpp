// Folds with the evaluator, and remembers the results by recipe.
#include "evaluate/fold.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "evaluate/evaluate.hpp"
#include "evaluate/fold_cache.hpp"
#include "graph/repeats.hpp"

#include <algorithm>

namespace sennit::graph {
namespace {

using Constants = std::vector<Constant>;

/// Shape arithmetic stays below this, so new shapes do not fill the cache with it.
constexpr int64_t fewest_cached_elements = 256;

bool is_costly(const Node& node, const Constants& operands) {
  const auto is_large = [](const Sizes& shape) { return volume(shape) >= fewest_cached_elements; };
  return is_large(node.type.shape) ||
         std::ranges::any_of(operands, is_large, [](const Constant& c) { return c.view.shape(); });
}

/// Weights may be as large as they come, and so may what is made of them element by element.
void limit_growth(const Node& node, const Constants& operands) {
  int64_t stored = 0;
  for (const Constant& operand : operands) {
    stored += operand.storage.size();
  }
  if (const Size count = volume(node.type.shape); count > stored) {
    limits::generated_elements.check(count);
  }
}

Constant compute(const Node& node, const Constants& operands, FoldCache* cache) {
  limit_growth(node, operands);
  const auto make = [&] {
    std::vector<Tensor> values;
    values.reserve(operands.size());
    for (const Constant& operand : operands) {
      values.push_back(operand.dense());
    }
    return evaluate(node, values);
  };
  const Digest recipe = digest_of(node.operation, node.type, node.prologue.function,
                                  node.epilogue.function, operands);
  if (cache != nullptr && is_costly(node, operands)) {
    return cache->find(recipe, make);
  }
  return {make(), View::dense(node.type.shape), recipe};
}

/// Leaving out the repeats also makes the recipe the same for every batch and image size.
std::optional<Constant> compute_distinct_elements(Node map, Constants operands, FoldCache* cache) {
  std::vector<View> views;
  views.reserve(operands.size());
  for (const Constant& operand : operands) {
    views.push_back(operand.view);
  }
  const Repeats repeats = Repeats::of(views, map.type.shape);
  for (Constant& operand : operands) {
    operand.view = repeats.removed_from(operand.view);
  }
  if (std::ranges::any_of(operands, &View::is_open, &Constant::view)) {
    return std::nullopt;
  }
  map.type.shape = repeats.distinct;
  Constant result = compute(map, operands, cache);
  const std::optional<View> view = repeats.restored();
  if (!view) {
    fail_internal("cannot join the digits ", repeats.digits, " into ", repeats.shape);
  }
  result.view = *view;
  return result;
}

std::optional<Constant> fold_node(const Graph& graph, const Node& node, FoldCache* cache) {
  Constants operands;
  for (const NodeId id : node.all_operands()) {
    operands.push_back(std::get<Constant>(graph[id].operation));
  }
  if (node.is<Map>()) {
    return compute_distinct_elements(node, std::move(operands), cache);
  }
  if (node.is_view()) {
    if (std::optional<View> view = apply_view(node, operands[0].view)) {
      return Constant{operands[0].storage, std::move(*view), operands[0].identity};
    }
  }
  if (node.has_open_sizes() || std::ranges::any_of(operands, &View::is_open, &Constant::view)) {
    return std::nullopt;
  }
  return compute(node, operands, cache);
}

class UncachedFolder final : public Folder {
public:
  std::optional<Constant> fold(const Graph& graph, const Node& node) override {
    return fold_node(graph, node, nullptr);
  }
};

} // namespace

std::optional<Constant> FoldCache::fold(const Graph& graph, const Node& node) {
  return fold_node(graph, node, this);
}

Folder& uncached_folder() {
  static UncachedFolder folder;
  return folder;
}

} // namespace sennit::graph
