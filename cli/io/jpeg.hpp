// Reading JPEG files, through libjpeg.
#pragma once

#include "cli/io/image.hpp"
#include "io/bytes.hpp"

namespace sennit::io {

bool is_jpeg(Bytes bytes);

/// Gives grey or RGB, turned upright. Refuses a file that lacks some of its pixels.
Image decode_jpeg(Bytes bytes);

} // namespace sennit::io
