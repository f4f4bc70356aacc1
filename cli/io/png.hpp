// PNG files, through libpng.
#pragma once

#include "cli/io/image.hpp"
#include "io/atomic_file.hpp"
#include "io/bytes.hpp"

#include <filesystem>

namespace sennit::io {

bool is_png(Bytes bytes);

/// Expands palettes and transparent colours. Like the loaders that models are trained with, it
/// applies no gamma or colour profile.
Image decode_png(Bytes bytes);

/// Writes 8 bits a channel.
void write_png(const std::filesystem::path& path, const Image& image);
void add_png(FileSet& files, const std::filesystem::path& path, const Image& image);

} // namespace sennit::io
