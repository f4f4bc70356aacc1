#include "io/foreign_files.hpp"

#include <algorithm>
#include <array>

namespace sennit::io {
namespace {

using namespace std::string_view_literals;

/// Any position among the first bytes.
constexpr size_t early = std::string_view::npos;
constexpr size_t early_bytes = 512;

struct Mark {
  size_t position = 0;
  std::string_view bytes;
};

struct Signature {
  std::array<Mark, 2> marks;
  ForeignFile file;
};

constexpr ForeignFile pytorch{"a PyTorch file: export the model to ONNX", true};
constexpr ForeignFile tiff{"a TIFF picture: only PNG and JPEG are read, as inputs"};
constexpr ForeignFile page{"an HTML page: download the file that it shows or links to"};

/// The first that fits counts.
constexpr auto signatures = std::to_array<Signature>({
    {{{{0, "version https://git-lfs"}}},
     {"a Git LFS pointer, not the file itself: fetch it with `git lfs pull`"}},
    {{{{4, "ORTM"}}}, {"a model in ONNX Runtime's .ort format: use the original .onnx file", true}},
    {{{{4, "TFL3"}}}, {"a LiteRT (.tflite) model: convert it to TOSA or ONNX", true}},
    {{{{0, "GGUF"}}}, {"a GGUF model: use an ONNX export of it", true}},
    {{{{0, "PK\3\4"}, {early, ".pkl"}}}, pytorch},
    {{{{0, "PK\3\4"}, {early, "/data/"}}}, pytorch},
    {{{{0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"}}}, pytorch},
    {{{{8, "{\""}, {4, "\0\0\0\0"sv}}},
     {"a safetensors file, with weights but no graph: export the model to ONNX"}},
    {{{{0, "<"}, {early, "<net "}}},
     {"an OpenVINO model: use the ONNX file that it was made from", true}},
    {{{{0, "<"}, {early, "<html"}}}, page},
    {{{{0, "\n"}, {early, "\n<!DOCTYPE html"}}}, page},
    {{{{0, "<!DOCTYPE html"}}}, page},
    {{{{0, "<!doctype html"}}}, page},
    {{{{0, "PK\3\4"}}}, {"a zip archive: unpack it"}},
    {{{{0, "\x1f\x8b"}}}, {"a gzip archive: unpack it"}},
    {{{{0, "\xfd"
           "7zXZ"}}},
     {"an xz archive: unpack it"}},
    {{{{0, "\x28\xb5\x2f\xfd"}}}, {"a Zstandard archive: unpack it"}},
    {{{{0, "BZh"}}}, {"a bzip2 archive: unpack it"}},
    {{{{0, "7z\xbc\xaf"}}}, {"a 7z archive: unpack it"}},
    {{{{257, "ustar\0"
             "00"sv}}},
     {"a tar archive: unpack it"}},
    {{{{257, "ustar  \0"sv}}}, {"a tar archive: unpack it"}},
    {{{{0, "RIFF"}, {8, "WEBP"}}}, {"a WebP picture: only PNG and JPEG are read, as inputs"}},
    {{{{0, "II*\0"sv}}}, tiff},
    {{{{0, "MM\0*"sv}}}, tiff},
});

} // namespace

std::optional<ForeignFile> recognize_foreign_file(std::string_view content) {
  const auto is_there = [&](const Mark& mark) {
    return mark.position == early
               ? content.substr(0, early_bytes).find(mark.bytes) != std::string_view::npos
               : content.substr(std::min(mark.position, content.size())).starts_with(mark.bytes);
  };
  const auto* found = std::ranges::find_if(signatures, [&](const Signature& signature) {
    return std::ranges::all_of(signature.marks, is_there);
  });
  return found != signatures.end() ? std::optional(found->file) : std::nullopt;
}

} // namespace sennit::io
