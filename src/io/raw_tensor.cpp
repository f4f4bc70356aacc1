#include "io/raw_tensor.hpp"

#include "base/error.hpp"

#include <algorithm>

namespace sennit::io {

Tensor copy_raw_tensor(const TensorType& type, Bytes data, ByteOrder order) {
  require(data.size() == type.bytes(), "expected ", type.bytes(), " bytes of data for ", type,
          ", found ", data.size());
  Tensor tensor(type);
  std::byte* const begin = tensor.data();
  std::byte* const end = std::copy(data.begin(), data.end(), begin);
  if (order == ByteOrder::big) {
    const std::size_t size = size_of(type.element);
    for (std::byte* element = begin; element != end; element += size) {
      std::reverse(element, element + size);
    }
  }
  if (type.element == ElementType::boolean) {
    std::replace_if(begin, end, [](std::byte value) { return value > std::byte{1}; }, std::byte{1});
  }
  return tensor;
}

} // namespace sennit::io
