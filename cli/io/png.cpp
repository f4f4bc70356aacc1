#include "cli/io/png.hpp"

#include "base/error.hpp"
#include "cli/io/exif.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace sennit::io {
namespace {

/// libpng's error handler may not return. Unlike its usual longjmp, throwing runs destructors; the
/// library keeps all that it allocated in the structure that `Decoder` frees.
[[noreturn]] void throw_error(png_structp, png_const_charp message) {
  fail_invalid("invalid PNG: ", message);
}

void ignore_warning(png_structp, png_const_charp) {}

void read_bytes(png_structp png, png_bytep target, size_t count) {
  Bytes& rest = *static_cast<Bytes*>(png_get_io_ptr(png));
  require(count <= rest.size(), "invalid PNG: the file ends early");
  std::memcpy(target, rest.data(), count);
  rest = rest.subspan(count);
}

/// libpng would otherwise inflate and keep up to a thousand such chunks of 8 MB each.
void skip_compressed_metadata(png_structp png) {
  for (const char* name : {"iCCP", "iTXt", "zTXt"}) {
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER,
                                reinterpret_cast<png_const_bytep>(name), 1);
  }
}

struct Decoder {
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_error, ignore_warning);
  png_infop info = png_create_info_struct(png);

  Decoder() = default;
  ~Decoder() { png_destroy_read_struct(&png, &info, nullptr); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
};

} // namespace

bool is_png(Bytes bytes) {
  return as_text(bytes).starts_with("\x89PNG");
}

Image decode_png(Bytes bytes) {
  const Decoder decoder;
  const auto& [png, info] = decoder;
  if (info == nullptr) {
    fail_resource("out of memory: cannot start the PNG decoder");
  }
  png_set_read_fn(png, &bytes, read_bytes);
  skip_compressed_metadata(png);
  png_read_info(png, info);
  png_set_expand_16(png);
  png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);

  Image image(png_get_image_width(png, info), png_get_image_height(png, info),
              png_get_channels(png, info));
  for (int pass = 0; pass < passes; ++pass) {
    for (int64_t y = 0; y < image.height(); ++y) {
      png_read_row(png, reinterpret_cast<png_bytep>(image.pixel(0, y)), nullptr);
    }
  }
  png_read_end(png, info);

  png_uint_32 exif_size = 0;
  png_bytep exif = nullptr;
  png_get_eXIf_1(png, info, &exif_size, &exif);
  return turn_upright(std::move(image), std::as_bytes(std::span(exif, exif_size)));
}

void write_png(const std::filesystem::path& path, const Image& image) {
  FileSet files;
  add_png(files, path, image);
  files.commit();
}

void add_png(FileSet& files, const std::filesystem::path& path, const Image& image) {
  std::vector<png_byte> levels(image.samples().size());
  std::ranges::transform(image.samples(), levels.begin(), [](Image::Sample sample) {
    return static_cast<png_byte>((sample + Image::samples_per_level / 2) /
                                 Image::samples_per_level);
  });

  constexpr std::array<png_uint_32, 4> formats{PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB,
                                               PNG_FORMAT_RGBA};
  png_image header{.version = PNG_IMAGE_VERSION,
                   .width = static_cast<png_uint_32>(image.width()),
                   .height = static_cast<png_uint_32>(image.height()),
                   .format = formats.at(image.channels() - 1)};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::vector<std::byte> file(size);
  if (png_image_write_to_memory(&header, file.data(), &size, 0, levels.data(), 0, nullptr) == 0) {
    fail_invalid(path.string(), ": cannot encode a PNG: ", header.message);
  }
  files.add(path, {Bytes(file).first(size)});
}

} // namespace sennit::io
