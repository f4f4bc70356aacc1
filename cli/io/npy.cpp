#include "cli/io/npy.hpp"

#include "base/element.hpp"
#include "base/error.hpp"
#include "base/view.hpp"
#include "io/conversion.hpp"
#include "io/raw_tensor.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace sennit::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t length_offset = magic.size() + 2;
constexpr size_t data_alignment = 64;
/// NumPy's own limit. It also keeps every header within version 1's 16-bit length.
constexpr size_t most_axes = 64;

struct TypeCode {
  std::string_view code;
  ElementType element;
};

constexpr std::array<TypeCode, 15> type_codes{{
    {"b1", ElementType::boolean},
    {"i1", ElementType::i8},
    {"u1", ElementType::u8},
    {"i2", ElementType::i16},
    {"u2", ElementType::u16},
    {"i4", ElementType::i32},
    {"u4", ElementType::u32},
    {"i8", ElementType::i64},
    {"u8", ElementType::u64},
    {"f2", ElementType::f16},
    {"f4", ElementType::f32},
    {"f8", ElementType::f64},
    // What NumPy writes for the types of the package ml_dtypes. It cannot read them back as such.
    {"V2", ElementType::bf16},
    {"V1", ElementType::f8e4m3},
    {"f1", ElementType::f8e5m2},
}};

struct Header {
  TensorType type;
  ByteOrder order = ByteOrder::little;
  bool fortran_order = false;
};

/// Reads the Python literal {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
public:
  explicit HeaderParser(std::string_view literal) : rest_(literal) {}

  Header parse() {
    std::vector<std::string_view> missing{"descr", "fortran_order", "shape"};
    read_list("{", "}", [&] {
      const std::string_view key = read_string();
      require(std::erase(missing, key) == 1, "unexpected key '", key, "'");
      expect(":");
      read_value(key);
    });
    require(missing.empty(), "missing ", join(missing));
    return header_;
  }

private:
  void read_value(std::string_view key) {
    if (key == "descr") {
      read_element_type();
    } else if (key == "shape") {
      read_list("(", ")", [&] { read_extent(); });
    } else if (accept("True")) {
      header_.fortran_order = true;
    } else {
      expect("False");
    }
  }

  void read_element_type() {
    require(!accept("["), "expected booleans, integers or floats, found records");
    const std::string_view description = read_string();
    const bool has_order = description.find_first_of("<>|=") == 0;
    const auto* found =
        std::ranges::find(type_codes, description.substr(has_order ? 1 : 0), &TypeCode::code);
    require(found != type_codes.end(), "expected booleans, integers or floats of up to 64 bits, ",
            "found the type '", description, "'");
    header_.type.element = found->element;
    header_.order = description.starts_with('>') ? ByteOrder::big : ByteOrder::little;
  }

  void read_extent() {
    int64_t extent = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
    expect_that(error == std::errc(), "a size");
    rest_.remove_prefix(end - rest_.data());
    accept("L"); // Python 2 marked its long integers.
    require(header_.type.shape.size() < most_axes, "more than ", most_axes, " axes");
    header_.type.shape.push_back(extent);
  }

  std::string_view read_string() {
    const std::string_view quote = accept("'") ? "'" : accept("\"") ? "\"" : "";
    expect_that(!quote.empty(), "a string");
    const std::string_view content = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(content.size());
    expect(quote);
    return content;
  }

  template <typename ReadItem>
  void read_list(std::string_view opening, std::string_view closing, ReadItem read_item) {
    expect(opening);
    while (!accept(closing)) {
      read_item();
      if (!accept(",")) {
        expect(closing);
        return;
      }
    }
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) { expect_that(accept(token), token); }

  void expect_that(bool found, std::string_view expected) const {
    require(found, "expected ", expected, ", found \"", rest_.substr(0, 16), '"');
  }

  std::string_view rest_;
  Header header_;
};

Tensor from_fortran_order(const Tensor& stored) {
  Axes order = identity_order(stored.shape().size());
  std::ranges::reverse(order);
  return gather_view(stored, View::dense(stored.shape(), order));
}

std::string format_header(const TensorType& type) {
  const std::string_view code =
      std::ranges::find(type_codes, type.element, &TypeCode::element)->code;
  std::string literal = text("{'descr': '", size_of(type.element) == 1 ? '|' : '<', code,
                             "', 'fortran_order': False, 'shape': (", join(type.shape),
                             type.shape.size() == 1 ? "," : "", "), }");
  const size_t start = length_offset + 2;
  const size_t length = round_up(start + literal.size() + 1, data_alignment) - start;
  literal.resize(length - 1, ' ');
  return text(magic, '\1', '\0', static_cast<char>(length), static_cast<char>(length >> 8), literal,
              '\n');
}

bool numpy_lacks(ElementType element) {
  return element == ElementType::bf16 || (is_float(element) && size_of(element) == 1);
}

Scalar element_at(const Tensor& tensor, int64_t index) {
  return Scalar::load(tensor.element(), tensor.data(), index);
}

} // namespace

Tensor from_stand_in(const Tensor& tensor, ElementType wanted) {
  if (wanted == ElementType::f8e5m2 && tensor.element() == ElementType::u8) {
    return copy_raw_tensor({wanted, tensor.shape()}, {tensor.data(), tensor.bytes()},
                           ByteOrder::little);
  }
  if (!numpy_lacks(wanted) || tensor.element() != ElementType::f32) {
    return tensor;
  }
  const Tensor narrow = converted(tensor, wanted);
  for (int64_t i = 0, count = tensor.size(); i < count; ++i) {
    const double given = element_at(tensor, i).to_double();
    require(std::isnan(given) || element_at(narrow, i).to_double() == given, "f32 can stand for ",
            wanted, " only with that type's values, but element ", i, " is ", given);
  }
  return narrow;
}

bool is_npy(Bytes bytes) {
  return as_text(bytes).starts_with(magic);
}

Tensor parse_npy(Bytes bytes) {
  require(is_npy(bytes), "not a .npy file");
  const uint64_t version = read_unsigned(bytes, magic.size(), 1).value_or(1);
  require(version >= 1 && version <= 3, "expected .npy version 1, 2 or 3, found ", version);
  const size_t length_size = version == 1 ? 2 : 4;
  const size_t start = length_offset + length_size;
  const std::optional<uint64_t> length = read_unsigned(bytes, length_offset, length_size);
  require(length && *length <= bytes.size() - start, "the file ends inside its .npy header");

  const Header header = with_context(
      ".npy header", [&] { return HeaderParser(as_text(bytes.subspan(start, *length))).parse(); });
  const Tensor stored = copy_raw_tensor(header.type, bytes.subspan(start + *length), header.order);
  return header.fortran_order && stored.size() > 1 ? from_fortran_order(stored) : stored;
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  FileSet files;
  add_npy(files, path, tensor);
  files.commit();
}

void add_npy(FileSet& files, const std::filesystem::path& path, const Tensor& tensor) {
  require(tensor.shape().size() <= most_axes, path.string(), ": a .npy file holds at most ",
          most_axes, " axes, not ", tensor.shape().size());
  const Tensor stored =
      numpy_lacks(tensor.element()) ? converted(tensor, ElementType::f32) : tensor;
  const std::string header = format_header(stored.type());
  files.add(path, {std::as_bytes(std::span(header)), Bytes(stored.data(), stored.bytes())});
}

} // namespace sennit::io
