// Accesses and searches: they do what the scalar code does, and take the fast way where one exists.
// The interpreter refuses any access that is out of bounds.
#include "kernel/checked_load.hpp"
#include "kernel/interpret.hpp"
#include "kernel/support.hpp"
#include "kernel/text.hpp"
#include "vectorize/vectorize.hpp"

#include <gtest/gtest.h>

#include <numeric>

namespace sennit::vectorize {
namespace {

using namespace kernel;

constexpr int lanes = 8;
constexpr int size = 300;
constexpr Type word{ElementType::u32};
const Type words = Type::buffer(ElementType::i32);

/// Writes (id: u32, source: i32[], target: i32[]) -> i32.
using Body = std::function<Expr(Expr id, Expr source, Expr target)>;

Function scalar_function(const Body& body) {
  Builder b("scalar");
  const Expr id = b.parameter(word);
  const Expr source = b.parameter(words);
  return b.finish({body(id, source, b.parameter(words))});
}

Expr is_inside(Expr index) {
  return convert(index, ElementType::u64) < size;
}

Expr read(Expr buffer, Expr index) {
  return checked_load(buffer, index, is_inside(index));
}

void write(Expr buffer, Expr index, Expr value) {
  buffer.builder->store(buffer, convert(index, index_type.element), value, is_inside(index));
}

/// Calls `scalar` for the ids from `first` on, and stores its results after the target's elements.
Function caller(const Function& scalar, std::optional<uint32_t> first, bool vectorizes) {
  Builder b("caller");
  const Expr variable = b.parameter(word);
  const Expr start = first ? b.as(word, *first) : variable;
  const Expr source = b.parameter(words);
  const Expr target = b.parameter(words);
  if (vectorizes) {
    const Exprs arguments{start + b.lane_index(word.with_lanes(lanes)), source, target};
    b.store(target, size,
            inline_vectorized(b, scalar, arguments, lanes, {}, {.read_only = {1}})[0]);
  } else {
    b.loop(0, lanes, 1, [&](Expr lane) {
      const Exprs arguments{start + convert(lane, word.element), source, target};
      b.store(target, size + lane, b.inline_call(scalar, arguments)[0]);
    });
  }
  return b.finish();
}

void expect_agreement(const Function& scalar) {
  std::vector<int> counting(size + lanes);
  std::iota(counting.begin(), counting.end(), 1000);
  const Tensor source =
      tensor_of(words.element, std::vector(counting.rbegin(), counting.rbegin() + size));
  const std::array callers{caller(scalar, {}, false), caller(scalar, {}, true)};
  // Near the ends of the buffer, and where each type of index wraps around.
  for (const int64_t first : {0L, 3L, 16L, 70L, 96L, 124L, 252L, 295L, 65532L, 0x7ffffffcL, -4L}) {
    std::array<std::vector<int>, 2> results;
    for (const size_t i : {0, 1}) {
      const Tensor target = tensor_of(words.element, counting);
      interpret(callers.at(i), {Scalar::from_integer(word.element, first), source, target});
      results.at(i) = elements_of<int>(target);
    }
    ASSERT_EQ(results[1], results[0]) << "from " << first << '\n' << print(scalar);
  }
}

/// With the first id known, only the path that runs is left.
Function checked_from_16(const Body& body) {
  const Function scalar = scalar_function(body);
  expect_agreement(scalar);
  return caller(scalar, 16, true);
}

TEST(Accesses, RegularIndicesNeedNoGather) {
  const std::vector<std::function<Expr(Expr)>> indices{
      [](Expr id) { return id; },
      [](Expr id) { return id * 3 + 2; },
      [](Expr id) { return (id << 2) + 1; },
      [](Expr id) { return 100 - convert(id, ElementType::i32); },
      [](Expr id) { return convert(id, ElementType::i64) * 2 + 1; },
      [](Expr id) { return id / 2 * 2 + 1; },
      [](Expr id) { return id & ~3; },
      [](Expr id) { return id / 100 * 7 + id % 100; },
      [](Expr id) { return minimum(maximum(convert(id, ElementType::i32) - 1, 0), 99); },
  };
  for (const auto& index : indices) {
    const Function function =
        checked_from_16([&](Expr id, Expr source, Expr) { return read(source, index(id)); });
    EXPECT_EQ(count_of(function.body, Op::gather), 0) << print(function);
    EXPECT_EQ(count_of(function.body, Op::if_else), 0) << print(function);
  }
}

TEST(Accesses, InterleavedStoresBecomeOne) {
  for (const int count : {1, 2, 3, 4, 6}) {
    const Function function = checked_from_16([&](Expr id, Expr source, Expr target) {
      id.builder->repeat({id.builder->as(word, count)}, [&](const Exprs& left) {
        write(target, id * count + left[0] - 1, read(source, id + left[0]));
        return Exprs{left[0] > 1, left[0] - 1};
      });
      return read(source, id);
    });
    // The other store is of the results.
    EXPECT_EQ(count_of(function.body, Op::store), 2) << print(function);
    EXPECT_EQ(count_of(function.body, Op::scatter), 0) << print(function);
  }
}

TEST(Accesses, ALoadSeesTheStridedStoreBeforeIt) {
  checked_from_16([](Expr id, Expr source, Expr target) {
    write(target, id * 2, read(source, id));
    const Expr seen = read(target, id * 2);
    write(target, id * 2 + 1, seen + 1);
    return seen;
  });
}

Expr random_index(std::mt19937& random, Expr index) {
  constexpr std::array ops{Op::add,       Op::subtract,   Op::multiply,    Op::divide,
                           Op::remainder, Op::shift_left, Op::shift_right, Op::bit_and,
                           Op::minimum,   Op::maximum};
  constexpr std::array elements{ElementType::i8,  ElementType::u8,  ElementType::u16,
                                ElementType::i32, ElementType::u32, ElementType::i64};
  constexpr std::array numbers{-4, -2, -1, 0, 1, 2, 2, 3, 4, 7, 8, 20, 100};
  const Expr id = index;
  for (uint32_t steps = random() % 5; steps > 0; --steps) {
    const Op op = ops.at(random() % ops.size());
    const Expr number = id.builder->as(index.type(), numbers.at(random() % numbers.size()));
    const Expr other = random() % 8 == 0 ? convert(id, index.type().element) : number;
    index = random() % 4 == 0 ? id.builder->apply(op, {other, index})
                              : id.builder->apply(op, {index, other});
    index = random() % 3 == 0 ? convert(index, elements.at(random() % elements.size())) : index;
  }
  return index;
}

TEST(Accesses, RandomIndicesAgreeWithTheInterpreter) {
  for (uint32_t seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    expect_agreement(scalar_function([&](Expr id, Expr source, Expr target) {
      Builder& b = *id.builder;
      const auto copy = [&] {
        const Expr from = random_index(random, id);
        const Expr value =
            seed % 2 == 0 ? read(source, from)
                          : b.load(source, convert(from, index_type.element), 1, is_inside(from));
        write(target, random_index(random, id), value);
        return value;
      };
      return seed % 3 != 0 ? copy()
                           : b.branch(not_equal(id, 5), copy, [&] { return read(source, id); });
    }));
  }
}

/// The first index from `start` on whose element is at most `key`, or else -1.
Expr search(Expr source, Expr start, Expr key, bool is_checked) {
  Builder& b = *source.builder;
  const Expr no = b.as(condition_type, false);
  const Expr none = b.as(key.type(), -1);
  return b.repeat({start, none}, [&](const Exprs& carried) {
    const Expr i = carried[0];
    const auto [more, ended] = b.fork(not_equal(i, size));
    b.start_block({more});
    const Expr element =
        is_checked ? read(source, i) : b.load(source, convert(i, index_type.element));
    const auto [found, missed] = b.fork(element <= key);
    b.start_block({missed});
    const Expr next = i + 1;
    const std::vector<Edge> edges{ended, found, b.jump()};
    b.start_block(edges);
    return Exprs{b.phi(edges, {no, no, ~no}), b.phi(edges, {i, i, next}),
                 b.phi(edges, {carried[1], i, carried[1]})};
  })[1];
}

TEST(Searches, AUniformOnePutsItsIterationsInTheLanes) {
  for (const int key : {0, 1008, 1100, 1303, 2000}) {
    for (const bool is_checked : {true, false}) {
      const Function function = checked_from_16([&](Expr id, Expr source, Expr) {
        Builder& b = *id.builder;
        return search(source, b.as({ElementType::i32}, 1), b.as({ElementType::i32}, key),
                      is_checked);
      });
      // Without a bounds check, reading beyond the exit could fault.
      EXPECT_EQ(count_of(function.body, Op::first_true), is_checked ? 1 : 0);
    }
  }
}

TEST(Searches, LanesWithTheirOwnKeysShareTheLoads) {
  const Function function = checked_from_16([](Expr id, Expr source, Expr) {
    const Expr key = convert(id * 3, ElementType::i32) + 1000;
    return search(source, id.builder->as(key.type(), 0), key, false);
  });
  EXPECT_EQ(count_of(function.body, Op::gather), 0) << print(function);
}

TEST(Searches, LanesThatStartSideBySideStaySo) {
  const Function function = checked_from_16([](Expr id, Expr source, Expr) {
    const Expr start = convert(id & 255, ElementType::i32);
    return search(source, start, id.builder->as(start.type(), 1100), true);
  });
  EXPECT_EQ(count_of(function.body, Op::load), 1) << print(function);
}

} // namespace
} // namespace sennit::vectorize
