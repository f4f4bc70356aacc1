// Views against brute force: a list of every element's offset, rearranged one element at a time.
#include "base/text.hpp"
#include "base/view.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

namespace sennit {
namespace {

using Offsets = std::vector<int64_t>;
using Coordinates = std::vector<int64_t>;

struct Table {
  Shape shape;
  Offsets offsets;
};

Coordinates coordinates_of(int64_t index, const Shape& shape) {
  Coordinates coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    coordinates[axis] = index % shape[axis];
  }
  return coordinates;
}

/// The table of `shape` whose element at some coordinates is `from`'s at `source(coordinates)`.
Table rearrange(const Table& from, const Shape& shape,
                const std::function<Coordinates(Coordinates)>& source) {
  Table table{shape, {}};
  for (int64_t i = 0; i < element_count(shape); ++i) {
    const Coordinates coordinates = source(coordinates_of(i, shape));
    int64_t index = 0;
    for (size_t axis = 0; axis < from.shape.size(); ++axis) {
      index = index * from.shape[axis] + coordinates[axis];
    }
    table.offsets.push_back(from.offsets[index]);
  }
  return table;
}

Offsets visited_offsets(const View& view) {
  Offsets offsets;
  view.for_each_offset([&](int64_t offset) { offsets.push_back(offset); });
  return offsets;
}

Offsets computed_offsets(const View& view) {
  const Shape shape = view.shape();
  Offsets offsets(element_count(shape), view.offset);
  for (int64_t i = 0; i < std::ssize(offsets); ++i) {
    const Coordinates coordinates = coordinates_of(i, shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      offsets[i] += view.displacement(axis, coordinates[axis]);
    }
  }
  return offsets;
}

bool is_normal(const Factors& factors) {
  const auto merges = [](Factor outer, Factor inner) {
    return outer.stride == inner.extent * inner.stride;
  };
  return std::ranges::adjacent_find(factors, merges) == factors.end() &&
         std::ranges::count(factors, 1, &Factor::extent) == 0;
}

/// A view and its table, changed together by random steps. A step that the view refuses changes
/// neither.
class RandomWalk {
public:
  explicit RandomWalk(unsigned seed) : random_(seed) {
    table = {random_shape(between(1, 12) * 12), {}};
    table.offsets.resize(element_count(table.shape));
    std::iota(table.offsets.begin(), table.offsets.end(), 0);
    view = View::dense(table.shape);
  }

  void step() {
    constexpr std::array steps{&RandomWalk::reshape, &RandomWalk::reshape, &RandomWalk::transpose,
                               &RandomWalk::slice, &RandomWalk::broadcast};
    (this->*steps[between(0, steps.size() - 1)])();
  }

  View view;
  Table table;
  int slices_through_factors = 0;

private:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }

  Shape random_shape(int64_t count) {
    Shape shape(between(1, 4), 1);
    for (int64_t prime = 2; count > 1; ++prime) {
      for (; count % prime == 0; count /= prime) {
        shape[between(0, std::ssize(shape) - 1)] *= prime;
      }
    }
    return shape;
  }

  void reshape() {
    const Shape shape = random_shape(element_count(table.shape));
    if (const std::optional<View> reshaped = view.reshaped(shape)) {
      view = *reshaped;
      table.shape = shape;
    }
  }

  void transpose() {
    Axes order = identity_order(view.rank());
    std::ranges::shuffle(order, random_);
    view = view.transposed(order);
    table = rearrange(table, permuted(table.shape, order),
                      [&](const Coordinates& at) { return permuted(at, inverse(order)); });
  }

  void slice() {
    const size_t axis = between(0, std::ssize(table.shape) - 1);
    // Whole blocks of the innermost factor are rare by chance, so half the slices aim for them.
    const bool by_blocks = view.axes[axis].size() > 1 && between(0, 1) == 0;
    const int64_t unit = by_blocks ? view.axes[axis].back().extent : Size(1);
    const int64_t step = by_blocks ? 1 : std::array{1, 1, 2, 3, -1, -2}[between(0, 5)];
    Shape shape = table.shape;
    const int64_t last = shape[axis] / unit - 1;
    const int64_t start = between(0, last) * unit;
    shape[axis] = between(1, (step > 0 ? last - start / unit : start) / std::abs(step) + 1) * unit;
    const std::optional<View> sliced = view.sliced(axis, start, shape[axis], step);
    if (!sliced) {
      EXPECT_GT(view.axes[axis].size(), 1U) << "a plain stride can always be sliced";
      return;
    }
    slices_through_factors += sliced->axes[axis].size() > 1 ? 1 : 0;
    view = *sliced;
    table = rearrange(table, shape, [&](Coordinates at) {
      at[axis] = start + at[axis] * step;
      return at;
    });
  }

  void broadcast() {
    Shape shape = table.shape;
    const auto unit = std::ranges::find(shape, 1);
    if (unit == shape.end() || element_count(shape) > 200) {
      return;
    }
    *unit = between(2, 3);
    view = view.broadcast(shape);
    table = rearrange(table, shape, [&](Coordinates at) {
      at[unit - shape.begin()] = 0;
      return at;
    });
  }

  std::mt19937 random_;
};

TEST(View, RandomChainsAgreeWithBruteForce) {
  int slices_through_factors = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    RandomWalk walk(seed);
    for (int step = 0; step < 8; ++step) {
      walk.step();
      SCOPED_TRACE(text("seed ", seed, ", step ", step, ": ", walk.view));
      const Offsets& expected = walk.table.offsets;
      ASSERT_EQ(walk.view.shape(), walk.table.shape);
      ASSERT_EQ(visited_offsets(walk.view), expected);
      ASSERT_EQ(computed_offsets(walk.view), expected);
      ASSERT_TRUE(std::ranges::all_of(walk.view.axes, is_normal));
      const auto has_gap = [](int64_t a, int64_t b) { return b != a + 1; };
      ASSERT_EQ(walk.view.is_dense(),
                std::ranges::adjacent_find(expected, has_gap) == expected.end());
    }
    slices_through_factors += walk.slices_through_factors;
  }
  EXPECT_GT(slices_through_factors, 20) << "the walks must reach axes of several factors";
}

View reshaped(const View& view, const Shape& shape) {
  return view.reshaped(shape).value_or(View{});
}

TEST(View, FlattensAChannelsLastMapIntoOneStride) {
  const View map = View::dense({2, 8, 3, 4}, {0, 2, 3, 1});
  EXPECT_EQ(text(map), "0+[2:96, 8:1, 3:32, 4:8]");
  EXPECT_EQ(text(reshaped(map, {2, 8, 12})), "0+[2:96, 8:1, 12:8]");
  EXPECT_EQ(text(reshaped(map, {2, 96})), "0+[2:96, 8:1*12:8]");
}

TEST(View, RefusesAReshapeThroughAFactor) {
  EXPECT_FALSE(View::dense({2, 3}).transposed({1, 0}).reshaped({2, 3}));
}

TEST(View, SlicesABlockedAxisOnlyByWholeBlocksOrInsideOne) {
  const View blocked{0, {{{3, 64}, {16, 1}}}};
  EXPECT_EQ(blocked.sliced(0, 16, 32), (View{64, {{{2, 64}, {16, 1}}}}));
  EXPECT_EQ(blocked.sliced(0, 18, 5), (View{66, {{{5, 1}}}}));
  EXPECT_FALSE(blocked.sliced(0, 8, 16));
  EXPECT_FALSE(blocked.sliced(0, 0, 24));
}

TEST(View, AnEmptyViewHasNoOffsets) {
  const View empty = View::dense({3, 4}).sliced(1, 4, 0).value_or(View{});
  EXPECT_EQ(empty.shape(), (Shape{3, 0}));
  EXPECT_TRUE(visited_offsets(empty).empty());
  EXPECT_EQ(reshaped(empty, {0, 7}).shape(), (Shape{0, 7}));
}

TEST(View, GathersElementsInRowMajorOrder) {
  const Tensor storage(ElementType::i16, {2, 3});
  std::iota(storage.values<int16_t>().begin(), storage.values<int16_t>().end(), 10);
  const Tensor gathered = gather_view(storage, View{2, {{{3, -1}}, {{2, 3}}}});
  EXPECT_EQ(gathered.shape(), (Shape{3, 2}));
  EXPECT_TRUE(std::ranges::equal(gathered.values<int16_t>(), std::array{12, 15, 11, 14, 10, 13}));
}

} // namespace
} // namespace sennit
