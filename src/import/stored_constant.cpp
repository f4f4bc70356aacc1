// Decides by size what is hashed and what is copied.
#include "import/stored_constant.hpp"

#include "base/error.hpp"
#include "io/raw_tensor.hpp"

namespace sennit::import {
namespace {

constexpr size_t largest_hashed_bytes = 256;
/// Smaller tensors are copied to an aligned address, which costs next to nothing.
constexpr size_t least_borrowed_bytes = 16384;

} // namespace

graph::Constant identified(const Tensor& tensor) {
  return tensor.bytes() <= largest_hashed_bytes ? graph::Constant::of(tensor)
                                                : graph::Constant::unique(tensor);
}

graph::Constant stored_constant(const TensorType& type, const io::SharedBytes& data) {
  require(data.bytes.size() >= type.bytes(), type, " needs ", type.bytes(),
          " bytes of data, but has ", data.bytes.size());
  // A file's booleans may be any byte.
  if (type.bytes() < least_borrowed_bytes || type.element == ElementType::boolean) {
    return identified(io::copy_raw_tensor(type, data.bytes.first(type.bytes())));
  }
  return identified(Tensor::borrow(type, const_cast<std::byte*>(data.bytes.data()), data.owner));
}

} // namespace sennit::import
