#include "cli/io/data_file.hpp"

#include "base/error.hpp"
#include "cli/io/jpeg.hpp"
#include "cli/io/npy.hpp"
#include "cli/io/npz.hpp"
#include "cli/io/png.hpp"
#include "io/file_bytes.hpp"
#include "io/foreign_files.hpp"
#include "io/onnx_tensor.hpp"

namespace sennit::io {
namespace {

/// Protobuf has no signature, but writers put fields in order, and a tensor starts with its sizes
/// (plain or packed) or, if it has none, with its element type.
bool is_onnx_tensor(Bytes bytes) {
  return as_text(bytes).find_first_of("\x08\x0a\x10") == 0;
}

} // namespace

Data parse_data(Bytes bytes) {
  if (is_npy(bytes)) {
    return parse_npy(bytes);
  }
  if (is_npz(bytes)) {
    return parse_npz(bytes);
  }
  if (is_png(bytes)) {
    return decode_png(bytes);
  }
  if (is_jpeg(bytes)) {
    return decode_jpeg(bytes);
  }
  if (is_safetensors(bytes)) {
    return parse_safetensors(bytes);
  }
  if (const std::optional<ForeignFile> other = recognize_foreign_file(as_text(bytes))) {
    fail_invalid("this is ", other->description);
  }
  require(is_onnx_tensor(bytes), "expected a .npy, .npz, .pb, safetensors, PNG or JPEG file");
  // Without an owner the elements are copied, and so are writable like every other tensor's.
  return with_context("as an ONNX tensor", [&] { return parse_onnx_tensor(bytes, nullptr); });
}

Data read_data_file(const std::filesystem::path& path) {
  return with_context(path.string(), [&] { return parse_data(map_file(path).bytes); });
}

} // namespace sennit::io
