#include "cli/io/jpeg.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "cli/io/exif.hpp"

#include <array>
#include <cstdio>
#include <span>
#include <vector>

// libjpeg's headers need <cstdio> before them, and come in this order.
#include <jpeglib.h>

#include <algorithm>
#include <jerror.h>

namespace sennit::io {
namespace {

constexpr int exif_marker = JPEG_APP0 + 1;
/// Encoders write about ten. Each takes a pass over the whole picture, for a few bytes of the file.
constexpr limits::Limit scans{500, "scans in a JPEG"};

/// libjpeg's error handler may not return. Unlike its usual longjmp, throwing runs destructors; the
/// library keeps all that it allocated in the structure that `Decoder` frees.
[[noreturn]] void throw_error(j_common_ptr state) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  state->err->format_message(state, message.data());
  if (state->err->msg_code == JERR_OUT_OF_MEMORY) {
    fail_resource("out of memory: ", message.data());
  }
  fail_invalid("invalid JPEG: ", message.data());
}

/// libjpeg only warns of lost data, and makes up the missing pixels.
void refuse_lost_data(j_common_ptr state, int /*level*/) {
  const int code = state->err->msg_code;
  if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
      code == JWRN_MUST_RESYNC || code == JWRN_ARITH_BAD_CODE) {
    throw_error(state);
  }
}

void limit_scans(j_common_ptr state) {
  scans.check(reinterpret_cast<j_decompress_ptr>(state)->input_scan_number);
}

/// A progressive picture is held whole while it is decoded, in memory that libjpeg allocates by
/// what the header says. Huffman codes spend at least a bit on each block.
void require_room_for_blocks(const jpeg_decompress_struct& state, size_t file_size) {
  uint64_t blocks = 0;
  for (const jpeg_component_info& component : std::span(state.comp_info, state.num_components)) {
    blocks += uint64_t{component.width_in_blocks} * component.height_in_blocks;
  }
  require(state.arith_code != 0 || blocks / 8 <= file_size, "invalid JPEG: ", file_size,
          " bytes cannot hold ", state.image_width, 'x', state.image_height, " pixels");
}

struct Decoder {
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{.progress_monitor = limit_scans};
  jpeg_decompress_struct state{};

  Decoder() {
    state.err = jpeg_std_error(&errors);
    errors.error_exit = throw_error;
    errors.emit_message = refuse_lost_data;
    jpeg_create_decompress(&state);
    state.progress = &progress;
  }
  ~Decoder() { jpeg_destroy_decompress(&state); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
};

Bytes find_exif(const jpeg_decompress_struct& state) {
  constexpr std::string_view signature("Exif\0\0", 6);
  for (jpeg_saved_marker_ptr marker = state.marker_list; marker != nullptr; marker = marker->next) {
    const Bytes content = std::as_bytes(std::span(marker->data, marker->data_length));
    if (as_text(content).starts_with(signature)) {
      return content.subspan(signature.size());
    }
  }
  return {};
}

void store_row(const std::vector<JSAMPLE>& row, int components, const Image& image, int64_t y) {
  Image::Sample* sample = image.pixel(0, y);
  if (components != 4) {
    std::ranges::transform(row, sample, [](int level) { return level * Image::samples_per_level; });
    return;
  }
  // CMYK files store how much light each ink lets through, so black dims the other three.
  for (size_t first = 0; first < row.size(); first += 4) {
    for (size_t ink = 0; ink < 3; ++ink) {
      *sample++ = row[first + ink] * Image::samples_per_level * row[first + 3] / MAXJSAMPLE;
    }
  }
}

} // namespace

bool is_jpeg(Bytes bytes) {
  return as_text(bytes).starts_with("\xff\xd8\xff");
}

Image decode_jpeg(Bytes bytes) {
  Decoder decoder;
  jpeg_decompress_struct& state = decoder.state;
  jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_save_markers(&state, exif_marker, 0xffff);
  jpeg_read_header(&state, TRUE);
  require(state.out_color_space != JCS_UNKNOWN, "expected a grey, colour or CMYK JPEG, found ",
          state.num_components, " components");
  require_room_for_blocks(state, bytes.size());

  Image image(state.image_width, state.image_height, state.num_components == 1 ? 1 : 3);
  jpeg_start_decompress(&state);
  std::vector<JSAMPLE> row(image.width() * state.output_components);
  for (int64_t y = 0; y < image.height(); ++y) {
    JSAMPROW target = row.data();
    jpeg_read_scanlines(&state, &target, 1);
    store_row(row, state.output_components, image, y);
  }
  return turn_upright(std::move(image), find_exif(state));
}

} // namespace sennit::io
