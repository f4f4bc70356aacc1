// Finds a TensorProto's elements in its raw data, its typed lists or an external file.
#include "io/onnx_tensor.hpp"

#include "base/element.hpp"
#include "base/error.hpp"
#include "io/protobuf.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <map>

namespace sennit::io {
namespace {

using protobuf::Field;

static_assert(std::endian::native == std::endian::little, "raw data is used as it lies");

/// Smaller tensors are copied to an aligned address, which costs next to nothing.
constexpr size_t least_borrowed_bytes = 16384;

Tensor decode(const Tensor& codes, ElementType element, double (*value_of)(int code)) {
  Tensor tensor(element, codes.shape());
  for (int64_t i = 0; const uint8_t code : codes.values<uint8_t>()) {
    Scalar::from_double(element, value_of(code)).store(tensor.data(), i++);
  }
  return tensor;
}

/// These have no infinities, and NaN in place of a negative zero.
template <int fraction_bits>
Tensor widen_fnuz(const Tensor& codes) {
  return decode(codes, ElementType::f16, [](int code) -> double {
    constexpr int sign_bit = 0x80;
    constexpr int bias = 1 << (6 - fraction_bits);
    constexpr int leading_one = 1 << fraction_bits;
    const int exponent = code % sign_bit / leading_one;
    const double magnitude = std::ldexp(code % leading_one + (exponent != 0 ? leading_one : 0),
                                        std::max(exponent, 1) - bias - fraction_bits);
    return code == sign_bit ? NAN : code > sign_bit ? -magnitude : magnitude;
  });
}

Tensor widen_e8m0(const Tensor& codes) {
  return decode(codes, ElementType::f32, [](int code) -> double {
    constexpr int bias = 127;
    return code == UINT8_MAX ? NAN : std::ldexp(1.0, code - bias);
  });
}

struct DataType {
  std::string_view name;
  std::optional<ElementType> element;
  /// If several share a byte.
  int64_t per_byte = 0;
  /// For an 8-bit float that no element type holds: its values in one that holds each exactly.
  Tensor (*widen)(const Tensor& codes) = nullptr;
};

/// In the order of their codes.
constexpr auto data_types = std::to_array<DataType>({
    {"undefined"},
    {"float", ElementType::f32},
    {"uint8", ElementType::u8},
    {"int8", ElementType::i8},
    {"uint16", ElementType::u16},
    {"int16", ElementType::i16},
    {"int32", ElementType::i32},
    {"int64", ElementType::i64},
    {"string"},
    {"bool", ElementType::boolean},
    {"float16", ElementType::f16},
    {"double", ElementType::f64},
    {"uint32", ElementType::u32},
    {"uint64", ElementType::u64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", ElementType::bf16},
    {"float8e4m3fn", ElementType::f8e4m3},
    {"float8e4m3fnuz", {}, 0, widen_fnuz<3>},
    {"float8e5m2", ElementType::f8e5m2},
    {"float8e5m2fnuz", {}, 0, widen_fnuz<2>},
    {"uint4", {}, 2},
    {"int4", {}, 2},
    {"float4e2m1", {}, 2},
    {"float8e8m0", {}, 0, widen_e8m0},
    {"uint2", {}, 4},
    {"int2", {}, 4},
});

bool is_known(int64_t data_type) {
  return data_type >= 0 && data_type < std::ssize(data_types);
}

using Entries = std::map<std::string, std::string>;

struct TensorFields {
  std::string name;
  int64_t data_type = 0;
  Shape shape;
  std::optional<Bytes> raw;
  /// The list of floats or doubles, which writers pack into one piece.
  std::vector<Bytes> reals;
  /// The list of integers, which also holds the bits of narrow floats.
  std::vector<int64_t> integers;
  bool is_external = false;
  Entries external;
};

TensorFields read_fields(Bytes message) {
  enum {
    dims = 1,
    data_type = 2,
    float_data = 4,
    int32_data = 5,
    int64_data = 7,
    name = 8,
    raw_data = 9,
    double_data = 10,
    uint64_data = 11,
    external_data = 13,
    data_location = 14,
  };
  TensorFields fields;
  protobuf::for_each_field(message, [&](const Field& field) {
    switch (field.number()) {
    case dims:
      field.append_integers(fields.shape);
      break;
    case data_type:
      fields.data_type = field.integer();
      break;
    case float_data:
    case double_data:
      fields.reals.push_back(
          field.fixed_elements(field.number() == float_data ? sizeof(float) : sizeof(double)));
      break;
    case int32_data:
    case int64_data:
    case uint64_data:
      field.append_integers(fields.integers);
      break;
    case name:
      fields.name = field.string();
      break;
    case raw_data:
      fields.raw = field.bytes();
      break;
    case external_data:
      fields.external.insert(parse_onnx_entry(field.bytes()));
      break;
    case data_location:
      fields.is_external = field.integer() == 1;
      break;
    default:
      break;
    }
  });
  return fields;
}

uint64_t byte_count(const Entries& external, const std::string& key, uint64_t fallback) {
  const auto entry = external.find(key);
  if (entry == external.end()) {
    return fallback;
  }
  const std::string& digits = entry->second;
  const char* const end = digits.data() + digits.size();
  uint64_t count = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, count);
  require(error == std::errc() && stop == end, "the ", key, " of its external data is '", digits,
          "', expected a number of bytes");
  return count;
}

SharedBytes find_external(const Entries& external, size_t bytes, const ExternalFiles& files) {
  const auto location = external.find("location");
  require(location != external.end(), "its external data has no location");
  SharedBytes file = files(location->second);
  const uint64_t offset = byte_count(external, "offset", 0);
  const uint64_t length = byte_count(external, "length", bytes);
  require(offset <= file.bytes.size() && length <= file.bytes.size() - offset, "it needs ", length,
          " bytes from offset ", offset, " of '", location->second, "', which has only ",
          file.bytes.size());
  file.bytes = file.bytes.subspan(offset, length);
  return file;
}

/// Data without an owner is copied.
Tensor from_raw(const TensorType& type, const SharedBytes& raw) {
  require(raw.bytes.size() == type.bytes(), type, " needs ", type.bytes(),
          " bytes of data, but has ", raw.bytes.size());
  const bool is_boolean = type.element == ElementType::boolean;
  if (raw.owner && raw.bytes.size() >= least_borrowed_bytes && !is_boolean) {
    return Tensor::borrow(type, const_cast<std::byte*>(raw.bytes.data()), raw.owner);
  }
  Tensor tensor(type);
  if (is_boolean) {
    std::ranges::transform(raw.bytes, tensor.data(),
                           [](std::byte byte) { return std::min(byte, std::byte{1}); });
  } else {
    std::ranges::copy(raw.bytes, tensor.data());
  }
  return tensor;
}

Tensor from_reals(const TensorType& type, const std::vector<Bytes>& pieces,
                  const std::shared_ptr<const void>& owner) {
  if (pieces.size() == 1) {
    return from_raw(type, {pieces[0], owner});
  }
  std::vector<std::byte> joined;
  for (const Bytes piece : pieces) {
    joined.insert(joined.end(), piece.begin(), piece.end());
  }
  return from_raw(type, {joined});
}

Tensor from_integers(const TensorType& type, const std::vector<int64_t>& integers) {
  const int64_t count = element_count(type.shape);
  require(std::ssize(integers) == count, type, " needs ", count, " elements, but has ",
          integers.size());
  const ElementType bits = size_of(type.element) == 1 ? ElementType::u8 : ElementType::u16;
  const ElementType stored = is_float(type.element) ? bits : type.element;
  Tensor tensor(type);
  for (int64_t i = 0; i < count; ++i) {
    Scalar::from_integer(stored, integers[i]).store(tensor.data(), i);
  }
  return tensor;
}

Tensor find_elements(const TensorType& type, const TensorFields& fields,
                     const std::shared_ptr<const void>& owner, const ExternalFiles& files) {
  if (fields.is_external) {
    return from_raw(type, find_external(fields.external, type.bytes(), files));
  }
  if (fields.raw) {
    return from_raw(type, {*fields.raw, owner});
  }
  if (type.element == ElementType::f32 || type.element == ElementType::f64) {
    return from_reals(type, fields.reals, owner);
  }
  return from_integers(type, fields.integers);
}

} // namespace

std::optional<ElementType> onnx_stored_element(int64_t data_type) {
  return is_known(data_type) ? data_types[data_type].element : std::nullopt;
}

std::optional<ElementType> onnx_element_type(int64_t data_type) {
  // ONNX's operators saturate where they give 8-bit floats, and Sennit's conversions do not.
  const std::optional<ElementType> element = onnx_stored_element(data_type);
  return element && is_float(*element) && size_of(*element) == 1 ? std::nullopt : element;
}

std::string onnx_type_name(int64_t data_type) {
  return is_known(data_type) ? text(data_types[data_type].name) : text("type ", data_type);
}

OnnxTensor parse_onnx_weights(const SharedBytes& message, const ExternalFiles& external_files) {
  const TensorFields fields = read_fields(message.bytes);
  OnnxTensor result{fields.name, fields.data_type};
  with_context(fields.name.empty() ? "a tensor" : "tensor '" + fields.name + "'", [&] {
    require(fields.data_type > 0, "it has no element type");
    const DataType type = is_known(fields.data_type) ? data_types[fields.data_type] : DataType{};
    const auto elements = [&](ElementType element, const Shape& shape) {
      return find_elements({element, shape}, fields, message.owner, external_files);
    };
    if (type.element) {
      result.tensor = elements(*type.element, fields.shape);
    } else if (type.widen != nullptr) {
      result.tensor = type.widen(elements(ElementType::u8, fields.shape));
    } else if (type.per_byte != 0) {
      const int64_t count = element_count(fields.shape);
      result.tensor = elements(ElementType::u8, {count == 0 ? 0 : (count - 1) / type.per_byte + 1});
      result.packed_shape = fields.shape;
    }
  });
  return result;
}

Tensor parse_onnx_tensor(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  const OnnxTensor parsed =
      parse_onnx_weights({bytes, std::move(owner)}, [](const std::string& location) -> SharedBytes {
        fail_unsupported("its data is in the external file '", location, "'");
      });
  if (!parsed.tensor || parsed.packed_shape) {
    fail_unsupported("tensors of ", onnx_type_name(parsed.data_type), " are not supported");
  }
  const Tensor& tensor = *parsed.tensor;
  const auto address = reinterpret_cast<std::uintptr_t>(tensor.data());
  return address % size_of(tensor.element()) == 0 ? tensor : tensor.clone();
}

std::pair<std::string, std::string> parse_onnx_entry(std::span<const std::byte> message) {
  enum { key = 1, value = 2 };
  std::pair<std::string, std::string> entry;
  protobuf::for_each_field(message, [&](const Field& field) {
    if (field.number() == key) {
      entry.first = field.string();
    } else if (field.number() == value) {
      entry.second = field.string();
    }
  });
  return entry;
}

} // namespace sennit::io
