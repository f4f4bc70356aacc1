// Throwing errors with explicit blame.
#pragma once

#include "base/text.hpp"

#include <sennit/error.hpp>

namespace sennit {

/// The caller or the file broke a rule.
template <typename... Parts>
[[noreturn]] void fail_invalid(const Parts&... parts) {
  throw Error(ErrorKind::invalid, text(parts...));
}

/// The input is valid, and Sennit cannot handle it.
template <typename... Parts>
[[noreturn]] void fail_unsupported(const Parts&... parts) {
  throw Error(ErrorKind::unsupported, text(parts...));
}

template <typename... Parts>
[[noreturn]] void fail_resource(const Parts&... parts) {
  throw Error(ErrorKind::resource, text(parts...));
}

/// Sennit broke one of its own invariants.
template <typename... Parts>
[[noreturn]] void fail_internal(const Parts&... parts) {
  throw Error(ErrorKind::internal, text("internal error: ", parts...));
}

/// Checks a rule that the input must keep.
template <typename... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) {
    fail_invalid(parts...);
  }
}

/// Checks one of our own invariants.
template <typename... Parts>
void ensure(bool condition, const Parts&... parts) {
  if (!condition) {
    fail_internal(parts...);
  }
}

/// Runs `action`, and puts "context: " before the message of any error that it throws.
template <typename Action>
decltype(auto) with_context(std::string_view context, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const Error& error) {
    throw Error(error.kind(), text(context, ": ", error.what()));
  }
}

} // namespace sennit
