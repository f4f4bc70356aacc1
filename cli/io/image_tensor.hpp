// Pictures as a model's inputs, and a model's outputs as pictures.
#pragma once

#include "cli/io/image.hpp"

#include <sennit/reports.hpp>

#include <optional>
#include <string>
#include <vector>

namespace sennit::io {

/// What happens when the picture and the input differ in their proportions.
enum class Fit {
  stretch,
  letterbox, ///< All of the picture, centred between bars of grey 114, as detectors are trained.
  crop,      ///< The largest centred part that has the input's proportions.
};

/// Each level from 0 to 255 becomes (level * scale - mean) / deviation.
struct ImageOptions {
  Fit fit = Fit::stretch;
  /// Absent means 1/255 for a float input, and 1 for a u8 input.
  std::optional<double> scale;
  /// One value for all channels, or one for each in the tensor's order.
  std::vector<double> mean{0};
  std::vector<double> deviation{1};
  bool bgr = false;
};

struct ImageTensor {
  Tensor tensor;
  /// What was done, such as "800x600 stretched to 224x224, RGB, NCHW, 0..1".
  std::string applied;
};

/// The input is float or u8, and HW, CHW, HWC, NCHW or NHWC with 1, 3 or 4 channels. Open sizes
/// follow the picture. A batch holds the same picture throughout.
ImageTensor image_to_tensor(const Image& image, const TensorInfo& input,
                            const ImageOptions& options = {});

/// Takes the same shapes, with a batch of 1. Floats and booleans run from 0 to 1 and integers from
/// 0 to 255; the rest is clamped. `channels_last` settles the doubt about a picture of few rows.
Image tensor_to_image(const Tensor& tensor, bool channels_last = false);

} // namespace sennit::io
