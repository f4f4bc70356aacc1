#include "backend/common/port.hpp"

#include <algorithm>

namespace sennit::backend {
namespace {

using memory::Piece;
using memory::Storage;

Port make_port(Storage storage, const graph::FusedMap& map, const memory::Step& step,
               size_t first) {
  Port port{std::move(storage), map.function, {}};
  for (size_t i = 0; i < map.operands.size(); ++i) {
    port.operands.push_back(step.operands[first + i].storage);
  }
  return port;
}

const View& main_view(const Storage& storage) {
  return std::ranges::max_element(storage.pieces, {},
                                  [](const Piece& piece) { return piece.size().nominal(); })
      ->view;
}

/// Turns the factors of an axis into axes, and returns how many axes that leaves in its place.
size_t split_factors(const Storages& storages, size_t axis) {
  for (const Storage* storage : storages) {
    Sizes extents;
    for (const Factor& factor : main_view(*storage).axes[axis]) {
      extents.push_back(factor.extent);
    }
    if (extents.size() > 1 && volume(extents) == storage->shape()[axis] &&
        regroup(storages, axis, 1, extents)) {
      return extents.size();
    }
  }
  return 1;
}

} // namespace

ElementType Port::element_after() const {
  return function ? function->type_of(function->results()[0]).element : storage.type.element;
}

Storages Port::storages() {
  Storages all{&storage};
  for (Storage& operand : operands) {
    all.push_back(&operand);
  }
  return all;
}

Port input_port(const graph::Node& node, const memory::Step& step) {
  return make_port(step.operands[0].storage, node.prologue, step, node.operands.size());
}

Port output_port(const graph::Node& node, const memory::Step& step) {
  return make_port(step.result, node.epilogue, step,
                   node.operands.size() + node.prologue.operands.size());
}

Storages operator+(Storages a, const Storages& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

void transpose(const Storages& storages, const Axes& permutation) {
  for (Storage* storage : storages) {
    *storage = storage->transposed(permutation);
  }
}

bool regroup(const Storages& storages, size_t first, size_t count, const Sizes& extents) {
  const auto is_plain = [&](const Piece& piece) {
    const auto begin = piece.view.axes.begin() + first;
    return std::all_of(begin, begin + extents.size(), [](auto& axis) { return axis.size() <= 1; });
  };
  std::vector<Storage> results;
  for (const Storage* storage : storages) {
    Sizes shape = storage->shape();
    shape.erase(shape.begin() + first, shape.begin() + first + count);
    shape.insert(shape.begin() + first, extents.begin(), extents.end());
    std::optional<Storage> result = storage->reshaped(shape);
    if (!result || !std::ranges::all_of(result->pieces, is_plain)) {
      return false;
    }
    results.push_back(std::move(*result));
  }
  for (size_t i = 0; i < storages.size(); ++i) {
    *storages[i] = std::move(results[i]);
  }
  return true;
}

Axes memory_order(const Storage& storage) {
  const View& view = main_view(storage);
  Axes order = identity_order(view.rank());
  // Axes without a stride wrap around to the largest weight, and so go outermost.
  std::ranges::stable_sort(order, std::greater{}, [&](size_t axis) {
    return static_cast<uint64_t>(magnitude(view.step(axis)).nominal()) - 1;
  });
  return order;
}

void simplify_axes(const Storages& storages, size_t kept) {
  const Storage& leader = *storages[0];
  const auto free_axes = [&] { return leader.rank() - kept; };
  for (size_t axis = 0; axis < free_axes();) {
    const bool dropped = leader.shape()[axis] == 1 && regroup(storages, axis, 1, {});
    axis += dropped ? 0 : split_factors(storages, axis);
  }

  Axes order = memory_order(leader);
  std::erase_if(order, [&](size_t axis) { return axis >= free_axes(); });
  while (order.size() < leader.rank()) {
    order.push_back(order.size());
  }
  transpose(storages, order);

  for (size_t axis = free_axes(); axis-- > 1;) {
    regroup(storages, axis - 1, 2, {leader.shape()[axis - 1] * leader.shape()[axis]});
  }
  while (free_axes() < 2) {
    regroup(storages, 0, 0, {1});
  }
}

bool is_contiguous(const Storage& storage, size_t axis) {
  return main_view(storage).step(axis) == 1;
}

} // namespace sennit::backend
