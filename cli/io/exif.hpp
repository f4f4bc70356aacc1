// Turning a photo the way its camera's EXIF data says.
#pragma once

#include "cli/io/image.hpp"
#include "io/bytes.hpp"

namespace sennit::io {

/// `exif` starts at its TIFF header. Data that is absent or broken leaves the picture as it is,
/// as it does in viewers.
Image turn_upright(Image image, Bytes exif);

} // namespace sennit::io
