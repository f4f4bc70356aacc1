// What the layer knows about objects, by handle.
#pragma once

#include "base/error.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

namespace sennit::layer {

/// Never the same twice, and neither an address nor a small number, as drivers' handles are.
inline std::uintptr_t make_handle() {
  static std::atomic<std::uintptr_t> next = std::uintptr_t{0x5e} << 56;
  return next++;
}

/// Threads may share it. The objects themselves are as synchronized as Vulkan demands.
template <typename Handle, typename Object>
class Table {
public:
  using Shared = std::shared_ptr<Object>;

  /// `kind` names the objects in messages.
  explicit Table(const char* kind) : kind_(kind) {}

  /// For an object of the driver's.
  void add(Handle handle, Shared object) {
    const std::scoped_lock lock(mutex_);
    objects_[handle].swap(object);
  }

  /// For an object that the driver does not know.
  Handle add(Shared object) {
    const auto handle = reinterpret_cast<Handle>(make_handle());
    add(handle, std::move(object));
    return handle;
  }

  Shared find(Handle handle) const {
    const std::shared_lock lock(mutex_);
    const auto found = objects_.find(handle);
    return found != objects_.end() ? found->second : nullptr;
  }

  Shared at(Handle handle) const {
    Shared object = find(handle);
    require(object != nullptr, "the handle ", handle, " is no ", kind_);
    return object;
  }

  template <typename Make>
  Object& find_or_add(Handle handle, Make make) {
    if (const Shared known = find(handle)) {
      return *known;
    }
    Shared made = make();
    const std::scoped_lock lock(mutex_);
    return *objects_.try_emplace(handle, std::move(made)).first->second;
  }

  /// Returns the object, or null.
  Shared remove(Handle handle) {
    const std::scoped_lock lock(mutex_);
    const auto node = objects_.extract(handle);
    return node ? std::move(node.mapped()) : nullptr;
  }

  template <typename Predicate>
  void remove_if(Predicate is_doomed) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(objects_, [&](const auto& entry) { return is_doomed(*entry.second); });
  }

private:
  const char* kind_;
  mutable std::shared_mutex mutex_;
  std::unordered_map<Handle, Shared> objects_;
};

/// The loader gives an instance and its physical devices one key, and another to a device, its
/// queues and its command buffers.
inline void* dispatch_key(const void* dispatchable) {
  return *static_cast<void* const*>(dispatchable);
}

} // namespace sennit::layer
