// The public tensor types.
#include "base/allocation.hpp"
#include "base/arithmetic.hpp"
#include "base/error.hpp"

#include <sennit/reports.hpp>
#include <sennit/tensor.hpp>

#include <algorithm>

namespace sennit {

int64_t element_count(const Shape& shape) {
  // A zero must not hide an overflow, since strides are products of the other extents.
  int64_t count = 1;
  for (const int64_t extent : shape) {
    require(extent >= 0, "the shape ", shape, " has a negative extent");
    count = checked_multiply(count, std::max<int64_t>(extent, 1));
  }
  return std::ranges::find(shape, 0) == shape.end() ? count : 0;
}

size_t TensorType::bytes() const {
  return checked_multiply(element_count(shape), static_cast<int64_t>(size_of(element)));
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return out << '[' << join(shape, "x") << ']';
}

std::ostream& operator<<(std::ostream& out, const TensorType& type) {
  return out << type.element << type.shape;
}

std::string to_string(const TensorType& type) {
  return text(type);
}

Tensor::Tensor(ElementType element, Shape shape) : type_{element, std::move(shape)} {
  std::shared_ptr<std::byte> block = allocate(bytes());
  data_ = block.get();
  owner_ = std::move(block);
}

Tensor Tensor::borrow(TensorType type, void* data, std::shared_ptr<const void> owner) {
  require(type.bytes() == 0 || data != nullptr, "a tensor of ", type, " has no data");
  Tensor tensor;
  tensor.type_ = std::move(type);
  tensor.data_ = static_cast<std::byte*>(data);
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::reshaped(Shape shape) const {
  require(element_count(shape) == size(), "cannot reshape ", type_, " to ", shape);
  return borrow({element(), std::move(shape)}, data_, owner_);
}

Tensor Tensor::clone() const {
  Tensor copy(type_);
  std::copy_n(data_, bytes(), copy.data_);
  return copy;
}

void Tensor::expect_element_size(size_t size) const {
  require(size == size_of(element()), "cannot read ", type_, " as elements of ", size, " bytes");
}

std::optional<Shape> TensorInfo::fixed_shape() const {
  if (!shape) {
    return std::nullopt;
  }
  Shape sizes;
  for (const Dimension& dimension : *shape) {
    if (!dimension.size) {
      return std::nullopt;
    }
    sizes.push_back(*dimension.size);
  }
  return sizes;
}

std::string to_string(const TensorInfo& info) {
  if (const std::optional<Shape> fixed = info.fixed_shape()) {
    return text(info.element, *fixed);
  }
  if (!info.shape) {
    return text(info.element, "[...]");
  }
  std::vector<std::string> sizes;
  for (const Dimension& dimension : *info.shape) {
    const std::string open = dimension.symbol.empty() ? "?" : dimension.symbol;
    sizes.push_back(dimension.size ? text(*dimension.size) : open);
  }
  return text(info.element, '[', join(sizes, " x "), ']');
}

} // namespace sennit
