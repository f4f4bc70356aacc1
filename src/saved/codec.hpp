// The bytes of the records in format.hpp.
//
//   an integer, a flag, an enumerator   LEB128; a signed integer in zigzag form first
//   a double                            its bits, as an integer
//   a string, a list, a map             the count, and then the bytes, items or pairs
//   an optional, a variant              a flag or the alternative's number, and then the value
//   a struct                            its members
#pragma once

#include "base/error.hpp"
#include "io/bytes.hpp"
#include "saved/format.hpp"

#include <utility>

namespace sennit::saved {

/// Calls `visit` on each member that the format holds.
template <typename T, typename Visit>
void for_each_stored(T& record, Visit& visit) {
  const auto visit_all = [&](auto&... members) { (visit(members), ...); };
  if constexpr (requires { stored_members(record); }) {
    std::apply(visit_all, stored_members(record));
  } else {
    std::apply(visit_all, T::fields(record));
  }
}

class Encoder {
public:
  std::string bytes;

  template <typename T>
  void operator()(const T& value) {
    if constexpr (std::is_same_v<T, double>) {
      put(std::bit_cast<uint64_t>(value));
    } else if constexpr (std::signed_integral<T>) {
      put(static_cast<uint64_t>(value) << 1U ^ (value < 0 ? ~uint64_t{0} : 0));
    } else if constexpr (std::is_scalar_v<T>) {
      put(static_cast<uint64_t>(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
      put(value.size());
      bytes += value;
    } else if constexpr (is_instance<T, std::optional>) {
      put(value ? 1 : 0);
      if (value) {
        (*this)(*value);
      }
    } else if constexpr (is_instance<T, std::variant>) {
      put(value.index());
      std::visit(*this, value);
    } else if constexpr (is_instance<T, std::pair>) {
      (*this)(value.first);
      (*this)(value.second);
    } else if constexpr (std::ranges::range<T>) {
      put(value.size());
      std::ranges::for_each(value, std::ref(*this));
    } else {
      for_each_stored(value, *this);
    }
  }

private:
  void put(uint64_t number) {
    for (; number >= 0x80; number >>= 7U) {
      bytes += static_cast<char>(number | 0x80U);
    }
    bytes += static_cast<char>(number);
  }
};

class Decoder {
public:
  explicit Decoder(io::Bytes bytes) : rest_(bytes) {}

  template <typename T>
  void operator()(T& value) {
    if constexpr (std::is_same_v<T, double>) {
      value = std::bit_cast<double>(take());
    } else if constexpr (std::signed_integral<T>) {
      const uint64_t zigzag = take();
      value = static_cast<T>(zigzag >> 1U ^ -(zigzag & 1U));
    } else if constexpr (std::is_scalar_v<T>) {
      const uint64_t number = take();
      // Element types index tables even in a file that is only described, and never run.
      expect(!std::is_same_v<T, ElementType> ||
             number <= static_cast<uint64_t>(ElementType::f8e5m2));
      value = static_cast<T>(number);
    } else if constexpr (std::is_same_v<T, std::string>) {
      const size_t count = take_count();
      value = io::as_text(rest_.first(count));
      rest_ = rest_.subspan(count);
    } else if constexpr (is_instance<T, std::optional>) {
      if (take() != 0) {
        (*this)(value.emplace(typename T::value_type{}));
      }
    } else if constexpr (is_instance<T, std::variant>) {
      take_alternative(value, take());
    } else if constexpr (is_instance<T, std::map>) {
      for (size_t count = take_count(); count > 0; --count) {
        typename T::key_type key;
        (*this)(key);
        (*this)(value[key]);
      }
    } else if constexpr (is_instance<T, std::vector>) {
      value.resize(take_count());
      std::ranges::for_each(value, std::ref(*this));
    } else {
      for_each_stored(value, *this);
    }
  }

  void finish() const { expect(rest_.empty()); }

private:
  static void expect(bool condition) {
    require(condition, "the saved model is damaged: a record is malformed");
  }

  uint64_t take() {
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
      expect(!rest_.empty() && shift < 64);
      const auto byte = std::to_integer<uint64_t>(rest_.front());
      rest_ = rest_.subspan(1);
      number |= (byte & 0x7fU) << shift;
      if (byte < 0x80) {
        return number;
      }
    }
  }

  /// Each item takes a byte at least.
  size_t take_count() {
    const uint64_t count = take();
    expect(count <= rest_.size());
    return count;
  }

  template <size_t candidate = 0, typename Variant>
  void take_alternative(Variant& value, uint64_t index) {
    if constexpr (candidate == std::variant_size_v<Variant>) {
      expect(false);
    } else if (index == candidate) {
      (*this)(value.template emplace<candidate>());
    } else {
      take_alternative<candidate + 1>(value, index);
    }
  }

  io::Bytes rest_;
};

template <typename Record>
std::string encode(const Record& record) {
  Encoder encoder;
  encoder(record);
  return std::move(encoder.bytes);
}

template <typename Record>
Record decode(io::Bytes bytes) {
  Record record;
  Decoder decoder(bytes);
  decoder(record);
  decoder.finish();
  return record;
}

} // namespace sennit::saved
