// Seeded random control-flow graphs whose conditions are the bits of the invocation's number, so
// that running all invocations tries every assignment of them.
#pragma once

#include "kernel/builder.hpp"
#include "kernel/interpret.hpp"
#include "vectorize/vectorize.hpp"

#include <algorithm>
#include <random>

namespace sennit::vectorize {

/// Blocks assign to variables, and phis merge those as SSA construction would. Half of the graphs
/// are nests of ifs, and half have any acyclic shape. A workgroup is one vector.
class RandomControlFlow {
public:
  /// With `has_effects` there are also loops, loads, stores, and conditions that lanes share.
  RandomControlFlow(uint32_t seed, int lanes, bool has_effects)
      : random_(seed), lanes_(lanes), has_effects_(has_effects), is_structured_(below(2) == 0) {
    const Expr group = b_.parameter(number);
    Exprs ids;
    std::generate_n(std::back_inserter(ids), 5, [&] { return b_.parameter(number); });
    first_ = group * lanes;
    id_ = first_ + ids[2];
    memory_ = b_.parameter(kernel::Type::buffer(number.element));
    Variables variables{.data = {value(), value()}};
    region(variables, 0);
    for (int slot = 0; slot < (has_effects ? 2 : 1); ++slot) {
      b_.store(memory_, place(slot), variables.data[slot]);
    }
    function_ = b_.finish();
  }

  const kernel::Function& function() const { return function_; }

  Tensor new_memory() const {
    Tensor memory(number.element, {slots * most_invocations});
    std::ranges::fill(memory.values<int>(), -1);
    return memory;
  }

  void interpret(const Tensor& memory) const {
    interpret_workgroups(function_, {groups(), 1, 1}, {lanes_, 1, 1}, {memory});
  }

  void emit_vectorized(kernel::Builder& builder, kernel::Expr memory,
                       const Options& options) const {
    builder.loop(0, groups(), 1, [&](Expr group) {
      const Expr zero = builder.as(number, 0);
      const Expr lane = builder.lane_index(number.with_lanes(lanes_));
      inline_vectorized(builder, function_,
                        {convert(group, number.element), zero, zero, lane, zero, zero, memory},
                        lanes_, {}, options);
    });
  }

private:
  using Expr = kernel::Expr;
  using Exprs = kernel::Exprs;
  using Edge = kernel::Edge;

  static constexpr kernel::Type number{ElementType::i32};
  static constexpr int most_conditions = 7;
  static constexpr int most_invocations = 1 << most_conditions;
  static constexpr int slots = 3;

  struct Variables {
    /// Two numbers. In a loop, also whether to go on and the counter for that.
    Exprs data;
    /// None outside of loops.
    Expr round;
  };

  struct Arrivals {
    std::vector<Edge> edges;
    std::vector<Exprs> data;

    void add(Edge edge, const Variables& variables) {
      edges.push_back(edge);
      data.push_back(variables.data);
    }
  };

  int below(int count) { return static_cast<int>(random_() % count); }
  int groups() const { return std::max((1 << conditions_) / lanes_, 1); }
  Expr value() { return b_.as(number, 100 + below(3)); }
  Expr place(int slot) { return convert(id_ + slot * most_invocations, ElementType::i64); }

  /// The next `count` unused bits. In a loop, they may change from round to round.
  Expr new_bits(int count, const Variables& variables) {
    const int position = conditions_;
    conditions_ += count;
    const bool is_shared = has_effects_ && 1 << position >= lanes_ && below(2) == 0;
    Expr bits = (is_shared ? first_ : id_) >> position;
    bits = variables.round && below(2) == 0 ? bits + variables.round : bits;
    return bits & ((1 << count) - 1);
  }

  void statements(Variables& variables, int depth) {
    Exprs& data = variables.data;
    if (below(2) == 0) {
      data[0] = value();
    }
    switch (has_effects_ ? below(9) : -1) {
    case 0:
      b_.store(memory_, place(2), data[below(2)]);
      break;
    case 1:
      data[1] = b_.load(memory_, place(2));
      break;
    case 2:
      data[1] = data[1] + data[0];
      break;
    case 3:
      // Enough arithmetic to be worth a branch.
      for (int i = 0; i < 4; ++i) {
        data[1] = data[1] * 3 ^ id_;
      }
      break;
    case 4:
      if (variables.round) {
        data[2] = b_.as(kernel::condition_type, false);
        data[3] = variables.round;
      }
      break;
    case 5:
      if (depth < 2) {
        repeat(variables, depth + 1);
      }
      break;
    default:
      break;
    }
  }

  void repeat(Variables& outer, int depth) {
    const Exprs initial{outer.data[0], outer.data[1], b_.as(number, below(2))};
    const Exprs results = b_.repeat(initial, [&](const Exprs& carried) {
      const Expr is_due = carried[2] < 3;
      const Expr no = b_.as(kernel::condition_type, false);
      Variables inner{{carried[0], carried[1], below(2) == 0 ? is_due : no, carried[2]},
                      carried[2]};
      const auto [enters, leaves] = b_.fork(is_due);
      Arrivals end;
      end.add(leaves, inner);
      b_.start_block({enters});
      inner.data[2] = below(2) == 0 ? is_due : ~no;
      inner.data[3] = carried[2] + 1;
      region(inner, depth);
      end.add(b_.jump(), inner);
      enter(end, inner);
      return Exprs{inner.data[2], inner.data[0], inner.data[1], inner.data[3]};
    });
    outer.data[0] = results[0];
    outer.data[1] = results[1] + results[2];
  }

  void enter(const Arrivals& arrivals, Variables& variables) {
    b_.start_block(arrivals.edges);
    for (size_t variable = 0; variable < variables.data.size(); ++variable) {
      Exprs values;
      for (const Exprs& data : arrivals.data) {
        values.push_back(data[variable]);
      }
      variables.data[variable] = b_.phi(arrivals.edges, values);
    }
  }

  void region(Variables& variables, int depth) {
    is_structured_ ? nest_of_ifs(variables, depth, 1 + below(5)) : any_shape(variables, depth);
  }

  void nest_of_ifs(Variables& variables, int depth, int ifs) {
    statements(variables, depth);
    if (ifs == 0 || conditions_ == most_conditions) {
      return;
    }
    Arrivals join;
    --ifs;
    for (const Edge side : b_.fork(not_equal(new_bits(1, variables), 0))) {
      Variables inner = variables;
      const int share = below(ifs + 1);
      ifs -= share;
      b_.start_block({side});
      nest_of_ifs(inner, depth, share);
      join.add(b_.jump(), inner);
    }
    enter(join, variables);
    if (ifs > 0) {
      nest_of_ifs(variables, depth, ifs);
    }
  }

  void any_shape(Variables& variables, int depth) {
    const int last = 2 + below(8);
    std::vector<Arrivals> blocks(last + 1);
    for (int block = 0; block < last; ++block) {
      statements(variables, depth);
      std::vector<Edge> exits;
      const int left = most_conditions - conditions_;
      if (left >= 2 && below(10) == 0) {
        exits = b_.switch_on(new_bits(2, variables), {0, 1, 3});
      } else if (left >= 1 && block + 1 < last && below(4) != 0) {
        const std::array<Edge, 2> sides = b_.fork(not_equal(new_bits(1, variables), 0));
        exits = {sides.begin(), sides.end()};
      } else {
        exits = {b_.jump()};
      }
      std::rotate(exits.begin(), exits.begin() + below(static_cast<int>(exits.size())),
                  exits.end());
      for (const Edge exit : exits) {
        // The next block must be reached, from here if from nowhere else.
        const int distance = blocks[block + 1].edges.empty() ? 0 : below(last - block);
        blocks[block + 1 + distance].add(exit, variables);
      }
      enter(blocks[block + 1], variables);
    }
  }

  std::mt19937 random_;
  int lanes_;
  bool has_effects_;
  bool is_structured_;
  int conditions_ = 0;
  kernel::Builder b_{"random"};
  Expr first_;
  Expr id_;
  Expr memory_;
  kernel::Function function_;
};

} // namespace sennit::vectorize
