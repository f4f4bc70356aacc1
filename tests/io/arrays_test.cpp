// The .npy and safetensors formats, and above all their broken forms. The end-to-end tests compare
// well-formed files with NumPy.
#include "base/element.hpp"
#include "base/text.hpp"
#include "cli/io/data_file.hpp"
#include "cli/io/npy.hpp"
#include "io/atomic_file.hpp"
#include "io/onnx_tensor.hpp"
#include "io/support.hpp"

namespace sennit::io {
namespace {

using namespace std::string_literals;
using Arrays = InFolder;

std::string npy_file(const std::string& header, const std::string& data) {
  return text("\x93NUMPY\1\0"s, static_cast<char>(header.size()), '\0', header, data);
}

std::string npy_file(const std::string& type, const std::string& shape, const std::string& data) {
  return npy_file(text("{'descr': ", type, ", 'fortran_order': False, 'shape': ", shape, '}'),
                  data);
}

std::string safetensors_file(const std::string& header, const std::string& data) {
  return text(static_cast<char>(header.size()), std::string(7, '\0'), header, data);
}

TEST_F(Arrays, NpyHeadersMayBeWrittenInAnyStyle) {
  const Tensor tensor = parse_npy(bytes_of(npy_file(
      R"({"shape":(2L,3L,) ,"fortran_order":True,"descr":">i2"})", "\0\1\0\4\0\2\0\5\0\3\0\6"s)));
  EXPECT_EQ(tensor.type(), (TensorType{ElementType::i16, {2, 3}}));
  EXPECT_EQ(values_of<std::int16_t>(tensor), (std::vector<std::int16_t>{1, 2, 3, 4, 5, 6}));
}

TEST_F(Arrays, BooleansBecomeZeroOrOne) {
  const Tensor tensor = parse_npy(bytes_of(npy_file("'|b1'", "(3,)", "\0\1\xff"s)));
  EXPECT_EQ(values_of<std::uint8_t>(tensor), (std::vector<std::uint8_t>{0, 1, 1}));
}

TEST_F(Arrays, BrokenNpyFilesAreRefused) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {npy_file("'<f4'", "(2,)", "abcd"), "expected 8 bytes of data for f32[2], found 4"},
      {npy_file("'<f4'", "(99999999999999,)", ""), "found 0"},
      {npy_file("'<f4'", "(4611686018427387904, 4)", ""), "overflows"},
      {npy_file("'<f4'", "(-1,)", ""), "negative"},
      {npy_file("'<f4'", "(a,)", ""), "expected a size"},
      {npy_file("'<c8'", "()", "abcdefgh"), "'<c8'"},
      {npy_file("''", "()", ""), "found the type"},
      {npy_file("[('a', '<f4')]", "()", "abcd"), "records"},
      {npy_file("{'descr': '<f4'}", "abcd"), "missing fortran_order, shape"},
      {npy_file("{'shape': (), 'shape': ()}", ""), "unexpected key 'shape'"},
      {npy_file("{'descr", ""), "expected '"},
      {"\x93NUMPY\4\0\0\0\0\0"s, "version"}};
  for (const auto& [file, message] : cases) {
    EXPECT_TRUE(refuses([&] { parse_npy(bytes_of(file)); }, message)) << message;
  }
  expect_every_prefix_refused(npy_file("'<f4'", "(1,)", "abcd"), parse_npy);
}

TEST_F(Arrays, Bf16IsWrittenAsF32) {
  const Tensor tensor(ElementType::bf16, {1});
  tensor.values<std::uint16_t>()[0] = 0xbfc0;
  write_npy(folder / "file", tensor);
  const Tensor read = std::get<Tensor>(read_data_file(folder / "file"));
  EXPECT_EQ(read.element(), ElementType::f32);
  EXPECT_EQ(values_of<float>(read), std::vector{-1.5F});
}

TEST_F(Arrays, FloatsThatNumPyLacksHaveSeveralForms) {
  using enum ElementType;
  const auto read = [](const std::string& type, const std::string& data, ElementType wanted) {
    const Tensor tensor = from_stand_in(parse_npy(bytes_of(npy_file(type, "()", data))), wanted);
    return Scalar::load(tensor.element(), tensor.data(), 0);
  };
  EXPECT_EQ(read("'<V2'", "\xc0\x3f", bf16), Scalar::from_double(bf16, 1.5));
  EXPECT_EQ(read("'<V1'", "\x3c", f8e4m3), Scalar::from_double(f8e4m3, 1.5));
  EXPECT_EQ(read("'<f1'", "\x3e", f8e5m2), Scalar::from_double(f8e5m2, 1.5));
  EXPECT_EQ(read("'|u1'", "\x3e", f8e5m2), Scalar::from_double(f8e5m2, 1.5));
  for (const ElementType element : {bf16, f8e4m3, f8e5m2}) {
    EXPECT_EQ(read("'<f4'", "\0\0\xc0\x3f"s, element), Scalar::from_double(element, 1.5));
    EXPECT_TRUE(refuses([&] { read("'<f4'", "\1\0\xc0\x3f"s, element); }, "element 0 is 1.5"));
  }
}

TEST_F(Arrays, SafetensorsAndOnnxTensorsHoldEightBitFloats) {
  const std::string file =
      safetensors_file(R"({"x":{"dtype":"F8_E5M2","shape":[],"data_offsets":[0,1]}})", "a");
  EXPECT_EQ(parse_safetensors(bytes_of(file)).at("x").element(), ElementType::f8e5m2);
  // The data type 17, and one number in the list of integers.
  const Tensor tensor = parse_onnx_tensor(bytes_of("\x10\x11\x28\x3c"s), nullptr);
  EXPECT_EQ(Scalar::load(tensor.element(), tensor.data(), 0),
            Scalar::from_double(ElementType::f8e4m3, 1.5));
}

TEST_F(Arrays, SafetensorsHoldSeveralTensors) {
  const std::string file =
      safetensors_file(R"({"__metadata__":{"a":"b"},)"
                       R"("x":{"dtype":"BF16","shape":[],"data_offsets":[3,5]},)"
                       R"("y":{"dtype":"U8","shape":[1,3],"data_offsets":[0,3]}})",
                       "abc\xc0\xbf");
  const NamedTensors tensors = parse_safetensors(bytes_of(file));
  ASSERT_EQ(tensors.size(), 2);
  EXPECT_EQ(tensors.at("x").type(), (TensorType{ElementType::bf16, {}}));
  EXPECT_EQ(tensors.at("x").values<std::uint16_t>()[0], 0xbfc0);
  EXPECT_EQ(values_of<char>(tensors.at("y")), (std::vector{'a', 'b', 'c'}));
  expect_every_prefix_refused(file, parse_safetensors);
}

TEST_F(Arrays, BrokenSafetensorsAreRefused) {
  const std::string whole = R"({"dtype":"U8","shape":[4],"data_offsets":[0,4]})";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"7", "'dtype'"},
      {"{", "not a JSON object"},
      {R"({"dtype":"F8_E8M0"})", "F8_E8M0"},
      {R"({"dtype":"U8","shape":[-4],"data_offsets":[0,4]})", "'shape'"},
      {R"({"dtype":"U8","shape":[4],"data_offsets":[4,0]})", "a start and an end"},
      {R"({"dtype":"U8","shape":[4],"data_offsets":[0,18446744073709551615]})", "'data_offsets'"},
      {R"({"dtype":"U8","shape":[4],"data_offsets":[1,5]})", "expected 5 bytes"},
      {R"({"dtype":"F32","shape":[4],"data_offsets":[0,4]})", "expected 16 bytes"},
      {whole + R"(,"y":)" + whole, "overlap"}};
  for (const auto& [entry, message] : cases) {
    const std::string file = safetensors_file(R"({"x":)" + entry + '}', "abcd");
    EXPECT_TRUE(refuses([&] { parse_safetensors(bytes_of(file)); }, message)) << message;
  }
}

TEST_F(Arrays, ContentDecidesTheFormat) {
  write_atomically(folder / "array.png", npy_file("'|u1'", "()", "a"));
  EXPECT_TRUE(std::holds_alternative<Tensor>(read_data_file(folder / "array.png")));
  write_atomically(folder / "words.npy", "some words");
  EXPECT_TRUE(refuses([&] { read_data_file(folder / "words.npy"); }, "words.npy: expected a .npy"));
}

} // namespace
} // namespace sennit::io
