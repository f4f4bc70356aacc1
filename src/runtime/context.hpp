// What becomes of failures on their way out of the library.
#pragma once

#include "base/error.hpp"

#include <new>

namespace sennit::runtime {

/// Runs `action`. Its failures name the model, and running out of memory is an `Error` too.
template <typename Action>
decltype(auto) for_model(std::string_view name, Action&& action) {
  try {
    return with_context(name, std::forward<Action>(action));
  } catch (const std::bad_alloc&) {
    fail_resource(name, ": out of memory");
  }
}

} // namespace sennit::runtime
