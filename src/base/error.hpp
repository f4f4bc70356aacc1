// Throwing errors with explicit blame.
#pragma once

#include "base/text.hpp"

#include <sennit/error.hpp>
#include <vector>

namespace sennit {

[[noreturn, gnu::cold]] void fail(ErrorKind kind, std::initializer_list<Printable> message);

/// The caller or the file broke a rule.
template <typename... Parts>
[[noreturn]] void fail_invalid(const Parts&... parts) {
  fail(ErrorKind::invalid, {parts...});
}

/// The input is valid, and Sennit cannot handle it.
template <typename... Parts>
[[noreturn]] void fail_unsupported(const Parts&... parts) {
  fail(ErrorKind::unsupported, {parts...});
}

template <typename... Parts>
[[noreturn]] void fail_resource(const Parts&... parts) {
  fail(ErrorKind::resource, {parts...});
}

/// Sennit broke one of its own invariants.
template <typename... Parts>
[[noreturn]] void fail_internal(const Parts&... parts) {
  fail(ErrorKind::internal, {"internal error: ", parts...});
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

/// Thrown where planning needs an open size as a plain number. It is no `Error`: planning starts
/// again, with the symbols that the size depends on as constants.
struct Pinned {
  std::vector<std::size_t> symbols;
  /// The innermost context.
  std::string cause;

  void blame(std::string_view context) { cause = cause.empty() ? context : cause; }
};

/// Runs `action`, and puts "context: " before the message of any error that it throws.
template <typename Action>
decltype(auto) with_context(std::string_view context, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const Error& error) {
    fail(error.kind(), {context, ": ", error.what()});
  } catch (Pinned& pinned) {
    pinned.blame(context);
    throw;
  }
}

} // namespace sennit
