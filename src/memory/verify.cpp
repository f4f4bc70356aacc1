// The invariants:
//  - Every view stays inside its root, and every arena root inside the arena.
//  - Every piece lies inside its tensor, and those of an operand hold each element exactly once.
//  - Inputs and constants are never written.
//  - No element of a root is written twice, or read before an earlier step has written it.
//  - A shader updates only elements that were written for it, and that no step has read.
//  - Every element of an output is written.
//  - Roots that share arena bytes are never live together, except in the one step that reads the
//    last of one element by element as it writes the same elements of the other.
#include "memory/verify.hpp"

#include "base/allocation.hpp"
#include "base/element.hpp"
#include "base/error.hpp"
#include "base/stop.hpp"
#include "base/tape.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <map>
#include <numeric>

namespace sennit::memory {
namespace {

/// The set of elements that a view touches: runs of neighbours, repeated along a lattice.
struct Footprint {
  int64_t first = 0;
  int64_t last = 0;
  int64_t run = 1;
  Factors lattice;
  bool repeats = false;

  explicit Footprint(const View& view) : first(view.offset) {
    for (const Factors& factors : view.axes) {
      for (const Factor& factor : factors) {
        first += std::min<int64_t>(factor.stride, 0) * (factor.extent - 1);
        repeats = repeats || factor.stride == 0;
        if (factor.stride != 0) {
          lattice.push_back({factor.extent, magnitude(factor.stride)});
        }
      }
    }
    std::ranges::sort(lattice, std::greater{}, &Factor::stride);
    for (; !lattice.empty() && lattice.back().stride == run; lattice.pop_back()) {
      run *= lattice.back().extent;
    }
    last = first + run - 1;
    for (const Factor& factor : lattice) {
      last += factor.stride * (factor.extent - 1);
    }
  }

  /// The largest number of elements that are always touched or left alone together.
  int64_t grain() const {
    int64_t common = std::gcd(first, run);
    for (const Factor& factor : lattice) {
      common = std::gcd(common, static_cast<int64_t>(factor.stride));
    }
    return common;
  }
};

enum class Access : std::uint8_t { read, write, update };

struct Use {
  size_t step = 0;
  Access access = Access::read;
  Footprint footprint;
};

/// Which elements of one root have been touched in some way, a byte for each grain of them.
/// That can be nearly as much as the root itself, so it counts against the memory limit.
class Marks {
public:
  Marks(int64_t size, int64_t grain)
      : grain_(grain), count_(size / grain), cells_(allocate(count_)) {}

  bool has_all(const Footprint& footprint) { return visit(footprint, 0, false); }
  bool has_none(const Footprint& footprint) { return visit(footprint, 1, false); }
  /// Returns whether none had been marked.
  bool mark(const Footprint& footprint) { return visit(footprint, 1, true); }

private:
  /// Returns whether no cell held `unwanted`.
  bool visit(const Footprint& footprint, char unwanted, bool marks) {
    bool is_absent = true;
    const int64_t run = footprint.run / grain_;
    for_each_run(footprint.lattice, footprint.first, [&](int64_t first) {
      throw_if_stopped();
      std::byte* cells = cells_.get() + first / grain_;
      is_absent = is_absent && std::memchr(cells, unwanted, run) == nullptr;
      std::memset(cells, 1, marks ? run : 0);
    });
    return is_absent;
  }

  static void for_each_run(std::span<const Factor> lattice, int64_t first, const auto& action) {
    if (lattice.empty()) {
      return action(first);
    }
    const int64_t stride = lattice[0].stride;
    for (int64_t i = 0, extent = lattice[0].extent; i < extent; ++i) {
      for_each_run(lattice.subspan(1), first + i * stride, action);
    }
  }

  int64_t grain_;
  size_t count_;
  std::shared_ptr<std::byte> cells_;
};

bool lies_inside(const Piece& piece, const Sizes& shape) {
  bool inside = piece.origin.size() == shape.size() && piece.view.rank() == shape.size();
  for (size_t axis = 0; inside && axis < shape.size(); ++axis) {
    inside = piece.origin[axis] >= 0 && piece.end(axis) <= shape[axis];
  }
  return inside;
}

bool overlap(const Piece& a, const Piece& b) {
  for (size_t axis = 0; axis < a.origin.size(); ++axis) {
    if (a.end(axis) <= b.origin[axis] || b.end(axis) <= a.origin[axis]) {
      return false;
    }
  }
  return true;
}

void verify_cover(const Storage& operand, size_t step) {
  ensure(operand.stored_elements() == element_count(operand.shape()), "step ", step,
         " reads an operand whose pieces do not add up");
  for (size_t i = 0; i < operand.pieces.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      ensure(!overlap(operand.pieces[i], operand.pieces[j]), "step ", step,
             " reads an operand whose pieces overlap");
    }
  }
}

bool can_hold(const Root& root, ElementType element) {
  return root.element == element || (root.space == Space::arena && is_float(root.element) &&
                                     size_of(root.element) == 2 && element == ElementType::f32);
}

/// By root, in the order in which they happen.
std::vector<std::vector<Use>> collect_uses(const Schedule& schedule) {
  std::vector<std::vector<Use>> uses(schedule.roots.size());
  for (size_t step = 0; step < schedule.steps.size(); ++step) {
    const auto record = [&](const Storage& storage, Access access) {
      for (const Piece& piece : storage.pieces) {
        ensure(piece.root < uses.size() &&
                   can_hold(schedule.roots[piece.root], storage.type.element),
               "step ", step, " uses a root that is missing or of another type");
        ensure(lies_inside(piece, storage.shape()), "step ", step,
               " has a piece that lies outside its tensor");
        uses[piece.root].push_back({step, access, Footprint(piece.view)});
      }
    };
    std::vector<Storage> results = schedule.steps[step].results();
    for (const Operand& operand : schedule.steps[step].operands) {
      record(operand.storage, operand.updated ? Access::update : Access::read);
      verify_cover(operand.storage, step);
      ensure(!operand.updated || std::erase(results, operand.storage) == 1, "step ", step,
             " updates an operand that is not one of its results");
    }
    for (const Storage& result : results) {
      record(result, Access::write);
    }
  }
  return uses;
}

void verify_updates(const Root& root, const std::vector<Use>& uses, int64_t grain) {
  Marks read(root.size, grain);
  for (const Use& use : uses) {
    if (use.access == Access::read) {
      read.mark(use.footprint);
    }
    ensure(use.access != Access::update || read.has_none(use.footprint), "step ", use.step,
           " updates elements of '", root.name, "' that are read as they were too");
  }
}

void verify_contents(const Root& root, const std::vector<Use>& uses) {
  const bool is_given = root.space == Space::input || root.space == Space::constant;
  int64_t grain = root.size;
  for (const Use& use : uses) {
    ensure(use.footprint.first >= 0 && use.footprint.last < root.size, "step ", use.step,
           " reaches outside '", root.name, "'");
    const bool writes = use.access != Access::read;
    ensure(!writes || !is_given, "step ", use.step, " writes the read-only '", root.name, "'");
    ensure(!writes || !use.footprint.repeats, "step ", use.step, " writes through a broadcast");
    grain = std::gcd(grain, use.footprint.grain());
  }
  if (is_given || root.size == 0) {
    return;
  }
  const Footprint tensor(root.used.value_or(View::dense({root.size})));
  grain = std::gcd(grain, tensor.grain());
  Marks written(root.size, grain);
  for (const Use& use : uses) {
    const bool writes = use.access == Access::write;
    ensure(writes ? written.mark(use.footprint) : written.has_all(use.footprint), "step ", use.step,
           writes ? " writes" : " reads", " elements of '", root.name, "' that were ",
           writes ? "already" : "never", " written");
  }
  if (std::ranges::count(uses, Access::update, &Use::access) != 0) {
    verify_updates(root, uses, grain);
  }
  ensure(root.space != Space::output || written.has_all(tensor), "part of the output '", root.name,
         "' is never written");
}

bool is_update_in_place(const Schedule& schedule, size_t turn, RootId dying, RootId born) {
  const Step& step = schedule.steps[turn];
  const Root& before = schedule.roots[dying];
  const Root& after = schedule.roots[born];
  if (before.offset != after.offset || size_of(before.element) != size_of(after.element) ||
      !step.result.is_whole() || step.result.pieces[0].root != born) {
    return false;
  }
  Piece mirror = step.result.pieces[0];
  mirror.root = dying;
  for (const Operand& operand : step.operands) {
    for (const Piece& piece : operand.storage.pieces) {
      if (piece.root == dying && !(operand.elementwise && piece == mirror)) {
        return false;
      }
    }
  }
  return true;
}

void verify_arena(const Schedule& schedule, const std::vector<std::vector<Use>>& uses) {
  std::multimap<size_t, RootId> births;
  for (RootId id = 0; id < schedule.roots.size(); ++id) {
    if (schedule.roots[id].space == Space::arena && !uses[id].empty()) {
      births.emplace(uses[id].front().step, id);
    }
  }
  // By offset, the roots that nothing has overwritten yet. They lie apart.
  std::map<size_t, RootId> intact;
  const auto end_of = [&](RootId id) -> size_t {
    return schedule.roots[id].offset + schedule.roots[id].bytes();
  };
  for (const auto& [turn, id] : births) {
    const Root& root = schedule.roots[id];
    ensure(end_of(id) <= schedule.arena_bytes, "'", root.name, "' ends outside the arena");
    auto interfering = intact.lower_bound(root.offset);
    if (interfering != intact.begin() && end_of(std::prev(interfering)->second) > root.offset) {
      --interfering;
    }
    for (; interfering != intact.end() && interfering->first < end_of(id);
         interfering = intact.erase(interfering)) {
      const RootId other = interfering->second;
      const size_t last = uses[other].back().step;
      ensure(last < turn || (last == turn && is_update_in_place(schedule, turn, other, id)), "'",
             root.name, "' and '", schedule.roots[other].name,
             "' share bytes while both are live in step ", turn);
    }
    intact.emplace(root.offset, id);
  }
}

} // namespace

void verify(const Schedule& schedule) {
  const SizeScope scope(SizeScope::values());
  const std::vector<std::vector<Use>> uses = collect_uses(schedule);
  for (RootId id = 0; id < schedule.roots.size(); ++id) {
    verify_contents(schedule.roots[id], uses[id]);
  }
  verify_arena(schedule, uses);
}

} // namespace sennit::memory
