// Digests of structured values.
#pragma once

#include "base/digest.hpp"
#include "base/fields.hpp"

#include <optional>
#include <ranges>
#include <sennit/tensor.hpp>
#include <string>
#include <variant>

namespace sennit {

/// Takes numbers, ranges, optionals, variants and reflected structs. Another type provides
/// `hash(Hasher&, const T&)`. Each range starts with its length, so no two values encode alike.
class Hasher {
public:
  Hasher() { bytes_.reserve(256); }

  template <typename... Values>
  Hasher& operator()(const Values&... values) {
    (add(values), ...);
    return *this;
  }

  Digest digest() const { return Digest::of(bytes_); }

private:
  template <typename T>
  void add(const T& value) {
    if constexpr (requires { hash(*this, value); }) {
      hash(*this, value);
    } else if constexpr (std::is_scalar_v<T> || std::is_same_v<T, Digest>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof(std::array<T, 1>));
    } else if constexpr (std::is_same_v<T, TensorType>) {
      (*this)(value.element, value.shape);
    } else if constexpr (is_instance<T, std::optional>) {
      add(value.has_value());
      if (value) {
        add(*value);
      }
    } else if constexpr (is_instance<T, std::variant>) {
      std::visit([&](const auto& held) { (*this)(value.index(), held); }, value);
    } else if constexpr (Reflected<T>) {
      for_each_field(value, [&](std::string_view, const auto& member) { this->add(member); });
    } else {
      add_range(value);
    }
  }

  template <std::ranges::range Range>
  void add_range(const Range& range) {
    using Item = std::ranges::range_value_t<Range>;
    add(std::size(range));
    if constexpr (std::ranges::contiguous_range<Range> && std::is_scalar_v<Item>) {
      const auto bytes = std::as_bytes(std::span(range));
      bytes_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    } else {
      for (const Item& item : range) {
        add(item);
      }
    }
  }

  std::string bytes_;
};

template <typename... Values>
Digest digest_of(const Values&... values) {
  return Hasher()(values...).digest();
}

} // namespace sennit
