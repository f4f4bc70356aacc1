// How this folder borrows the threads that it does not own.
#pragma once

#include <cstddef>
#include <functional>

namespace sennit::vulkan {

/// Calls `body` for each index below `count`, on any threads, and rethrows the first exception.
using ForEach =
    std::function<void(std::size_t count, const std::function<void(std::size_t)>& body)>;

} // namespace sennit::vulkan
