// Constant folding: values, what stays shared and unexpanded, and keys.
#include "base/failure.hpp"
#include "evaluate/fold.hpp"
#include "evaluate/fold_cache.hpp"
#include "graph/tensors.hpp"
#include "ops/for_each_index.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <random>
#include <set>
#include <string>

namespace sennit::graph {
namespace {

const Constant& constant_at(const Builder& b, NodeId id) {
  return std::get<Constant>(b[id].operation);
}

Numbers numbers_at(const Builder& b, NodeId id) {
  return numbers_of(constant_at(b, id).dense());
}

TEST(Fold, ShapeArithmeticCanBeReadAtOnce) {
  Builder b{uncached_folder()};
  const NodeId shape = b.constant(tensor(i64, {3}, {2, 8, 5}));
  const NodeId last = b.gather(shape, b.constant(tensor(i64, {1}, {-1})), 0);
  const NodeId joined = b.concat({plus(b, last, last), b.reduce(shape, {0}, Reducer::product)}, 0);
  EXPECT_EQ(numbers_of(b.value(joined).value_or(Tensor())), (Numbers{10, 80}));
  EXPECT_FALSE(b.value(b.input({f32, {1}})));
}

TEST(Fold, ViewsShareTheirOperandsStorage) {
  Builder b{uncached_folder()};
  const Constant weights = Constant::unique(counting({3, 4}));
  const NodeId view = b.slice(b.transpose(b.constant(weights), {1, 0}), 0, 3, 2, -2);
  EXPECT_EQ(constant_at(b, view).storage.data(), weights.storage.data());
  EXPECT_EQ(constant_at(b, view).identity, weights.identity);
  EXPECT_EQ(numbers_at(b, view), (Numbers{4, 8, 12, 2, 6, 10}));
}

TEST(Fold, AViewThatCannotBeComposedIsMaterialized) {
  Builder b{uncached_folder()};
  const NodeId view = b.reshape(b.transpose(b.constant(counting({2, 3})), {1, 0}), {2, 3});
  EXPECT_EQ(numbers_at(b, view), (Numbers{1, 4, 2, 5, 3, 6}));
}

TEST(Fold, DenseElementsAreSharedAndOutliveTheConstant) {
  Tensor row;
  {
    Constant constant = Constant::of(counting({3, 2}));
    constant.view = {4, {{{2, 1}}}};
    row = constant.dense();
    EXPECT_EQ(row.data(), constant.storage.data() + 4 * sizeof(float));
  }
  EXPECT_EQ(numbers_of(row), (Numbers{5, 6}));
}

TEST(Fold, MapsNeverExpandABroadcast) {
  Builder b{uncached_folder()};
  constexpr int64_t huge = int64_t{1} << 17;
  const NodeId bias = b.broadcast(b.constant(counting({3, 1, 1})), {huge, 3, huge, 2});
  const NodeId flat = b.reshape(bias, {huge, 6 * huge});
  const NodeId sum = plus(b, flat, b.scalar(Scalar::from_double(f32, 10)));
  EXPECT_EQ(numbers_of(constant_at(b, sum).storage), (Numbers{11, 12, 13}));
  EXPECT_EQ(numbers_at(b, b.slice(b.slice(sum, 0, 7, 1), 1, 4 * huge, 2)), (Numbers{13, 13}));
}

/// Adds two tensors that were broadcast, transposed and flattened in random, unrelated ways.
NodeId sum_of_random_views(Builder& b, NodeId source, unsigned seed) {
  std::mt19937 random(seed);
  const auto random_view = [&] {
    NodeId view = source;
    for (size_t axis = 0; axis < 4; ++axis) {
      view = random() % 2 == 0 ? b.slice(view, axis, 1, 1) : view;
    }
    Axes order = identity_order(4);
    std::ranges::shuffle(order, random);
    view = b.transpose(b.broadcast(view, b.shape(source)), order);
    return b.reshape(view, seed % 2 == 0 ? Shape{48} : Shape{4, 12});
  };
  const NodeId first = random_view();
  return plus(b, first, random_view());
}

TEST(Fold, RandomBroadcastsFoldToWhatTheyEvaluateTo) {
  const Tensor source = counting({2, 3, 2, 4});
  for (unsigned seed = 0; seed < 300; ++seed) {
    Builder folding{uncached_folder()};
    const NodeId folded = sum_of_random_views(folding, folding.constant(source), seed);
    const Tensor evaluated =
        run(source, [&](Builder& b, NodeId x) { return sum_of_random_views(b, x, seed); });
    ASSERT_EQ(numbers_at(folding, folded), numbers_of(evaluated)) << "seed " << seed;
  }
}

TEST(Fold, SpecializationsShareLargeResults) {
  FoldCache cache;
  const Constant weights = Constant::unique(counting({1000}));
  const auto specialize = [&](int64_t batch, FoldCache* used) {
    Builder b(used != nullptr ? *used : uncached_folder());
    // The addend is the same number for every batch, but comes from a different constant.
    const NodeId shape = b.constant(tensor(f32, {2}, {static_cast<double>(batch), 64}));
    const NodeId rows = b.broadcast(b.constant(weights), {batch, 1000});
    return constant_at(b, b.slice(plus(b, rows, b.slice(shape, 0, 1, 1)), 0, 0, 1));
  };
  const Constant first = specialize(1, &cache);
  EXPECT_EQ(specialize(8, &cache).storage.data(), first.storage.data());
  EXPECT_EQ(specialize(8, nullptr).key(), first.key());
}

TEST(Fold, TheCacheKeepsWeightsOfAnySizeAndForgetsOldShapes) {
  FoldCache cache(20000);
  std::map<std::string, int> folds;
  const auto ask = [&](const std::string& name, int64_t elements) {
    cache.find(Digest::of(name), [&] {
      ++folds[name];
      return Tensor(f32, {elements});
    });
  };
  for (int shape = 0; shape < 50; ++shape) {
    cache.start_graph();
    ask("weights", 100000);
    ask("mask " + std::to_string(shape), 1000);
  }
  cache.start_graph();
  ask("mask 49", 1000);
  ask("mask 40", 1000);
  EXPECT_EQ(folds["weights"], 1);
  EXPECT_EQ(folds["mask 49"], 1);
  EXPECT_EQ(folds["mask 40"], 2);
}

TEST(Fold, DifferentResultsHaveDifferentKeys) {
  Builder b{uncached_folder()};
  const NodeId x = b.constant(Constant::unique(counting({20, 20})));
  const NodeId y = b.constant(Constant::unique(Tensor(f32, {20, 20})));
  const Node softmax{Softmax{0}, {x}, b.type(x)};
  Node before = softmax;
  before.prologue = {scale_and_add(2), {y}};
  Node after = softmax;
  after.epilogue = before.prologue;
  const NodeIds results{x,
                        y,
                        b.transpose(x, {1, 0}),
                        b.reshape(x, {400}),
                        b.slice(x, 0, 0, 10),
                        b.slice(x, 0, 10, 10),
                        b.softmax(x, 0),
                        b.softmax(x, 1),
                        b.softmax(y, 0),
                        b.add(before),
                        b.add(after),
                        b.normalize(x, 0, 1e-5F),
                        b.normalize(x, 0, 1.0000001e-5F),
                        b.concat({x, y}, 0),
                        b.concat({y, x}, 0),
                        b.map("f", {x}, [](auto& e) { return e[0] + 1; }),
                        b.map("f", {x}, [](auto& e) { return e[0] + 2; }),
                        b.constant(Tensor(f32, {2})),
                        b.constant(Tensor(i32, {2})),
                        b.constant(Tensor(f32, {100})),
                        b.constant(Tensor(i32, {100}))};
  std::set<Digest> keys;
  for (const NodeId id : results) {
    EXPECT_TRUE(keys.insert(constant_at(b, id).key()).second) << "result " << keys.size();
  }
}

TEST(Fold, EmptyResultsAreConstants) {
  Builder b{uncached_folder()};
  const NodeId empty = b.softmax(b.slice(b.input({f32, {2, 3}}), 1, 3, 0), 0);
  EXPECT_TRUE(b[empty].is<Constant>());
  EXPECT_EQ(b.shape(empty), (Shape{2, 0}));
}

TEST(Fold, AVastRangeOverEmptyTensorsIsNotWalked) {
  Builder b{uncached_folder()};
  const NodeId empty = b.constant(Tensor(f32, {1 << 19, 0, 1 << 19}));
  const NodeIds results =
      ops::for_each_index(b, "idle", {1 << 19, 1 << 19},
                          [&](ops::Arrays& arrays, const kernel::Exprs&) { arrays.update(empty); });
  EXPECT_EQ(b.type(results[0]), b.type(empty));
}

TEST(Fold, ReducingNothingGivesTheIdentity) {
  Builder b{uncached_folder()};
  const NodeId x = b.input({f32, {0, 2}});
  constexpr double infinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(numbers_at(b, b.reduce(x, {0}, Reducer::maximum)), Numbers(2, -infinity));
  EXPECT_EQ(numbers_at(b, b.reduce(x, {0}, Reducer::product)), Numbers(2, 1));
  EXPECT_EQ(numbers_at(b, b.reduce(b.input({i8, {0}}), {0}, Reducer::minimum)), Numbers{127});
  EXPECT_EQ(numbers_at(b, b.matrix_product(b.input({f32, {3, 0}}), x)), Numbers(6, 0));
  const NodeId maps = b.input({f32, {1, 0, 1, 2}});
  EXPECT_EQ(numbers_at(b, b.convolution(maps, b.input({f32, {2, 0, 1, 1}}), Window(2))),
            Numbers(4, 0));

  Node fused{Reduce{0, Reducer::product}, {x}, {f32, {1, 2}}};
  fused.epilogue = {scale_and_add(10), {b.constant(counting({1, 2}))}};
  EXPECT_EQ(numbers_at(b, b.add(fused)), (Numbers{11, 12}));
}

TEST(Fold, RefusesToFoldAMistypedNode) {
  Builder b{uncached_folder()};
  const NodeId x = b.constant(counting({2}));
  EXPECT_FAILURE(internal, "does not give f32[9]", b.add({Softmax{0}, {x}, {f32, {9}}}));
}

} // namespace
} // namespace sennit::graph
