// Views of a tensor in pieces put every element where the same views of a list of addresses do.
#include "base/text.hpp"
#include "memory/storage.hpp"
#include "support/random.hpp"
#include "support/tensors.hpp"

#include <algorithm>

namespace sennit::test {
namespace {

using memory::Storage;

constexpr int64_t root_spacing = 1 << 20;

/// The address of each element. Fails unless the pieces cover the shape exactly once.
Tensor addresses_of(const Storage& storage) {
  Tensor addresses(i64, storage.shape());
  EXPECT_EQ(storage.stored_elements(), addresses.size()) << storage;
  for (const memory::Piece& piece : storage.pieces) {
    View box = View::dense(storage.shape());
    for (size_t axis = 0; axis < storage.rank(); ++axis) {
      box = *box.sliced(axis, piece.origin[axis], piece.view.extent(axis));
    }
    std::vector<int64_t> offsets;
    piece.view.for_each_offset([&](int64_t offset) { offsets.push_back(offset); });
    auto offset = offsets.begin();
    box.for_each_offset([&](int64_t position) {
      addresses.values<int64_t>()[position] = (piece.root + 1) * root_spacing + *offset++;
    });
  }
  EXPECT_EQ(std::ranges::count(addresses.values<int64_t>(), 0), 0) << storage;
  return addresses;
}

/// Cuts the shape into boxes, each in a root and an axis order of its own.
Storage random_storage(Random& random, Shape shape, memory::RootId& next_root) {
  const size_t axis = random.below(shape.size());
  const int64_t extent = shape[axis];
  if (extent == 1 || random.one_in(2)) {
    const Axes order =
        random.one_in(2) ? identity_order(shape.size()) : random.permutation(shape.size());
    return Storage::whole(f32, next_root++, View::dense(shape, order));
  }
  const int64_t cut = random.between(1, extent - 1);
  shape[axis] = cut;
  Storage joined = random_storage(random, shape, next_root).embedded(axis, 0, extent);
  shape[axis] = extent - cut;
  joined.append(random_storage(random, shape, next_root).embedded(axis, cut, extent));
  return joined;
}

Shape random_factors(Random& random, int64_t count) {
  Shape shape;
  for (size_t rank = random.below(4); rank > 0; --rank) {
    int64_t extent = random.between(1, 8);
    while (count % extent != 0) {
      --extent;
    }
    shape.push_back(extent);
    count /= extent;
  }
  shape.insert(shape.begin() + random.below(shape.size() + 1), count);
  return shape;
}

/// A random view of the storage, if it has one, and the same view of a row-major array.
std::pair<std::optional<Storage>, View> random_view(Random& random, const Storage& storage) {
  const View dense = View::dense(storage.shape());
  const size_t axis = random.below(storage.rank());
  const int64_t extent = storage.shape()[axis];
  if (random.one_in(4)) {
    const Axes order = random.permutation(storage.rank());
    return {storage.transposed(order), dense.transposed(order)};
  }
  if (random.one_in(2)) {
    const Shape shape = random_factors(random, element_count(storage.shape()));
    return {storage.reshaped(shape), View::dense(shape)};
  }
  if (extent == 1) {
    Shape wider = storage.shape();
    wider[axis] = 3;
    return {storage.broadcast(wider), dense.broadcast(wider)};
  }
  const int64_t step = random.pick({1, 1, 2, 3, -1, -2});
  const int64_t start = random.between(0, extent - 1);
  const int64_t count =
      random.between(1, 1 + (step > 0 ? extent - 1 - start : start) / std::abs(step));
  return {storage.sliced(axis, start, count, step), *dense.sliced(axis, start, count, step)};
}

TEST(Storage, ViewsMatchBruteForce) {
  for_each_seed(1, [](Random& random) {
    memory::RootId roots = 0;
    Storage storage = random_storage(random, random_factors(random, 144), roots);
    for (int turn = 0; turn < 20; ++turn) {
      if (const auto [viewed, reference] = random_view(random, storage); viewed) {
        ASSERT_TRUE(agree({addresses_of(*viewed)}, {gather_view(addresses_of(storage), reference)}))
            << storage << " became " << *viewed;
        storage = *viewed;
      }
    }
  });
}

TEST(Storage, RowMajorAllowsEveryView) {
  for_each_seed(1, [](Random& random) {
    const Storage storage = Storage::whole(f32, 0, View::dense(random_factors(random, 144)));
    EXPECT_TRUE(random_view(random, storage).first);
  });
}

TEST(Storage, ReshapesWhilePiecesStayBoxes) {
  Storage joined = Storage::whole(f32, 0, View::dense({2, 4})).embedded(1, 0, 12);
  joined.append(Storage::whole(f32, 1, View::dense({2, 8})).embedded(1, 4, 12));
  EXPECT_EQ(text(*joined.reshaped({2, 3, 4})),
            "f32[2x3x4] {r0 0+[2:4, 1, 4:1] at (0, 0, 0); r1 0+[2:8, 2:4, 4:1] at (0, 1, 0)}");
  EXPECT_FALSE(joined.reshaped({2, 2, 6}));
  EXPECT_FALSE(joined.reshaped({24}));
}

} // namespace
} // namespace sennit::test
