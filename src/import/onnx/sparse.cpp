#include "import/onnx/sparse.hpp"

#include "base/element.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"

namespace sennit::import::onnx {

Tensor densify(const Tensor& values, const Tensor& indices, const Shape& shape) {
  const int64_t count = values.size();
  const bool is_flat = indices.shape() == Shape{count};
  require(is_integer(indices.element()) &&
              (is_flat || indices.shape() == Shape{count, std::ssize(shape)}),
          "the indices ", indices.type(), " do not fit ", count, " values in ", shape);
  limits::generated_elements.check(element_count(shape));
  Tensor dense(values.element(), shape);
  const Shape extents = is_flat ? Shape{dense.size()} : shape;
  for (int64_t i = 0, next = 0; i < count; ++i) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      const int64_t index = Scalar::load(indices.element(), indices.data(), next++).to_integer();
      require(index >= 0 && index < extent, "the index ", index, " lies outside ", shape);
      position = position * extent + index;
    }
    Scalar::load(values.element(), values.data(), i).store(dense.data(), position);
  }
  return dense;
}

} // namespace sennit::import::onnx
