#include "io/conversion.hpp"

#include "base/element.hpp"
#include "base/error.hpp"

#include <cmath>
#include <string>

namespace sennit::io {
namespace {

bool keeps_value(Scalar given, Scalar result) {
  if (is_float(given.type)) {
    return std::isfinite(given.to_double()) == std::isfinite(result.to_double());
  }
  // The bits alone would take -1 for the greatest u64.
  return result.converted(given.type) == given &&
         (given.to_double() < 0) == (result.to_double() < 0);
}

std::string spelled(Scalar value) {
  if (is_float(value.type)) {
    return text(value.to_double());
  }
  return is_signed(value.type) ? text(value.to_integer()) : text(value.bits);
}

} // namespace

bool is_convertible(ElementType from, ElementType to) {
  return is_float(from) ? is_float(to) : is_integer(from) && !is_float(to);
}

Tensor converted(const Tensor& tensor, ElementType element) {
  if (tensor.element() == element) {
    return tensor;
  }
  Tensor result(element, tensor.shape());
  for (int64_t i = 0, count = tensor.size(); i < count; ++i) {
    Scalar::load(tensor.element(), tensor.data(), i).converted(element).store(result.data(), i);
  }
  return result;
}

Tensor convert_checked(const Tensor& tensor, ElementType element) {
  Tensor result = converted(tensor, element);
  for (int64_t i = 0, count = tensor.size(); i < count; ++i) {
    const Scalar given = Scalar::load(tensor.element(), tensor.data(), i);
    if (!keeps_value(given, Scalar::load(element, result.data(), i))) {
      fail_invalid("cannot convert ", tensor.element(), " to ", element, ": element ", i, " is ",
                   spelled(given), ", which is out of range");
    }
  }
  return result;
}

} // namespace sennit::io
