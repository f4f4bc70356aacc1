// Vectorized code against the scalar interpreter, and against the text that it should have.
#include "base/failure.hpp"
#include "kernel/interpret.hpp"
#include "kernel/random_function.hpp"
#include "kernel/support.hpp"
#include "kernel/text.hpp"
#include "kernel/verify.hpp"
#include "vectorize/vectorize.hpp"

#include <filesystem>
#include <fstream>
#include <numeric>

namespace sennit::vectorize {
namespace {

using namespace kernel;

constexpr int invocations = 13;

/// Runs `scalar` on `data` in place, `lanes` invocations at a time, the last of them masked.
Function vector_loop(const Function& scalar, int lanes) {
  Builder b("vectorized");
  const Type buffer = Type::buffer(ElementType::i32);
  const Expr slots = b.parameter(buffer);
  const Expr table = b.parameter(buffer);
  const Expr data = b.parameter(buffer);
  const Expr shared = b.parameter({ElementType::i32});
  const auto step = [&](Expr first, bool masked) {
    const Expr index = first + b.lane_index(index_type.with_lanes(lanes));
    const Expr mask = masked ? index < invocations : Expr{};
    const Exprs arguments{index, slots, table, b.load(data, first, lanes, mask), shared};
    b.store(data, first, inline_vectorized(b, scalar, arguments, lanes, mask)[0], mask);
  };
  step(b.index(0), false);
  b.loop(lanes, invocations + lanes, lanes, [&](Expr first) { step(first, true); });
  return b.finish();
}

TEST(Vectorize, RandomKernelsAgreeWithTheInterpreter) {
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    const Function scalar = RandomFunction::kernel(seed);
    const Tensor table = small_integers(random, RandomFunction::table_size);
    const Tensor slots = small_integers(random, invocations * RandomFunction::slots_per_invocation);
    const Tensor data = small_integers(random, invocations);
    const Scalar shared = i32(static_cast<int>(random() % 9) - 4);

    const Tensor expected_slots = slots.clone();
    const Tensor expected = data.clone();
    for (int i = 0; i < invocations; ++i) {
      interpret(scalar, {i64(i), expected_slots, table, i32(data.values<int>()[i]), shared})[0]
          .store(expected.data(), i);
    }
    const Function vectorized = vector_loop(scalar, std::array{1, 4, 8}.at(seed % 3));
    interpret(vectorized, {slots, table, data, shared});
    ASSERT_EQ(count_of(vectorized.body, Op::branch), 0);
    ASSERT_EQ(elements_of<int>(data), elements_of<int>(expected)) << print(scalar);
    ASSERT_EQ(elements_of<int>(slots), elements_of<int>(expected_slots)) << print(scalar);
  }
}

/// Vectorizes `scalar` for the parameters of `model`. One more of those than it has is the mask.
Function vectorized_like(const Function& scalar, const Function& model,
                         const Options& options = {}) {
  Builder b(model.name);
  Exprs arguments;
  int lanes = 1;
  for (const Value parameter : model.body.parameters) {
    arguments.push_back(b.parameter(model.type_of(parameter)));
    lanes = std::max(lanes, arguments.back().type().lanes);
  }
  Expr mask;
  if (arguments.size() > scalar.body.parameters.size()) {
    mask = arguments.back();
    arguments.pop_back();
  }
  return b.finish(inline_vectorized(b, scalar, arguments, lanes, mask, options));
}

// Each file holds a scalar function, and then what it must become. One whose name starts with
// "frontier" does without decision diagrams.
TEST(Vectorize, Files) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(SENNIT_TEST_DIR "/files")) {
    SCOPED_TRACE(entry.path());
    std::string source;
    std::getline(std::ifstream(entry.path()), source, '\0');
    const size_t second = source.rfind("\nfunction ");
    const Function scalar = parse(source.substr(0, second));
    const Function expected = parse(source.substr(second));
    verify(scalar);
    verify(expected);
    const Options options{.decision_diagram = !scalar.name.starts_with("frontier")};
    EXPECT_EQ(print(vectorized_like(scalar, expected, options)), print(expected));
    ++files;
  }
  EXPECT_GT(files, 0);
}

TEST(Vectorize, ALoopThatNoLaneReachesDoesNotRun) {
  const Function guarded = parse(R"(function "guarded" (%x: i64, %step: i64) {
    entry:
      %go: bool = less %x, %step
      branch %go, walk, done
    walk:
      %last: i64 = loop %step, %step, %step, %x (%i: i64, %before: i64) {
        yield %i
      }
      jump done
    done:
      %y: i64 = phi %last from walk, %x from entry
      yield %y
    })");
  Builder b("caller");
  const Exprs arguments{b.lane_index(index_type.with_lanes(4)), b.parameter(index_type)};
  const Function caller = b.finish({extract(inline_vectorized(b, guarded, arguments, 4)[0], 3)});
  EXPECT_EQ(interpret(caller, {i64(0)})[0], i64(3));
}

/// `write` gets an i64 that counts the lanes, and returns one. Gives the last lane's.
int64_t last_of_four_lanes(const std::function<Expr(Builder&, Expr)>& write) {
  Builder scalar("scalar");
  const Function function = scalar.finish({write(scalar, scalar.parameter(index_type))});
  Builder b("caller");
  const Exprs results = inline_vectorized(b, function, {b.lane_index(index_type.with_lanes(4))}, 4);
  return interpret(b.finish({extract(results[0], 3)}), {})[0].to_integer();
}

TEST(Vectorize, RefusesEndlessEarlyExits) {
  const auto with_exits = [](int count) {
    return last_of_four_lanes([&](Builder& b, Expr x) {
      std::vector<Edge> exits;
      Exprs values;
      for (int i = 0; i < count; ++i) {
        values.push_back(b.index(10 * i));
        const auto [leave, stay] = b.fork(equal(x, i));
        exits.push_back(leave);
        b.start_block({stay});
      }
      exits.push_back(b.jump());
      values.push_back(x);
      b.start_block(exits);
      return b.phi(exits, values);
    });
  };
  EXPECT_EQ(with_exits(40), 30);
  EXPECT_FAILURE(unsupported, "nested branches", with_exits(1025));
}

TEST(Vectorize, BlendsADeepNestInParts) {
  constexpr int levels = 100;
  const std::function<Expr(Expr, int)> count_down = [&](Expr x, int level) {
    const auto deeper = [&] { return count_down(x - 1, level + 1); };
    return level == levels ? x : x.builder->branch(x > -70, deeper, [&] { return x * level; });
  };
  EXPECT_EQ(last_of_four_lanes([&](Builder&, Expr x) { return count_down(x, 0); }), -70 * 73);
}

TEST(Vectorize, RefusesEndlessCases) {
  const auto choose = [](Builder& b, Expr x) {
    std::vector<int64_t> cases(5000);
    std::iota(cases.begin(), cases.end(), 0);
    const std::vector<Edge> edges = b.switch_on(x, cases);
    b.start_block({edges[0]});
    const Edge otherwise = b.jump();
    b.start_block({edges.begin() + 1, edges.end()});
    const std::vector<Edge> incoming{otherwise, b.jump()};
    b.start_block(incoming);
    return b.phi(incoming, {x, b.index(0)});
  };
  EXPECT_FAILURE(unsupported, "conditions that decide", last_of_four_lanes(choose));
}

TEST(Vectorize, AnIndexMayBeALongChain) {
  const auto chase = [](Builder& b, Expr x) {
    const Expr memory = b.allocate(AddressSpace::workgroup, ElementType::i64, 4);
    Expr index = x;
    for (int link = 0; link < 100'000; ++link) {
      index = index ^ x;
    }
    b.store(memory, index, x + 1);
    return b.load(memory, x);
  };
  EXPECT_EQ(last_of_four_lanes(chase), 4);
}

TEST(Vectorize, RefusesVectors) {
  const Function wide = parse("function \"wide\" (%x: i64x4) {\n yield %x\n}");
  EXPECT_FAILURE(unsupported, "vector type i64x4", vectorized_like(wide, wide));
}

} // namespace
} // namespace sennit::vectorize
