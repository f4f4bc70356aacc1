// Element types, shapes and dense tensors.
#pragma once

#include <sennit/export.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sennit {

/// A boolean takes one byte, which holds 0 or 1.
enum class ElementType : std::uint8_t {
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  bf16,
  f32,
  f64,
  f8e4m3, ///< OCP's 8-bit float without infinities.
  f8e5m2,
};

SENNIT_API std::size_t size_of(ElementType type);
/// "bool", "i8", "f32" and so on.
SENNIT_API std::string_view name_of(ElementType type);
SENNIT_API std::optional<ElementType> parse_element_type(std::string_view name);

using Shape = std::vector<std::int64_t>;

/// Throws if an extent is negative or the product overflows.
SENNIT_API std::int64_t element_count(const Shape& shape);

struct SENNIT_API TensorType {
  ElementType element = ElementType::f32;
  Shape shape;

  std::size_t bytes() const;
  bool operator==(const TensorType&) const = default;
};

/// Such as "f32[1x3x640x640]".
SENNIT_API std::string to_string(const TensorType& type);

/// A handle to a row-major array. Copies share their elements.
class SENNIT_API Tensor {
public:
  /// A tensor of no elements.
  Tensor() = default;
  /// Allocates zeroed elements.
  Tensor(ElementType element, Shape shape);
  explicit Tensor(const TensorType& type) : Tensor(type.element, type.shape) {}

  /// Uses `data` where it is. It must outlive the tensor, unless `owner` keeps it alive.
  static Tensor borrow(TensorType type, void* data, std::shared_ptr<const void> owner = nullptr);

  const TensorType& type() const { return type_; }
  ElementType element() const { return type_.element; }
  const Shape& shape() const { return type_.shape; }
  std::int64_t size() const { return element_count(type_.shape); }
  std::size_t bytes() const { return type_.bytes(); }
  std::byte* data() const { return data_; }

  /// The elements as `T`. Throws if `T` has another size than they do.
  template <typename T>
  std::span<T> values() const {
    expect_element_size(sizeof(T));
    return {reinterpret_cast<T*>(data_), static_cast<std::size_t>(size())};
  }

  /// The same elements under another shape of the same size.
  Tensor reshaped(Shape shape) const;
  /// A copy that shares nothing.
  Tensor clone() const;

private:
  void expect_element_size(std::size_t size) const;

  TensorType type_{ElementType::f32, {0}};
  std::byte* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

} // namespace sennit
