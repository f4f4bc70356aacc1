#include "optimize/expand_sorts.hpp"

#include "ops/for_each_index.hpp"
#include "ops/tensors.hpp"
#include "optimize/rewrite.hpp"

#include <bit>

namespace sennit::optimize {
namespace {

using namespace ops;
using enum ElementType;

/// Sorted runs of keys, as [rows, runs, length], and where each key came from.
struct Runs {
  NodeId keys = 0;
  NodeId origins = 0;
};

/// Merges neighbouring runs, and keeps the first `limit` of each. Every key finds its place by a
/// binary search in the other run, and on a tie the earlier run goes first.
Runs merge_pairs(Builder& builder, const Runs& runs, int64_t limit) {
  const SizedType type = builder.type(runs.keys);
  const Size missing = type.shape[1] % 2;
  const NodeId keys = builder.pad(runs.keys, 1, 0, missing, builder.scalar(highest(type.element)));
  const NodeId origins = builder.pad(runs.origins, 1, 0, missing, filled(builder, i64, 0));
  const Sizes shape = builder.shape(keys);
  const Sizes merged{shape[0], shape[1] / 2, std::min<Size>(2 * shape[2], limit)};
  const NodeIds results =
      for_each_index(builder, "merge", shape, [&](Arrays& arrays, const Exprs& at) {
        kernel::Builder& code = arrays.code();
        const Array all = arrays.read(keys);
        const Expr key = all.load(at);
        const Expr length = all.extent(2);
        const Expr steps = arrays.argument(std::bit_width(static_cast<uint64_t>(shape[2])));
        const auto narrow = [&](Expr step, const Exprs& before) {
          const Expr probe = before[0] + (code.index(1) << (steps - 1 - step));
          const Expr other = all.load({at[0], at[1] ^ 1, minimum(probe, length) - 1});
          const Expr precedes = (other < key) | (equal(other, key) & equal(at[1] & 1, 1));
          return Exprs{select((probe <= length) & precedes, probe, before[0])};
        };
        const Exprs place{at[0], at[1] >> 1,
                          at[2] + code.loop(0, steps, 1, {code.index(0)}, narrow)[0]};
        const Array merged_keys = arrays.write({type.element, merged});
        code.if_then(place[2] < merged_keys.extent(2), [&] {
          merged_keys.store(place, key);
          arrays.write({i64, merged}).store(place, arrays.read(origins).load(at));
        });
      });
  return {results[0], results[1]};
}

NodeId merge_sort(Builder& builder, NodeId keys, int64_t count) {
  Sizes shape = builder.shape(keys);
  const Sizes singles{count_of(shape, 0, shape.size() - 1), shape.back(), 1};
  Runs runs{builder.reshape(keys, singles),
            builder.broadcast(positions(builder, shape.back(), 2), singles)};
  while (builder.shape(runs.keys)[1] > 1) {
    runs = merge_pairs(builder, runs, count);
  }
  shape.back() = count;
  return builder.reshape(runs.origins, shape);
}

} // namespace

std::optional<Graph> expand_sorts(const Graph& graph, graph::Folder& folder) {
  return Rewriter::apply(graph, folder,
                         [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
                           const auto* sort = graph[id].as<graph::PartialSort>();
                           if (sort == nullptr) {
                             return std::nullopt;
                           }
                           const NodeId keys = rewriter[graph[id].operands[0]];
                           return merge_sort(rewriter.builder(), keys, sort->count);
                         });
}

} // namespace sennit::optimize
