// The C ABI's element types and tensors.
#include "api/c/boundary.hpp"

#include <algorithm>
#include <array>

using namespace sennit;
using namespace sennit::api::c;

namespace {

/// In the order of their codes, which start at 1 and never change.
constexpr std::array element_types{ElementType::boolean, ElementType::i8,     ElementType::u8,
                                   ElementType::i16,     ElementType::u16,    ElementType::i32,
                                   ElementType::u32,     ElementType::i64,    ElementType::u64,
                                   ElementType::f16,     ElementType::bf16,   ElementType::f32,
                                   ElementType::f64,     ElementType::f8e4m3, ElementType::f8e5m2};
static_assert(element_types.size() == SENNIT_F8E5M2);

bool is_element(SennitElementType element) {
  return element >= 1 && element <= std::ssize(element_types);
}

} // namespace

namespace sennit::api::c {

ElementType given_element(SennitElementType element) {
  require(is_element(element), element, " is not an element type");
  return element_types[element - 1];
}

SennitElementType code_of(ElementType element) {
  const auto* const found = std::ranges::find(element_types, element);
  return found == element_types.end() ? 0 : found - element_types.begin() + 1;
}

TensorType given_type(SennitElementType element, const int64_t* shape, size_t rank) {
  const std::span sizes = given_array(shape, rank, "shape");
  TensorType type{given_element(element), {sizes.begin(), sizes.end()}};
  // It throws for a negative size or an overflow.
  type.bytes();
  return type;
}

} // namespace sennit::api::c

const char* sennit_element_name(SennitElementType element) {
  // The names are string literals.
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return is_element(element) ? name_of(given_element(element)).data() : nullptr;
}

size_t sennit_element_size(SennitElementType element) {
  return is_element(element) ? size_of(given_element(element)) : 0;
}

SennitStatus sennit_tensor_create(SennitElementType element, const int64_t* shape, size_t rank,
                                  SennitTensor** tensor) {
  return make_handle(tensor, [&] { return Tensor(given_type(element, shape, rank)); });
}

SennitStatus sennit_tensor_borrow(SennitElementType element, const int64_t* shape, size_t rank,
                                  void* data, SennitTensor** tensor) {
  return make_handle(tensor,
                     [&] { return Tensor::borrow(given_type(element, shape, rank), data); });
}

SennitStatus sennit_tensor_copy(SennitElementType element, const int64_t* shape, size_t rank,
                                const void* data, const int64_t* byte_strides,
                                SennitTensor** tensor) {
  return make_handle(tensor, [&] {
    const std::span strides(byte_strides, byte_strides != nullptr ? rank : 0);
    return copy_strided(given_type(element, shape, rank), data, {strides.begin(), strides.end()});
  });
}

void sennit_tensor_free(SennitTensor* tensor) {
  delete tensor;
}

SennitElementType sennit_tensor_element(const SennitTensor* tensor) {
  return tensor != nullptr ? code_of(tensor->value.element()) : 0;
}

size_t sennit_tensor_rank(const SennitTensor* tensor) {
  return tensor != nullptr ? tensor->value.shape().size() : 0;
}

const int64_t* sennit_tensor_shape(const SennitTensor* tensor) {
  return tensor != nullptr ? tensor->value.shape().data() : nullptr;
}

size_t sennit_tensor_bytes(const SennitTensor* tensor) {
  return tensor != nullptr ? tensor->value.bytes() : 0;
}

void* sennit_tensor_data(const SennitTensor* tensor) {
  return tensor != nullptr ? tensor->value.data() : nullptr;
}
