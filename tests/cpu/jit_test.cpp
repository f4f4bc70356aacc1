// Every operation of the kernel IR, compiled, gives what the interpreter gives.
#include "base/text.hpp"
#include "cpu/trial.hpp"
#include "kernel/operations.hpp"
#include "kernel/random_function.hpp"
#include "kernel/text.hpp"
#include "vectorize/random_control_flow.hpp"

#include <cmath>

namespace sennit::test {
namespace {

using kernel::Expr;
using kernel::Exprs;
using kernel::Op;
using kernel::Type;

constexpr int64_t edge_count = 48;

/// Limits of every type and their neighbours, and ties of every rounding.
std::vector<Scalar> edge_values(ElementType element) {
  std::vector<Scalar> values{lowest(element), highest(element)};
  if (is_float(element)) {
    for (const double number : {0.0,
                                0.5,
                                1.0,
                                1.5,
                                2.5,
                                1 + 0x1p-8,
                                1 + 0x1p-8 + 0x1p-40,
                                1 + 0x3p-11,
                                1 + 0x1p-11 + 0x1p-40,
                                127.5,
                                255.9,
                                32768.0,
                                65519.0,
                                65520.0,
                                0x1p31,
                                0x1p32,
                                0x1p63,
                                0x1p64,
                                3.4e38,
                                0x1p-25,
                                0x1.8p-20,
                                0x1p-126,
                                double{NAN}}) {
      values.push_back(Scalar::from_double(element, number));
      values.push_back(Scalar::from_double(element, -number));
    }
    return values;
  }
  for (const int64_t number : std::initializer_list<int64_t>{0,
                                                             1,
                                                             2,
                                                             3,
                                                             7,
                                                             8,
                                                             31,
                                                             32,
                                                             63,
                                                             64,
                                                             127,
                                                             128,
                                                             257,
                                                             2049,
                                                             32768,
                                                             65520,
                                                             0x1010001,
                                                             0x7fffffff,
                                                             0x80000000,
                                                             0x100000001,
                                                             0x20000000000001,
                                                             0x1000001000000001,
                                                             0x1010000000000001}) {
    values.push_back(Scalar::from_integer(element, number));
    values.push_back(Scalar::from_integer(element, -number));
  }
  return values;
}

/// Element i is edge value number i / `period`, around and around.
Tensor edge_tensor(ElementType element, int64_t count, int64_t period = 1) {
  const std::vector<Scalar> values = edge_values(element);
  Tensor tensor(element, {count});
  for (int64_t i = 0; i < count; ++i) {
    values[i / period % edge_count].store(tensor.data(), i);
  }
  return tensor;
}

void for_each_type(const std::function<void(Trial&, Type)>& write) {
  for (const ElementType element : all_element_types) {
    for (const int lanes : {1, 4, 8, 16}) {
      SCOPED_TRACE(text(lanes, " x ", element));
      Trial trial;
      write(trial, {element, lanes});
      trial.expect_same_as_interpreted();
    }
  }
}

TEST(Jit, LaneWiseOperations) {
  for_each_type([](Trial& t, Type type) {
    constexpr int64_t count = edge_count * edge_count;
    Exprs buffers;
    for (const int64_t period : {int64_t{1}, edge_count, int64_t{7}}) {
      buffers.push_back(t.buffer("operand", edge_tensor(type.element, count, period)));
    }
    const Expr conditions = t.buffer("conditions", varied({boolean, {count}}, 0));
    t.loop(0, count, type.lanes, [&](Expr at) {
      for (auto op = Op::add; op <= Op::select; op = static_cast<Op>(static_cast<int>(op) + 1)) {
        const kernel::OpDescription& description = describe(op);
        Exprs operands;
        for (size_t i = 0; i < description.least_operands; ++i) {
          const bool is_condition = op == Op::select && i == 0;
          operands.push_back(t.load(is_condition ? conditions : buffers[i], at, type.lanes));
        }
        const bool compares = description.op_class == kernel::OpClass::comparison;
        if (contains(description.domain, type.element)) {
          t.record(std::string(description.name),
                   t.emit(op, compares ? type.with_element(boolean) : type, operands), at, count);
        }
      }
    });
  });
}

TEST(Jit, Conversions) {
  for_each_type([](Trial& t, Type type) {
    const Expr source = t.buffer("source", edge_tensor(type.element, edge_count));
    t.loop(0, edge_count, type.lanes, [&](Expr at) {
      for (const ElementType element : all_element_types) {
        t.record(text("to ", element), convert(t.load(source, at, type.lanes), element), at,
                 edge_count);
      }
    });
  });
}

TEST(Jit, Lookups) {
  constexpr int64_t count = 2 * kernel::lookup_entries;
  std::vector<int64_t> table(kernel::lookup_entries);
  for (int64_t i = 0; i < std::ssize(table); ++i) {
    table[i] = (i * 77 + 5) % kernel::lookup_entries;
  }
  for (const int lanes : {1, 4, 8, 16}) {
    SCOPED_TRACE(lanes);
    Trial t;
    const Expr indices = t.buffer("indices", varied({i32, {count}}, 0));
    t.loop(0, count, lanes, [&](Expr at) {
      t.record("lookup", lookup(t.load(indices, at, lanes), table), at, count);
    });
    t.expect_same_as_interpreted();
  }
}

void write_accesses(Trial& t, Expr source, Type type) {
  const int lanes = type.lanes;
  const Expr zero = t.index(0);
  const Expr mask = t.load(t.buffer("mask", varied({boolean, {lanes}}, 1)), 0, lanes);
  const Expr value = t.load(source, 3, lanes);
  t.record("masked load", t.load(source, 5, lanes, mask), zero, lanes);
  t.store(t.buffer("masked store", edge_tensor(type.element, lanes)), 0, value, mask);
  t.prefetch(source, 1 << 20, 2);
  if (lanes == 1) {
    return;
  }
  // The lanes that are off lie on the guard page.
  const Expr tail = t.lane_index({i32, lanes}) < 3;
  t.record("tail load", t.load(source, edge_count - 3, lanes, tail), zero, lanes);
  t.store(t.buffer("tail store", Tensor(type.element, {3})), 0, value, tail);
  for (const ElementType index : {i32, i64}) {
    const Expr places = t.lane_index({index, lanes}) * 5 % 11;
    t.record("gather", t.gather(source, places), zero, lanes);
    t.record("masked gather", t.gather(source, select(mask, places, 99), mask), zero, lanes);
    t.scatter(t.buffer("scatter", Tensor(type.element, {11})), places, value);
    t.scatter(t.buffer("masked scatter", Tensor(type.element, {11})), select(mask, places, 99),
              value, mask);
  }
}

TEST(Jit, AccessesAndMovesBetweenLanes) {
  for_each_type([](Trial& t, Type type) {
    const Expr source = t.buffer("source", varied({type.element, {edge_count}}, 0));
    write_accesses(t, source, type);
    const Expr zero = t.index(0);
    const Expr value = t.load(source, 0, type.lanes);
    t.record("constant", t.constant(highest(type.element), type.lanes), zero, type.lanes);
    t.record("splat", splat(t.load(source, 9), type.lanes), zero, type.lanes);
    if (type.element != boolean) {
      t.record("bit_cast", bit_cast(value, u8), zero, type.lanes * size_of(type.element));
    }
    if (type.lanes > 1) {
      t.record("extract", extract(value, type.lanes - 2), zero, 1);
      t.record("pick", pick(value, t.load(t.buffer("lane", varied({i32, {1}}, 2)), 0)), zero, 1);
      t.record("shuffle",
               shuffle(value, t.load(source, 20, type.lanes), {type.lanes + 1, 0, 3, type.lanes}),
               zero, 4);
    }
  });
}

TEST(Jit, QuestionsAboutMasks) {
  for (const int lanes : {4, 8, 16, 32}) {
    Trial t;
    t.loop(0, lanes + 1, 1, [&](Expr at) {
      const Expr mask = t.lane_index({i32, lanes}) >= convert(at, i32);
      t.record("any", any(mask), at, lanes + 1);
      t.record("first_true", first_true(mask), at, lanes + 1);
      // The last mask is empty, and its indices are far out of bounds.
      const Expr places = convert(select(mask, t.lane_index({i32, lanes}) + 200, 255), u8);
      const Expr bytes = t.buffer("bytes", varied({u8, {200 + lanes}}, 3));
      t.record("gather", t.gather(bytes, places, mask), at * lanes, lanes * (lanes + 1));
    });
    t.expect_same_as_interpreted();
  }
}

TEST(Jit, Bf16DotWithAndWithoutTheInstruction) {
  Trial t;
  const auto operand = [&](ElementType element, int lanes, uint32_t seed) {
    return t.load(t.buffer("operand", varied({element, {lanes}}, seed)), 0, lanes);
  };
  t.record("dot", dot(operand(f32, 16, 0), operand(bf16, 32, 1), operand(bf16, 32, 2)), t.index(0),
           16);
  t.expect_same_as_interpreted();
}

TEST(Jit, SaturatingDotWithAndWithoutTheInstruction) {
  Trial t;
  for (const int lanes : {8, 32, 64}) {
    const auto operand = [&](ElementType element) {
      return t.load(
          t.buffer("operand", varied({element, {lanes}}, lanes + static_cast<int>(element))), 0,
          lanes);
    };
    t.record("dot", saturating_dot(operand(u8), operand(i8)), t.index(0), lanes / 2);
  }
  t.expect_same_as_interpreted();
}

TEST(Jit, RandomBranchesAndLoops) {
  using kernel::RandomFunction;
  constexpr int64_t count = 9;
  const auto small = [](int64_t size) {
    const Tensor tensor = varied({i32, {size}}, size);
    std::ranges::for_each(tensor.values<int>(), [](int& value) { value %= 5; });
    return tensor;
  };
  for (uint32_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Trial t;
    const Expr slots = t.buffer("slots", small(count * RandomFunction::slots_per_invocation));
    const Expr table = t.buffer("table", small(RandomFunction::table_size));
    const Expr data = t.buffer("data", small(count));
    t.loop(0, count, 1, [&](Expr at) {
      const Exprs arguments{at, slots, table, t.load(data, at), convert(at, i32) - 4};
      t.store(data, at, t.inline_call(RandomFunction::kernel(seed), arguments)[0]);
    });
    constexpr int lanes = 8;
    const Exprs arguments{t.lane_index({i64, lanes}), slots, table, t.load(data, 0, lanes),
                          t.load(table, 0)};
    t.store(data, 0,
            vectorize::inline_vectorized(t, RandomFunction::kernel(seed), arguments, lanes)[0]);
    t.expect_same_as_interpreted({"host"});
  }
}

TEST(Jit, AnIndexOfSharedSumsIsNotExpanded) {
  Trial t;
  const Expr data = t.buffer("data", Tensor(ElementType::i64, {2}));
  Expr index = t.load(data, 0);
  for (int doubling = 0; doubling < 60; ++doubling) {
    index = index + index;
  }
  t.store(data, index + 1, t.index(7));
  t.expect_same_as_interpreted({"host"});
}

/// LLVM cancels the chain, but only after its address has been formed.
TEST(Jit, AnIndexMayBeALongChain) {
  Trial t;
  const Expr data = t.buffer("data", Tensor(ElementType::i64, {2}));
  const Expr zero = t.load(data, 0);
  Expr index = zero;
  for (int link = 0; link < 100'000; ++link) {
    index = index ^ zero;
  }
  for (int link = 0; link < 1000; ++link) {
    index = index + zero;
  }
  t.store(data, index + 1, t.index(7));
  t.expect_same_as_interpreted({"host"});
}

TEST(Jit, VectorizedControlFlow) {
  using vectorize::RandomControlFlow;
  for (uint32_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const RandomControlFlow graph(seed, std::array{4, 8, 16}.at(seed % 3), true);
    Trial t;
    graph.emit_vectorized(t, t.buffer("slots", graph.new_memory()), {});
    t.expect_same_as_interpreted();
  }
}

} // namespace
} // namespace sennit::test
