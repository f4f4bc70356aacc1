// The type codes of `.tosa` files, and how each type's elements are stored.
#include "import/tosa/flat_values.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "import/stored_constant.hpp"

namespace sennit::import::tosa {
namespace {

namespace tensor_field {
enum { name, shape, type, data, is_variable, is_unranked, offset = 7, size, scale_type };
}
namespace shape_field {
enum { name, rank, data };
}

struct StoredType {
  std::string_view name;
  /// Absent for the types that came after TOSA 1.0.
  std::optional<ElementType> element;
  Narrow narrow = Narrow::none;
  int32_t accumulator = 0;
};

/// In the order of their codes, which start at 1.
constexpr auto stored_types = std::to_array<StoredType>({
    {"bool", ElementType::boolean},
    {"int4", ElementType::i8, Narrow::i4},
    {"int8", ElementType::i8},
    {"int16", ElementType::i16},
    {"int32", ElementType::i32, Narrow::none, 1},
    {"int48", ElementType::i64, Narrow::i48, 4},
    {"fp32", ElementType::f32, Narrow::none, 3},
    {"fp16", ElementType::f16, Narrow::none, 2},
    {"bf16", ElementType::bf16},
    {"shape", ElementType::i64, Narrow::shape},
    {"fp8e4m3", ElementType::f8e4m3},
    {"fp8e5m2", ElementType::f8e5m2},
    {"fp6e2m3"},
    {"fp6e3m2"},
    {"fp4e2m1"},
    {"fp8ue8m0"},
    {"int64"},
    {"mxint8"},
});

const StoredType& find_type(uint32_t code) {
  require(code != 0, "it has no element type");
  if (code > stored_types.size()) {
    fail_unsupported("its element type has the unknown code ", code);
  }
  const StoredType& type = stored_types[code - 1];
  if (!type.element) {
    fail_unsupported("its element type ", type.name, " is not part of TOSA 1.0");
  }
  return type;
}

std::vector<Dimension> read_dimensions(const FlatTable& tensor) {
  std::vector<Dimension> dimensions;
  for (const int32_t size : tensor.numbers<int32_t>(tensor_field::shape)) {
    require(size >= -1, "it has an axis of size ", size);
    dimensions.push_back(size == -1 ? Dimension{} : Dimension{size});
    limits::axes.check(std::ssize(dimensions));
  }
  return dimensions;
}

io::Bytes find_data(const FlatTable& tensor, io::Bytes file) {
  // Writers put 1 where they mean to fill in an offset later.
  const auto offset = tensor.scalar<uint64_t>(tensor_field::offset);
  if (offset <= 1) {
    return tensor.bytes(tensor_field::data);
  }
  const auto size = tensor.scalar<uint64_t>(tensor_field::size);
  require(offset <= file.size() && size <= file.size() - offset, "its ", size, " bytes at offset ",
          offset, " lie outside the file, which has ", file.size());
  return file.subspan(offset, size);
}

/// Sign-extends integers of `bits` bits, the first of which lies in the low end of the first byte.
Tensor unpack(const TensorType& type, int64_t bits, io::Bytes data) {
  const int64_t count = element_count(type.shape);
  const int64_t needed = checked_add(checked_multiply(count, bits), 7) / 8;
  require(std::ssize(data) >= needed, count, " elements of int", bits, " need ", needed,
          " bytes of data, but have ", data.size());
  Tensor tensor(type);
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t word = *io::read_unsigned(data, i * bits / 8, divide_up(bits, 8));
    const auto at_top = static_cast<int64_t>(word << (64 - bits - i * bits % 8));
    Scalar::from_integer(type.element, at_top >> (64 - bits)).store(tensor.data(), i);
  }
  return tensor;
}

} // namespace

StoredValue read_flat_tensor(const FlatTable& tensor, io::Bytes file) {
  const std::string name(tensor.string(tensor_field::name));
  return with_context("tensor '" + name + "'", [&] {
    if (tensor.scalar<uint8_t>(tensor_field::is_variable) != 0) {
      fail_unsupported("variables (EXT-VARIABLE) are not supported");
    }
    if (tensor.scalar<uint32_t>(tensor_field::scale_type) != 0) {
      fail_unsupported("block-scaled types are not part of TOSA 1.0");
    }
    const StoredType& type = find_type(tensor.scalar<uint32_t>(tensor_field::type));
    Value value{.declared = {name, *type.element}, .narrow = type.narrow};
    if (tensor.scalar<uint8_t>(tensor_field::is_unranked) == 0) {
      value.declared.shape = read_dimensions(tensor);
    }
    return StoredValue{std::move(value), find_data(tensor, file)};
  });
}

StoredValue read_flat_shape(const FlatTable& shape) {
  const Dimension length{shape.scalar<uint32_t>(shape_field::rank)};
  const TensorInfo declared{std::string(shape.string(shape_field::name)), ElementType::i64,
                            std::vector{length}};
  return {{.declared = declared, .narrow = Narrow::shape}, shape.bytes(shape_field::data)};
}

graph::Constant decode_elements(const Value& like, const Shape& shape,
                                const io::SharedBytes& data) {
  const TensorType type{like.declared.element, shape};
  switch (like.narrow) {
  case Narrow::i4:
    return identified(unpack(type, 4, data.bytes));
  case Narrow::i48:
    return identified(unpack(type, 48, data.bytes));
  default:
    return stored_constant(type, data);
  }
}

int32_t accumulator_number(uint32_t type_code) {
  return type_code - 1 < stored_types.size() ? stored_types[type_code - 1].accumulator : 0;
}

} // namespace sennit::import::tosa
