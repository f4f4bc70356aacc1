// What every function of the C ABI needs: the handles' contents, and checks of what C passes in.
#pragma once

#include "base/error.hpp"

#include <sennit/sennit.h>
#include <sennit/sennit.hpp>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct SennitTensor {
  sennit::Tensor value;
};

struct SennitModel {
  sennit::Model value;
  std::optional<sennit::SavedInfo> saved = value.saved();
};

struct SennitCompiledModel {
  sennit::CompiledModel value;
  std::string target = value.target();
  std::vector<std::string> notices = value.notices();
};

struct SennitLoadOptions {
  sennit::LoadOptions value;
};

struct SennitCompileOptions {
  sennit::CompileOptions value;
};

struct SennitRunOptions {
  sennit::RunOptions value;
  /// Keeps alive what `value` points to.
  std::shared_ptr<const sennit::Cancellation> cancellation;
};

namespace sennit::api::c {

/// For a `catch` block: keeps the message for `sennit_last_error`, and returns the status.
SennitStatus record_failure() noexcept;

/// Runs `action`, and lets no exception out.
template <typename Action>
SennitStatus guarded(const Action& action) noexcept {
  try {
    action();
    return SENNIT_OK;
  } catch (...) {
    return record_failure();
  }
}

/// What a parameter points to.
template <typename T>
T& given(T* pointer, std::string_view parameter) {
  require(pointer != nullptr, '`', parameter, "` is NULL");
  return *pointer;
}

inline std::string given_string(const char* string, std::string_view parameter) {
  return &given(string, parameter);
}

/// An empty array may be NULL.
template <typename T>
std::span<T> given_array(T* first, std::size_t count, std::string_view parameter) {
  return count == 0 ? std::span<T>() : std::span(&given(first, parameter), count);
}

template <typename Options>
const decltype(Options::value)& or_defaults(const Options* options) {
  static const decltype(Options::value) defaults{};
  return options != nullptr ? options->value : defaults;
}

/// Runs `change` on the C++ options inside a handle.
template <typename Options, typename Change>
SennitStatus edit(Options* options, const Change& change) noexcept {
  return guarded([&] { change(given(options, "options").value); });
}

/// Stores a new handle around what `contents` returns, or NULL if that throws.
template <typename Handle, typename Contents>
SennitStatus make_handle(Handle** result, const Contents& contents) noexcept {
  return guarded([&] {
    require(result != nullptr, "the place for the new handle is NULL");
    *result = nullptr;
    *result = std::make_unique<Handle>(contents()).release();
  });
}

/// NULL past the end.
inline const char* string_at(const std::vector<std::string>& strings, std::size_t index) {
  return index < strings.size() ? strings[index].c_str() : nullptr;
}

ElementType given_element(SennitElementType element);
SennitElementType code_of(ElementType element);
TensorType given_type(SennitElementType element, const std::int64_t* shape, std::size_t rank);

} // namespace sennit::api::c
