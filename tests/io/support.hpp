// What the tests of file formats share.
#pragma once

#include "io/bytes.hpp"
#include "io/file_bytes.hpp"

#include <sennit/error.hpp>
#include <sennit/tensor.hpp>

#include <gtest/gtest.h>

#include <cstdlib>

namespace sennit::io {

/// Gives each test an empty folder.
class InFolder : public testing::Test {
protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "sennit-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path folder;
};

inline Bytes bytes_of(std::string_view content) {
  return std::as_bytes(std::span(content));
}

inline std::string content_of(const std::filesystem::path& path) {
  return std::string(as_text(map_file(path).bytes));
}

template <typename T>
std::vector<T> values_of(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

/// Whether `action` blames its input, with a message that contains `part`.
template <typename Action>
testing::AssertionResult refuses(Action action, std::string_view part = "") {
  try {
    action();
  } catch (const Error& error) {
    const bool right = error.kind() == ErrorKind::invalid &&
                       std::string_view(error.what()).find(part) != std::string_view::npos;
    return testing::AssertionResult(right) << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

template <typename Parse>
void expect_every_prefix_refused(std::string_view file, Parse parse) {
  for (size_t size = 0; size < file.size(); ++size) {
    // A copy of the exact size, so that a sanitizer sees any read past its end.
    const std::vector<char> prefix(file.begin(), file.begin() + size);
    EXPECT_TRUE(refuses([&] { parse(std::as_bytes(std::span(prefix))); })) << size << " bytes";
  }
}

} // namespace sennit::io
