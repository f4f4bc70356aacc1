// Reading Vulkan's structures and chains, and making changed copies of them.
#pragma once

#include "base/error.hpp"
#include "newer_vulkan.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace sennit::layer {

template <typename Structure>
constexpr VkStructureType type_of = Structure::has_no_type;
#define X(structure, type)                                                                         \
  template <>                                                                                      \
  inline constexpr VkStructureType type_of<structure> = type;
#include "structures.inc"
SENNIT_NEWER_STRUCTURES
#undef X

const void* find_link(const void* chain, VkStructureType type);

/// The first structure of that type in a chain, or null.
template <typename Structure>
const Structure* find_in(const void* chain) {
  return static_cast<const Structure*>(find_link(chain, type_of<Structure>));
}

template <typename Structure>
Structure* find_in(void* chain) {
  return const_cast<Structure*>(find_in<Structure>(static_cast<const void*>(chain)));
}

/// The array that the member `name` of one of the application's structures points to.
template <typename Item>
std::span<Item> require_array(Item* items, std::size_t count, const char* name) {
  require(items != nullptr || count == 0, name, " is a null pointer");
  return {items, count};
}

/// Keeps arrays alive for structures that point to them.
class Copies {
public:
  template <typename Item>
  Item* make(std::size_t count) {
    const auto items = std::make_shared<Item[]>(count);
    arrays_.emplace_back(items, items.get());
    return items.get();
  }

  /// Null stays null.
  template <typename Item>
  Item* keep(const Item* items, std::size_t count = 1) {
    if (items == nullptr) {
      return nullptr;
    }
    Item* const copy = make<Item>(count);
    std::copy_n(items, count, copy);
    return copy;
  }

  /// Points `items` to a copy, and returns that for changing it.
  template <typename Item>
  std::span<Item> replace(const Item*& items, std::size_t count) {
    Item* const copy = keep(items, count);
    items = copy;
    return {copy, count};
  }

private:
  std::vector<std::shared_ptr<void>> arrays_;
};

/// Changes a `pNext` chain without writing to the application's structures, which may be constant.
/// It copies the links up to the one that changes. One that is newer than Vulkan's header has no
/// known size, and is left out of the copy.
class Chain {
public:
  /// `first` is the `pNext` of the caller's own copy, and must outlive this.
  Chain(const void*& first, Copies& copies) : first_(first), copies_(copies) {}

  /// Null if the chain has no such structure.
  template <typename Structure>
  Structure* edit() {
    const void** const place = copy_through(type_of<Structure>);
    return place != nullptr ? static_cast<Structure*>(const_cast<void*>(*place)) : nullptr;
  }

  template <typename Structure>
  Structure& edit_or_add() {
    if (auto* const known = edit<Structure>()) {
      return *known;
    }
    auto* const added = copies_.make<Structure>(1);
    *added = {type_of<Structure>, const_cast<void*>(first_)};
    first_ = added;
    return *added;
  }

  /// Removes every link of these types.
  template <typename... Structures>
  void remove() {
    (remove(type_of<Structures>), ...);
  }

  /// Copies every link, so that the chain outlasts the application's. A pipeline layout, which has
  /// arrays of its own, is left out.
  void copy_all();

private:
  void remove(VkStructureType type);
  /// Returns the pointer to the copy of that link.
  const void** copy_through(VkStructureType type);

  const void*& first_;
  Copies& copies_;
  std::vector<const void*> copied_;
};

/// Answers a query that is made once for the count and once for the items.
template <typename Item, typename Value, typename Assign>
VkResult enumerate(const std::vector<Value>& values, uint32_t* count, Item* items, Assign assign) {
  const auto size = static_cast<uint32_t>(values.size());
  *count = items == nullptr ? size : std::min(*count, size);
  for (uint32_t i = 0; items != nullptr && i < *count; ++i) {
    assign(items[i], values[i]);
  }
  return *count < size ? VK_INCOMPLETE : VK_SUCCESS;
}

/// For items without `sType` and `pNext`.
template <typename Item>
VkResult enumerate(const std::vector<Item>& values, uint32_t* count, Item* items) {
  return enumerate(values, count, items, [](Item& item, const Item& value) { item = value; });
}

/// Fills in one of the application's structures, and leaves it in its chain.
template <typename Structure>
void answer(Structure& question, Structure value) {
  value.sType = question.sType;
  value.pNext = question.pNext;
  question = value;
}

} // namespace sennit::layer
