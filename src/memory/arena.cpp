#include "memory/arena.hpp"

#include "base/allocation.hpp"
#include "memory/free_ranges.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <numeric>

namespace sennit::memory {
namespace {

using Lifetimes = std::vector<std::optional<Lifetime>>;

/// A slot at its nominal size.
struct Block {
  int64_t bytes = 0;
  Lifetime lifetime;
  int64_t offset = 0;

  int64_t duration() const { return static_cast<int64_t>(lifetime.last - lifetime.first) + 1; }
};

/// Whether the step reads `root` only as the very elements that it is about to store.
bool reads_in_step_with_result(const Step& step, RootId root) {
  const View& written = step.result.pieces[0].view;
  return std::ranges::all_of(step.operands, [&](const Operand& operand) {
    const Storage& storage = operand.storage;
    return std::ranges::count(storage.pieces, root, &Piece::root) == 0 ||
           (operand.elementwise && storage.is_whole() && storage.pieces[0].view == written);
  });
}

/// The root whose memory `result` can take over in the step that first writes it.
std::optional<RootId> find_in_place_source(const Schedule& schedule, const Lifetimes& lifetimes,
                                           RootId result) {
  const size_t turn = lifetimes[result]->first;
  const Step& step = schedule.steps[turn];
  const Root& target = schedule.roots[result];
  if (!step.result.is_whole()) {
    return std::nullopt;
  }
  for (const Operand& operand : step.operands) {
    const RootId id = operand.storage.pieces[0].root;
    const Root& root = schedule.roots[id];
    if (root.space == runtime::Space::arena && lifetimes[id]->last == turn &&
        root.size.always_equals(target.size) && root.bytes().always_equals(target.bytes()) &&
        reads_in_step_with_result(step, id)) {
      return id;
    }
  }
  return std::nullopt;
}

/// For each slot, the others that are live at some same time.
std::vector<std::vector<size_t>> find_interferences(const std::vector<Block>& slots) {
  std::vector<std::vector<size_t>> interferences(slots.size());
  for (size_t a = 0; a < slots.size(); ++a) {
    // Slots are in the order of their first step.
    for (size_t b = a + 1; b < slots.size() && slots[b].lifetime.first <= slots[a].lifetime.last;
         ++b) {
      interferences[a].push_back(b);
      interferences[b].push_back(a);
    }
  }
  return interferences;
}

/// Puts each slot, by falling priority, into the lowest gap that the interfering slots leave.
int64_t pack(std::vector<Block>& slots, const std::vector<std::vector<size_t>>& interferences,
             int64_t (*priority)(const Block&)) {
  std::vector<size_t> order = identity_order(slots.size());
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return priority(slots[i]); });
  std::vector<bool> placed(slots.size());
  int64_t top = 0;
  for (const size_t i : order) {
    std::vector<std::pair<int64_t, int64_t>> taken;
    for (const size_t interfering : interferences[i]) {
      if (placed[interfering]) {
        taken.emplace_back(slots[interfering].offset,
                           slots[interfering].offset + slots[interfering].bytes);
      }
    }
    std::ranges::sort(taken);
    int64_t offset = 0;
    for (const auto& [begin, end] : taken) {
      offset = offset + slots[i].bytes > begin ? std::max(offset, end) : offset;
    }
    slots[i].offset = offset;
    placed[i] = true;
    top = std::max(top, checked_add(offset, slots[i].bytes));
  }
  return top;
}

/// Whether so many slots are live together that comparing each with those that interfere takes
/// quadratic time.
bool is_crowded(const std::vector<Block>& slots) {
  constexpr int64_t most_pairs_for_each = 64;
  int64_t pairs = 0;
  for (auto slot = slots.begin(); slot != slots.end(); ++slot) {
    const auto end =
        std::ranges::upper_bound(slot, slots.end(), slot->lifetime.last, {},
                                 [](const Block& other) { return other.lifetime.first; });
    pairs += end - slot - 1;
  }
  return pairs > most_pairs_for_each * std::ssize(slots);
}

/// Allocates and frees as a run would, with no look ahead.
void pack_in_order(std::vector<Block>& slots) {
  FreeRanges free;
  std::multimap<size_t, const Block*> by_last_step;
  for (Block& slot : slots) {
    while (!by_last_step.empty() && by_last_step.begin()->first < slot.lifetime.first) {
      const Block& dead = *by_last_step.extract(by_last_step.begin()).mapped();
      free.give_back(dead.offset, dead.bytes);
    }
    slot.offset = free.take(slot.bytes);
    by_last_step.emplace(slot.lifetime.last, &slot);
  }
}

/// The problem is NP-hard, and no greedy order wins on every graph, so the best of a few is kept.
void pack_tightly(std::vector<Block>& slots) {
  constexpr std::array<int64_t (*)(const Block&), 4> priorities{
      [](const Block& slot) { return slot.bytes; },
      [](const Block& slot) { return slot.bytes / int64_t{cache_line_bytes} * slot.duration(); },
      [](const Block& slot) { return slot.duration(); },
      [](const Block& slot) { return static_cast<int64_t>(slot.lifetime.last); },
  };
  const std::vector<std::vector<size_t>> interferences = find_interferences(slots);
  int64_t best = std::numeric_limits<int64_t>::max();
  std::vector<Block> trial = slots;
  for (const auto priority : priorities) {
    if (const int64_t top = pack(trial, interferences, priority); top < best) {
      best = top;
      slots = trial;
    }
  }
}

/// Keeps the order of the blocks, and puts each slot on top of those below that it interferes with.
/// That holds at every shape.
Sizes stack(const std::vector<Slot>& slots, const std::vector<Block>& blocks) {
  std::vector<size_t> order = identity_order(slots.size());
  std::ranges::stable_sort(order, {}, [&](size_t i) { return blocks[i].offset; });
  // From each of these steps up to the next, where the slots so far end.
  std::map<size_t, Size> tops{{0, 0}};
  const auto split_at = [&](size_t step) {
    return tops.emplace(step, std::prev(tops.upper_bound(step))->second).first;
  };
  Sizes offsets(slots.size());
  for (const size_t i : order) {
    const auto first = split_at(slots[i].lifetime.first);
    const auto end = split_at(slots[i].lifetime.last + 1);
    for (auto top = first; top != end; ++top) {
      offsets[i] = max(offsets[i], top->second);
    }
    tops.erase(std::next(first), end);
    first->second = checked_add(offsets[i], slots[i].bytes);
  }
  return offsets;
}

} // namespace

Lifetimes find_lifetimes(const Schedule& schedule) {
  Lifetimes lifetimes(schedule.roots.size());
  for (size_t turn = 0; turn < schedule.steps.size(); ++turn) {
    const auto touch = [&](const Storage& storage) {
      for (const Piece& piece : storage.pieces) {
        std::optional<Lifetime>& lifetime = lifetimes[piece.root];
        lifetime = Lifetime{lifetime ? lifetime->first : turn, turn};
      }
    };
    std::ranges::for_each(schedule.steps[turn].results(), touch);
    for (const Operand& operand : schedule.steps[turn].operands) {
      touch(operand.storage);
    }
  }
  return lifetimes;
}

void assign_arena(Schedule& schedule, bool update_in_place) {
  const Lifetimes lifetimes = find_lifetimes(schedule);
  std::vector<RootId> roots;
  for (RootId id = 0; id < schedule.roots.size(); ++id) {
    if (schedule.roots[id].space == runtime::Space::arena && lifetimes[id]) {
      roots.push_back(id);
    }
  }
  std::ranges::stable_sort(roots, {}, [&](RootId id) { return lifetimes[id]->first; });

  std::vector<Slot>& slots = schedule.slots;
  slots.clear();
  std::vector<size_t> slot_of(schedule.roots.size());
  for (const RootId id : roots) {
    if (const auto source =
            update_in_place ? find_in_place_source(schedule, lifetimes, id) : std::nullopt) {
      slot_of[id] = slot_of[*source];
      slots[slot_of[id]].lifetime.last = lifetimes[id]->last;
    } else {
      slot_of[id] = slots.size();
      slots.push_back({round_up(schedule.roots[id].bytes(), cache_line_bytes), *lifetimes[id]});
    }
  }

  std::vector<Block> blocks;
  blocks.reserve(slots.size());
  for (const Slot& slot : slots) {
    blocks.push_back({slot.bytes.nominal(), slot.lifetime});
  }
  is_crowded(blocks) ? pack_in_order(blocks) : pack_tightly(blocks);
  const Sizes offsets = stack(slots, blocks);
  schedule.arena_bytes = 0;
  for (const RootId id : roots) {
    schedule.roots[id].offset = offsets[slot_of[id]];
    schedule.arena_bytes =
        max(schedule.arena_bytes, offsets[slot_of[id]] + slots[slot_of[id]].bytes);
  }
}

int64_t peak_live_bytes(const Schedule& schedule) {
  std::vector<int64_t> live(schedule.steps.size() + 1);
  for (const Slot& slot : schedule.slots) {
    live[slot.lifetime.first] += slot.bytes;
    live[slot.lifetime.last + 1] -= slot.bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  return std::ranges::max(live);
}

} // namespace sennit::memory
