#include "vectorize/frontier.hpp"

#include <algorithm>
#include <set>

namespace sennit::vectorize {

using namespace kernel;

namespace {

/// Every phi of a deep nest would otherwise write down and price the masks of all within it.
constexpr int most_inner_phis = 32;

/// Each lane that reaches the phi passes exactly one labelled edge, and gets that value.
class Labels {
public:
  Labels(Masks& masks, Term phi) : masks_(masks), flow_(masks.flow()) { label_edges_of(phi); }

  /// Moves labels up as far as `root`, from the last block to the first.
  void lift(BlockId root, BlockId join) {
    find_blocks_that_reach(root, join);
    int inner_phis = 0;
    while (!pending_.empty() && *pending_.rbegin() != root) {
      const BlockId block = pending_.extract(std::prev(pending_.end())).value();
      const std::optional<Term> value = common_label(block);
      if (!value) {
        continue;
      }
      const bool looks_through =
          inner_phis < most_inner_phis && can_look_through(*value, block, root);
      inner_phis += looks_through ? 1 : 0;
      if (!looks_through && flow_.post_dominates(block, root)) {
        return; // It is the only label.
      }
      for (const BlockId target : masks_.terminator(block).blocks) {
        labels_.erase({block, target});
      }
      looks_through ? label_edges_of(*value) : label_frontier(block, *value);
    }
  }

  Term blend(BlockId root) {
    Terms& terms = masks_.terms();
    struct Share {
      Term value;
      Term mask = never;
    };
    std::vector<Share> shares;
    for (const auto& [edge, value] : labels_) {
      auto share = std::ranges::find(shares, value, &Share::value);
      share = share == shares.end() ? shares.insert(share, {value}) : share;
      share->mask = terms.either(share->mask, masks_.edge_mask(root, edge.first, edge.second));
    }
    // One value needs no mask, as it is what the others leave over.
    const auto rest = std::ranges::max_element(
        shares, std::less{}, [&](const Share& share) { return terms.cost(share.mask); });
    Term result = rest->value;
    shares.erase(rest);
    for (const auto& [value, mask] : shares) {
      result = terms.choice(mask, value, result);
    }
    return result;
  }

private:
  void label(BlockId source, BlockId target, Term value) {
    labels_[{source, target}] = value;
    pending_.insert(source);
  }

  void label_edges_of(Term phi) {
    const BlockId block = masks_.definition_of(phi)->block;
    for (const BlockId source : flow_.predecessors(block)) {
      label(source, block, masks_.arriving(phi, source));
    }
  }

  /// Labels the edges after which a lane is bound to reach `block`.
  void label_frontier(BlockId block, Term value) {
    for (std::set<BlockId> bound{block}; !bound.empty();) {
      const BlockId target = bound.extract(std::prev(bound.end())).value();
      for (const BlockId source : flow_.predecessors(target)) {
        if (flow_.post_dominates(block, source)) {
          bound.insert(source);
        } else {
          label(source, target, value);
        }
      }
    }
  }

  void find_blocks_that_reach(BlockId root, BlockId join) {
    reaches_.assign(join + 1, false);
    reaches_[join] = true;
    for (BlockId block = join; block > root; --block) {
      for (const BlockId source : flow_.predecessors(block)) {
        reaches_[source] = reaches_[source] || reaches_[block];
      }
    }
  }

  /// An edge that never reaches the phi agrees with any label.
  std::optional<Term> common_label(BlockId block) const {
    std::optional<Term> common;
    for (const BlockId target : masks_.terminator(block).blocks) {
      if (target >= reaches_.size() || !reaches_[target]) {
        continue;
      }
      const auto label = labels_.find({block, target});
      if (label == labels_.end() || label->second != common.value_or(label->second)) {
        return std::nullopt;
      }
      common = label->second;
    }
    return common;
  }

  bool can_look_through(Term value, BlockId block, BlockId root) const {
    const Definition* inner = masks_.definition_of(value);
    return inner != nullptr && inner->is(Op::phi) && inner->users == 1 && !inner->is_in_reduction &&
           inner->block > root && flow_.post_dominates(block, inner->block);
  }

  Masks& masks_;
  const ControlFlow& flow_;
  /// By source and target.
  std::map<std::pair<BlockId, BlockId>, Term> labels_;
  std::set<BlockId> pending_;
  std::vector<bool> reaches_;
};

} // namespace

Term blend_by_edges(Masks& masks, Term phi) {
  return Labels(masks, phi).blend(0);
}

Term blend_by_frontier(Masks& masks, Term phi) {
  const BlockId join = masks.definition_of(phi)->block;
  const BlockId root = masks.flow().immediate_dominator(join);
  Labels labels(masks, phi);
  labels.lift(root, join);
  return labels.blend(root);
}

} // namespace sennit::vectorize
