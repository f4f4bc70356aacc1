// The kernel IR's operations on a Vulkan device against the interpreter, at their edges above all.
#include "kernel/operations.hpp"
#include "kernel/random_function.hpp"
#include "ops/for_each_index.hpp"
#include "support/random.hpp"
#include "support/vulkan.hpp"

#include <cmath>

namespace sennit::test {
namespace {

using namespace kernel;
using ops::Array;
using ops::Arrays;

/// Numbers at which types end, round or saturate, as far as `element` holds them. No denormals of
/// f32, which a device may or may not flush.
Tensor edges(ElementType element) {
  std::vector<Scalar> values{lowest(element), highest(element)};
  for (const double number :
       {0.0, 1.0, 2.5, 7.0, 33.0, 127.5, 256.0, 2049.0, 65519.0, 65520.0, 0x1p-25 * 3, 0x1p31,
        0x1p32, 0x1p63, 1 + 0x1p-8 + 0x1p-40, 0x1p30 + 0x1p22 + 1, double{NAN}}) {
    values.push_back(Scalar::from_double(element, number));
    values.push_back(Scalar::from_double(element, -number));
  }
  const Tensor tensor(element, {std::ssize(values)});
  for (size_t i = 0; i < values.size(); ++i) {
    values[i].store(tensor.data(), i);
  }
  return tensor;
}

class EachType : public testing::TestWithParam<ElementType> {};

INSTANTIATE_TEST_SUITE_P(Emit, EachType, testing::ValuesIn(all_element_types),
                         [](const auto& each) { return std::string(name_of(each.param)); });

void drop_rounding_mode(vulkan::Target& target) {
  target.can_round_to_even = false;
}

/// Makes 64-bit integers pairs of words, and bytes parts of them.
void drop_widths(vulkan::Target& target) {
  target.has_i64 = target.has_i8 = target.has_8_bit_storage = false;
}

TEST_P(EachType, ConvertsToEveryOtherAndThroughFloats) {
  const Tensor values = edges(GetParam());
  Net net;
  const NodeId x = net.input(values.type());
  const Graph graph = net.finish(ops::for_each_index(
      net, "convert", values.shape(), [&](ops::Arrays& arrays, const Exprs& at) {
        const Expr value = arrays.read(x).load(at);
        for (const ElementType element : all_element_types) {
          arrays.write({element, values.shape()}).store(at, convert(value, element));
        }
        for (const ElementType element : {f16, bf16, f32}) {
          const Expr back = convert(convert(value, element), GetParam());
          arrays.write(values.type()).store(at, back);
        }
      }));
  expect_right(graph, 0, vulkan_compiler(), {values});
  expect_right(graph, 0, vulkan_compiler({.adjust = drop_widths}), {values});
  if (GetParam() == f32) {
    expect_right(graph, 0, vulkan_compiler({.adjust = drop_rounding_mode}), {values});
  }
}

TEST_P(EachType, MovesAndComputesOnEveryPairOfEdges) {
  const ElementType element = GetParam();
  std::vector<Op> ops;
  for (auto op = Op::add; op != Op::select; op = static_cast<Op>(static_cast<int>(op) + 1)) {
    // Vulkan does not promise that these are rounded once.
    if (contains(describe(op).domain, element) && op != Op::multiply_add &&
        op != Op::exact_multiply_add) {
      ops.push_back(op);
    }
  }
  const Tensor values = edges(element);
  const int64_t count = values.size();
  Net net;
  const NodeId x = net.input(values.type());
  const auto code = [&](ops::Arrays& arrays, const Exprs& at) {
    const ops::Array input = arrays.read(x);
    const Expr a = input.load({at[0]});
    const Expr b = input.load({at[1]});
    const ops::Array results = arrays.write({element, {std::ssize(ops) + 1, count, count}});
    Builder& builder = arrays.code();
    results.store({builder.index(ops.size()), at[0], at[1]}, select(at[0] < at[1], a, b));
    for (size_t i = 0; i < ops.size(); ++i) {
      std::vector<Operand> operands{a, b};
      operands.resize(describe(ops[i]).least_operands, a);
      results.store({builder.index(i), at[0], at[1]},
                    convert(builder.apply(ops[i], operands), element));
    }
  };
  const Graph graph = net.finish(ops::for_each_index(net, "operate", {count, count}, code));
  expect_right(graph, 0, vulkan_compiler(), {values});
  if (size_of(element) == 1 || element == i64 || element == u64) {
    expect_right(graph, 0, vulkan_compiler({.adjust = drop_widths}), {values});
  }
}

TEST(Emit, PairsOfWordsOfEveryLength) {
  constexpr int64_t count = 2048;
  Random random(1);
  for (const ElementType element : {i64, u64}) {
    const Tensors inputs{Tensor(element, {count}), Tensor(element, {count})};
    for (const Tensor& input : inputs) {
      for (uint64_t& value : input.values<uint64_t>()) {
        const uint64_t bits = uint64_t(random.below(1LL << 32)) << 32U | random.below(1LL << 32);
        value = random.one_in(4) ? ~(bits >> random.below(64)) : bits >> random.below(64);
      }
    }
    Net net;
    const NodeIds operands{net.input(inputs[0].type()), net.input(inputs[1].type())};
    NodeIds results;
    for (const Op op : {Op::add, Op::subtract, Op::multiply, Op::divide, Op::remainder,
                        Op::shift_left, Op::shift_right, Op::less}) {
      results.push_back(net.map("operate", operands, [op](const Exprs& x) {
        return x[0].builder->apply(op, {x[0], x[1]});
      }));
    }
    for (const ElementType real : {f32, f64}) {
      results.push_back(net.convert(operands[0], real));
      results.push_back(net.convert(results.back(), element));
    }
    expect_right(net.finish(results), 0, vulkan_compiler({.adjust = drop_widths}), inputs);
  }
}

TEST(Emit, RandomBranchesLoopsAndMaskedAccesses) {
  for_each_seed(30, [](Random& random) {
    const Function callee = RandomFunction::kernel(random.below(1'000'000));
    constexpr int64_t count = 40;
    Net net;
    const NodeId slots = net.input({i32, {count * RandomFunction::slots_per_invocation}});
    const NodeId table = net.input({i32, {RandomFunction::table_size}});
    const auto code = [&](ops::Arrays& arrays, const Exprs& at) {
      const ops::Array entries = arrays.read(table);
      const Expr shared = entries.load({arrays.code().index(0)});
      const Exprs arguments{at[0], arrays.update(slots).buffer(), entries.buffer(),
                            convert(at[0], i32) % 7 - 2, shared};
      arrays.write({i32, {count}}).store(at, arrays.code().inline_call(callee, arguments)[0]);
    };
    expect_right(net.finish(ops::for_each_index(net, "random", {count}, code)), 0,
                 vulkan_compiler());
  });
}

TEST(Emit, RepeatsPrivateArraysAndTables) {
  std::vector<int64_t> table;
  for (int64_t i = 0; i < lookup_entries; ++i) {
    table.push_back(i * 37 % lookup_entries);
  }
  Net net;
  const NodeId x = net.input({i32, {50}});
  const auto code = [&](ops::Arrays& arrays, const Exprs& at) {
    Builder& b = arrays.code();
    const Expr seen = b.allocate(AddressSpace::invocation, i32, 4);
    b.loop(0, 4, 1, [&](Expr i) { b.store(seen, i, b.as({i32}, 0)); });
    const Expr start = arrays.read(x).load(at);
    b.repeat({lookup(start, table)}, [&](const Exprs& n) {
      b.scatter(seen, n[0] & 3, b.gather(seen, n[0] & 3) + n[0]);
      return Exprs{n[0] > 1, select(equal(n[0] & 1, 0), n[0] / 2, n[0] * 3 + 1)};
    });
    arrays.write({i32, {50}}).store(at, b.gather(seen, start & 3));
  };
  expect_right(net.finish(ops::for_each_index(net, "collatz", {50}, code)), 0, vulkan_compiler());
}

TEST(Emit, AtomicsOfBothSigns) {
  for (const ElementType element : {i32, u32}) {
    Net net;
    const NodeId x = net.input({element, {200}});
    const NodeId start = net.input({element, {8}});
    const auto code = [&](ops::Arrays& arrays, const Exprs& at) {
      Builder& b = arrays.code();
      const Expr value = arrays.read(x).load(at);
      const Expr totals = arrays.update(start).buffer();
      for (const Atomic kind : {Atomic::add, Atomic::minimum, Atomic::maximum, Atomic::bit_and,
                                Atomic::bit_or, Atomic::bit_xor}) {
        b.atomic(kind, totals, b.index(static_cast<int>(kind)), value);
      }
      b.atomic(Atomic::exchange, totals, b.index(0), value, equal(at[0], 77));
      b.repeat({b.as({element}, 0)}, [&](const Exprs& guess) {
        const Expr found = b.compare_exchange(totals, b.index(7), guess[0], guess[0] + value);
        return Exprs{not_equal(found, guess[0]), found};
      });
    };
    expect_right(net.finish(ops::for_each_index(net, "totals", {200}, code)), 0, vulkan_compiler());
  }
}

TEST(Emit, EqualLayersShareAShaderWhereverTheirTensorsLie) {
  Net net;
  NodeId x = net.floats({1, 4, 5, 5});
  for (int i = 0; i < 5; ++i) {
    x = net.leaky(net.convolve(x, 4));
  }
  const auto steps = expect_right(net.finish({x}), network_tolerance, vulkan_compiler()).steps;
  ASSERT_EQ(steps.size(), 5);
  EXPECT_EQ(steps[1].kernel, steps[2].kernel);
  EXPECT_EQ(steps[2].kernel, steps[3].kernel);
}

} // namespace
} // namespace sennit::test
