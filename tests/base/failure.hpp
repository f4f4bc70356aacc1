// Checks whom an error blames, and what it says.
#pragma once

#include <sennit/error.hpp>

#include <gtest/gtest.h>

#include <functional>

namespace sennit {

inline testing::AssertionResult fails(ErrorKind kind, std::string_view words,
                                      const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string_view(error.what()).find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "got kind " << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

} // namespace sennit

/// Expects the statement to throw an error of that `ErrorKind` whose message contains `words`.
#define EXPECT_FAILURE(kind, words, ...)                                                           \
  EXPECT_TRUE(sennit::fails(sennit::ErrorKind::kind, words, [&] { __VA_ARGS__; }))
