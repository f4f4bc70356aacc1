// Reads FlatBuffers without generated code, verifying each part as it is reached.
#pragma once

#include "io/bytes.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

namespace sennit::import {

/// One table. A field goes by its position in the schema, where a union takes two: its type, and
/// then its value. Absent strings and vectors are empty. Damage throws an invalid-input error.
/// Tables under one root are for one thread.
class FlatTable {
public:
  static FlatTable root(io::Bytes buffer);

  template <typename T>
  T scalar(int field, T absent = {}) const {
    if (const std::byte* const stored = find_scalar(field, sizeof(T))) {
      std::memcpy(&absent, stored, sizeof(T));
    }
    return absent;
  }

  template <typename T>
  std::vector<T> numbers(int field) const {
    const io::Bytes stored = bytes(field, sizeof(T));
    std::vector<T> values(stored.size() / sizeof(T));
    std::ranges::copy(stored, reinterpret_cast<std::byte*>(values.data()));
    return values;
  }

  /// The elements of a vector, where they lie.
  io::Bytes bytes(int field, size_t element_size = 1) const;
  std::string_view string(int field) const;
  std::vector<std::string_view> strings(int field) const;
  std::optional<FlatTable> table(int field) const;
  std::vector<FlatTable> tables(int field) const;

private:
  FlatTable(io::Bytes buffer, const std::byte* table, std::shared_ptr<size_t> bytes_read);

  const std::byte* find_scalar(int field, size_t size) const;
  /// Where the offset in a field leads, or null if the field is absent.
  const std::byte* find_object(int field) const;
  io::Bytes read_vector(const std::byte* vector, size_t element_size) const;
  /// Where each offset in a vector leads.
  std::vector<const std::byte*> find_objects(int field) const;

  io::Bytes buffer_;
  const std::byte* table_;
  /// Of the vectors and strings that were read through any table under the same root.
  std::shared_ptr<size_t> bytes_read_;
};

} // namespace sennit::import
