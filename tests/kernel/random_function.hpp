// Seeded random functions: acyclic branches of any shape, nested in loops and ifs, with memory.
#pragma once

#include "kernel/builder.hpp"

#include <algorithm>
#include <random>

namespace sennit::kernel {

/// Builds (index: i64, slots: i32[], table: i32[], x: i32, shared: i32) -> i32. An invocation reads
/// the table, and reads and writes only its own slots. No
/// arithmetic is simplified, so the result is a reference for the builder too.
class RandomFunction {
public:
  static constexpr int slots_per_invocation = 4;
  static constexpr int table_size = 8;

  static Function kernel(uint32_t seed) { return RandomFunction(seed, true).finish(); }
  /// Only (x: i32, shared: i32) -> i32, without memory, loops and ifs.
  static Function element_function(uint32_t seed) { return RandomFunction(seed, false).finish(); }

private:
  static constexpr Type number{ElementType::i32};

  /// The edges into a block, and the values that can be used at the start of each.
  struct Incoming {
    std::vector<Edge> edges;
    std::vector<Exprs> visible;
  };

  RandomFunction(uint32_t seed, bool whole_kernel) : random_(seed), whole_kernel_(whole_kernel) {}

  Function finish() {
    if (whole_kernel_) {
      index_ = b_.parameter(index_type);
      slots_ = b_.parameter(Type::buffer(number.element));
      table_ = b_.parameter(Type::buffer(number.element));
      array_ = b_.allocate(AddressSpace::invocation, number.element, 2);
      b_.store(array_, 0, b_.as(number, 1));
      b_.store(array_, 1, b_.as(number, 2));
    }
    const Expr x = b_.parameter(number);
    shared_ = b_.parameter(number);
    return b_.finish({region({x, shared_}, whole_kernel_ ? 2 : 0)});
  }

  int below(size_t count) { return static_cast<int>(random_() % count); }

  Expr pick(const Exprs& visible) {
    if (below(4) == 0) {
      return b_.as(number, below(5) - 1);
    }
    // Leaning towards the latest values keeps most of the code alive.
    return visible[std::max(below(visible.size()), below(visible.size()))];
  }

  Expr arithmetic(const Exprs& visible) {
    constexpr std::array ops{Op::add,     Op::add,     Op::subtract,  Op::multiply,
                             Op::divide,  Op::bit_or,  Op::remainder, Op::bit_and,
                             Op::bit_xor, Op::minimum, Op::shift_left};
    return b_.emit(ops.at(below(ops.size())), number, {pick(visible), pick(visible)});
  }

  Expr condition(const Exprs& visible) {
    const Expr left = below(3) == 0 ? shared_ : pick(visible);
    return b_.emit(Op::less, condition_type, {left, pick(visible)});
  }

  Expr slot() { return index_ * slots_per_invocation + below(slots_per_invocation); }

  Expr loop(Exprs visible, int depth) {
    const auto body = [&](Expr counter, const Exprs& carried) {
      visible.insert(visible.end(), {convert(counter, number.element), carried[0], carried[1]});
      return Exprs{carried[1], region(visible, depth)};
    };
    const Expr trips = convert((below(2) == 0 ? shared_ : pick(visible)) & 3, index_type.element);
    return b_.loop(0, trips, 1, {pick(visible), pick(visible)}, body)[0];
  }

  Expr repeat(Exprs visible, int depth) {
    const auto body = [&](const Exprs& carried) {
      visible.insert(visible.end(), carried.begin(), carried.end());
      const Expr value = region(visible, depth);
      const Expr goes_on = condition({carried[0], value});
      return Exprs{goes_on & (carried[0] < 3), carried[0] + 1, value};
    };
    return b_.repeat({pick(visible) & 3, pick(visible)}, body)[below(2)];
  }

  Expr use_array(const Exprs& visible) {
    const Expr place = convert(pick(visible) & 1, index_type.element);
    b_.store(array_, place, visible.back());
    return b_.load(array_, below(2));
  }

  Expr statement(const Exprs& visible, int depth) {
    const auto inner = [&] { return Exprs{region(visible, depth - 1)}; };
    switch (whole_kernel_ ? below(depth > 0 ? 14 : 11) : 0) {
    case 4:
      b_.store(slots_, slot(), visible.back());
      return visible.back();
    case 5: {
      const Expr mask = condition(visible);
      b_.store(slots_, slot(), visible.back(), mask);
      return visible.back();
    }
    case 6:
      return b_.load(slots_, slot());
    case 7:
      return b_.gather(table_, pick(visible) & (table_size - 1));
    case 8:
      return b_.atomic(static_cast<Atomic>(below(7)), slots_, slot(), visible.back());
    case 9:
      return b_.compare_exchange(slots_, slot(), pick(visible), visible.back());
    case 10:
      return use_array(visible);
    case 11:
      return loop(visible, depth - 1);
    case 12:
      return repeat(visible, depth - 1);
    case 13:
      return b_.if_else(condition(visible), inner, inner)[0];
    default:
      return arithmetic(visible);
    }
  }

  Exprs enter(const Incoming& incoming) {
    b_.start_block(incoming.edges);
    Exprs visible = incoming.visible.front();
    Exprs arriving;
    for (const Exprs& other : incoming.visible) {
      std::erase_if(visible, [&](Expr expr) {
        return std::ranges::count(other, expr.value, &Expr::value) == 0;
      });
      // The cases of one switch bring the same value.
      const size_t edge = arriving.size();
      const bool repeats =
          edge > 0 && incoming.edges[edge].source == incoming.edges[edge - 1].source;
      arriving.push_back(repeats ? arriving.back() : below(3) == 0 ? pick(other) : other.back());
    }
    visible.push_back(b_.phi(incoming.edges, arriving));
    return visible;
  }

  Expr region(Exprs visible, int depth) {
    const int last = below(depth == 0 && whole_kernel_ ? 4 : 10);
    std::vector<Incoming> blocks(last + 1);
    const auto connect = [&](Edge edge, int target) {
      blocks[target].edges.push_back(edge);
      blocks[target].visible.push_back(visible);
    };
    for (int block = 0; block <= last; ++block) {
      if (block > 0) {
        visible = enter(blocks[block]);
      }
      for (int count = below(3); count > 0; --count) {
        visible.push_back(statement(visible, depth));
      }
      if (block == last) {
        break;
      }
      // The next block must be reached, from here if from nowhere else.
      const int near =
          blocks[block + 1].edges.empty() ? block + 1 : block + 1 + below(last - block);
      const int far = block + 1 + below(last - block);
      if (near == far) {
        connect(b_.jump(), near);
        continue;
      }
      if (below(6) == 0) {
        const std::vector<Edge> cases = b_.switch_on(pick(visible), {-1, 0, 2});
        connect(cases[0], far);
        connect(cases[1], near);
        connect(cases[2], block + 1 + below(last - block));
        connect(cases[3], near);
        continue;
      }
      const std::array<Edge, 2> edges = b_.fork(condition(visible));
      const int side = below(2);
      connect(edges.at(side), near);
      connect(edges.at(1 - side), far);
    }
    return visible.back();
  }

  std::mt19937 random_;
  bool whole_kernel_;
  Builder b_{"random"};
  Expr index_;
  Expr slots_;
  Expr table_;
  Expr array_;
  Expr shared_;
};

} // namespace sennit::kernel
