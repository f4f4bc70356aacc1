// For each row:
//
//   find a bound that enough keys are within
//   for each vector of keys:
//     for each such key that is less than the greatest so far: replace that one in a heap
//   empty the heap, from the greatest key to the least
#include "backend/cpu/generate/partial_sort.hpp"

#include "backend/common/rows.hpp"
#include "backend/cpu/generate/sweep.hpp"

#include <limits>

namespace sennit::cpu {
namespace {

using enum ElementType;

/// A key and its position, ordered by both: one word if they fit, and otherwise two.
using Entry = Exprs;

Expr precedes(const Entry& a, const Entry& b) {
  return a.size() == 1 ? a[0] < b[0] : (a[0] < b[0]) | (equal(a[0], b[0]) & (a[1] < b[1]));
}

/// Has its greatest entry on top.
class Heap {
public:
  Heap(Writer& writer, ElementType key, Size length, int64_t count)
      : w_(writer), key_(key), is_packed_(size_of(key) <= 4 && key != u32 &&
                                          length < std::numeric_limits<int32_t>::max()) {
    // A search reads up to two entries past the end.
    words_.push_back(writer.scratch(is_packed_ ? i64 : key, count + 2));
    if (!is_packed_) {
      words_.push_back(writer.scratch(i64, count + 2));
    }
  }

  Entry entry(Expr key, Expr position) const {
    return is_packed_ ? Entry{convert(key, i64) << 32 | position} : Entry{key, position};
  }
  Expr key_of(const Entry& entry) const {
    return is_packed_ ? convert(entry[0] >> 32, key_) : entry[0];
  }
  Expr position_of(const Entry& entry) const {
    return is_packed_ ? entry[0] & 0xffffffff : entry[1];
  }

  Entry load(Operand slot) const {
    Entry entry;
    for (const Expr words : words_) {
      entry.push_back(w_.load(words, slot));
    }
    return entry;
  }

  /// With entries that follow all real ones.
  void fill(Expr size) const {
    const Entry last =
        entry(w_.constant(highest(key_)), w_.index(highest(is_packed_ ? i32 : i64).to_integer()));
    w_.loop(0, size, 1, [&](Expr slot) {
      for (size_t i = 0; i < last.size(); ++i) {
        w_.store(words_[i], slot, last[i]);
      }
    });
  }

  void replace_top(const Entry& entry, Expr size) const {
    w_.repeat({w_.index(0)}, [&](const Exprs& hole) {
      const Expr left = minimum(hole[0] * 2 + 1, size);
      Entry greater = load(left);
      const Entry right = load(left + 1);
      const Expr goes_right = (left + 1 < size) & precedes(greater, right);
      const Expr child = left + convert(goes_right, i64);
      for (size_t i = 0; i < entry.size(); ++i) {
        greater[i] = is_packed_ ? select(left + 1 < size, maximum(greater[i], right[i]), greater[i])
                                : select(goes_right, right[i], greater[i]);
      }
      const Expr sinks = (child < size) & precedes(entry, greater);
      for (size_t i = 0; i < entry.size(); ++i) {
        w_.store(words_[i], hole[0], select(sinks, greater[i], entry[i]));
      }
      return Exprs{sinks, child};
    });
  }

private:
  Writer& w_;
  ElementType key_;
  bool is_packed_;
  Exprs words_;
};

} // namespace

void emit_partial_sort(Writer& w, const graph::Node& node, const memory::Step& step) {
  const auto [input, output] = row_ports(node, step);
  const Sizes outer = part_of(input.shape(), 0, input.shape().size() - 1);
  const Size length = input.shape().back();
  const int64_t count = node.as<graph::PartialSort>()->count;
  const PortAccess source(w, input, {outer.size()});
  const PortAccess sink(w, output, {outer.size()});
  const Heap heap(w, input.element_after(), length, count);
  const Expr size = w.argument(count);
  const Range row{w.index(0), w.argument(length)};

  const auto offer = [&](Expr keys, Expr first, Expr candidates) {
    w.repeat({candidates}, [&](const Exprs& left) {
      const Expr lane = first_true(left[0]);
      const Entry entry = heap.entry(pick(keys, lane), first + convert(lane, i64));
      w.if_then(precedes(entry, heap.load(0)), [&] { heap.replace_top(entry, size); });
      const Expr rest = left[0] & (w.lane_index({i32, w.lanes()}) > lane);
      return Exprs{any(rest), rest};
    });
  };
  // The least keys of at least `count` groups are that many, so the greatest of them is a bound.
  const ElementType element = input.element_after();
  const Expr groups = w.argument(round_up(count, w.lanes()));
  const Expr minima = w.scratch(element, round_up(count, w.lanes()));
  const auto find_bound = [&](const Exprs& at) {
    const Expr none = w.constant(highest(element), w.lanes());
    w.loop(0, groups, w.lanes(), [&](Expr group) { w.store(minima, group, none); });
    w.loop(0, row.end - groups + 1, groups, [&](Expr first) {
      w.loop(0, groups, w.lanes(), [&](Expr group) {
        const Expr keys = source.load(joined(at, {first + group}), {w.lanes()});
        w.store(minima, group, minimum(keys, w.load(minima, group, w.lanes())));
      });
    });
    const Exprs greatest =
        w.loop(0, groups, w.lanes(), {w.constant(lowest(element), w.lanes())},
               [&](Expr group, const Exprs& so_far) {
                 return Exprs{maximum(so_far[0], w.load(minima, group, w.lanes()))};
               });
    return reduce_lanes(greatest[0], kernel::maximum);
  };
  constexpr int64_t work_per_result = 256;
  sweep(w, outer, identity_order(outer.size()), 1, length + work_per_result * count,
        [&](const Exprs& at, const Lanes&) {
          heap.fill(size);
          const Expr bound = find_bound(at);
          for_lanes(w, row, w.lanes(), true, [&](Expr first, const Lanes& lanes) {
            const Expr keys = source.load(joined(at, {first}), lanes);
            // A key that equals the top's comes later, and counts only while the top is a filler.
            const Entry top = heap.load(0);
            const Expr is_less = (keys < heap.key_of(top)) | (heap.position_of(top) >= row.end);
            const Expr candidates = both(lanes.mask, is_less & (keys <= bound));
            w.if_then(any(candidates), [&] { offer(keys, first, candidates); });
          });
          w.loop(0, size, 1, [&](Expr done) {
            const Expr last = size - 1 - done;
            sink.store(joined(at, {last}), {}, heap.position_of(heap.load(0)));
            heap.replace_top(heap.load(last), last);
          });
        });
}

} // namespace sennit::cpu
