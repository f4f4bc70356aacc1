// Copies strided memory one contiguous run at a time.
#include "base/error.hpp"
#include "base/view.hpp"

#include <sennit/strided.hpp>

#include <algorithm>

namespace sennit {

Tensor copy_strided(const TensorType& type, const void* data,
                    const std::vector<int64_t>& byte_strides) {
  const Tensor source = Tensor::borrow(type, const_cast<void*>(data));
  if (byte_strides.empty() || type.bytes() == 0) {
    return source.clone();
  }
  require(byte_strides.size() == type.shape.size(), "a tensor of ", type, " has ",
          byte_strides.size(), " strides");

  auto run = static_cast<int64_t>(size_of(type.element));
  size_t outer = type.shape.size();
  while (outer > 0 && byte_strides[outer - 1] == run) {
    run *= type.shape[--outer];
  }
  View runs;
  for (size_t axis = 0; axis < outer; ++axis) {
    runs.axes.push_back({{type.shape[axis], byte_strides[axis]}});
  }
  Tensor result(type);
  std::byte* next = result.data();
  runs.for_each_offset(
      [&](int64_t offset) { next = std::copy_n(source.data() + offset, run, next); });
  return result;
}

} // namespace sennit
