#include "cli/io/image_tensor.hpp"

#include "base/element.hpp"
#include "base/error.hpp"
#include "cli/io/resample.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace sennit::io {
namespace {

using Size = std::optional<int64_t>;
using Sizes = std::vector<Size>;

constexpr double white = 255;
constexpr int letterbox_grey = 114;

/// How a tensor holds pictures.
struct Arrangement {
  /// One letter for each axis of the tensor, such as "NCHW".
  std::string_view axes;
  int64_t batch = 1;
  int64_t channels = 1;
  int64_t height = 0;
  int64_t width = 0;

  Shape shape() const {
    Shape extents;
    for (const char axis : axes) {
      extents.push_back(axis == 'N'   ? batch
                        : axis == 'C' ? channels
                        : axis == 'H' ? height
                                      : width);
    }
    return extents;
  }

  /// Within the first picture.
  int64_t index(int64_t x, int64_t y, int64_t channel) const {
    return axes.ends_with('C') ? (y * width + x) * channels + channel
                               : (channel * height + y) * width + x;
  }
};

/// How strongly a size suggests that its axis holds the channels; 0 rules that out.
int channel_evidence(Size size) {
  if (!size) {
    return 1;
  }
  return *size == 3 ? 3 : (*size == 1 || *size == 4) ? 2 : 0;
}

/// Empty when the sizes are not those of a picture.
std::string_view name_axes(const Sizes& sizes) {
  const size_t rank = sizes.size();
  if (rank < 2 || rank > 4 || std::ranges::count(sizes, Size(0)) != 0) {
    return "";
  }
  if (rank == 2) {
    return "HW";
  }
  const int first = channel_evidence(sizes[rank - 3]);
  const int last = channel_evidence(sizes.back());
  if (first == 0 && last == 0) {
    return "";
  }
  return std::string_view(first >= last ? "NCHW" : "NHWC").substr(4 - rank);
}

/// An open height or width is left 0. `type` stands for the tensor in messages.
Arrangement arrange(const Sizes& sizes, const std::string& type) {
  const std::string_view axes = name_axes(sizes);
  require(!axes.empty(), "a picture needs the axes HW, CHW, HWC, NCHW or NHWC with 1, 3 or 4 ",
          "channels, not ", type);
  const auto extent = [&](char axis, int64_t if_open) {
    const size_t place = axes.find(axis);
    return place == std::string_view::npos ? 1 : sizes[place].value_or(if_open);
  };
  return {axes, extent('N', 1), extent('C', 3), extent('H', 0), extent('W', 0)};
}

Sizes declared_sizes(const TensorInfo& input) {
  Sizes sizes;
  for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>(4))) {
    sizes.push_back(dimension.size);
  }
  return sizes;
}

double ratio(int64_t numerator, int64_t denominator) {
  return static_cast<double>(numerator) / static_cast<double>(denominator);
}

int64_t zoomed(int64_t extent, double zoom) {
  return std::max<int64_t>(1, std::llround(static_cast<double>(extent) * zoom));
}

/// Where only one side is open, it keeps the picture's proportions.
void close_open_sizes(Arrangement& target, const Image& image) {
  const double zoom = target.width != 0    ? ratio(target.width, image.width())
                      : target.height != 0 ? ratio(target.height, image.height())
                                           : 1;
  target.width = target.width != 0 ? target.width : zoomed(image.width(), zoom);
  target.height = target.height != 0 ? target.height : zoomed(image.height(), zoom);
}

Interval centred(double length, int64_t extent) {
  return {(static_cast<double>(extent) - length) / 2, length};
}

Image stretch(const Image& image, int64_t width, int64_t height) {
  return resample(image, {0, static_cast<double>(image.width())},
                  {0, static_cast<double>(image.height())}, width, height);
}

Image crop(const Image& image, int64_t width, int64_t height) {
  const double zoom = std::max(ratio(width, image.width()), ratio(height, image.height()));
  return resample(image, centred(static_cast<double>(width) / zoom, image.width()),
                  centred(static_cast<double>(height) / zoom, image.height()), width, height);
}

bool has_alpha(const Image& image) {
  return image.channels() % 2 == 0;
}

Image letterbox(const Image& image, int64_t width, int64_t height) {
  const double zoom = std::min(ratio(width, image.width()), ratio(height, image.height()));
  const Image inner = stretch(image, zoomed(image.width(), zoom), zoomed(image.height(), zoom));

  std::vector<Image::Sample> bar(image.channels(), letterbox_grey * Image::samples_per_level);
  if (has_alpha(image)) {
    bar.back() = white * Image::samples_per_level;
  }
  Image boxed(width, height, image.channels());
  for (int64_t i = 0; i < width * height; ++i) {
    std::ranges::copy(bar, boxed.pixel(i % width, i / width));
  }
  for (int64_t y = 0; y < inner.height(); ++y) {
    std::copy_n(inner.pixel(0, y), inner.width() * inner.channels(),
                boxed.pixel((width - inner.width()) / 2, (height - inner.height()) / 2 + y));
  }
  return boxed;
}

struct Fitting {
  Image (*apply)(const Image&, int64_t width, int64_t height);
  std::string_view participle;
};

/// In the order of `Fit`.
constexpr std::array<Fitting, 3> fittings{
    {{stretch, "stretched"}, {letterbox, "letterboxed"}, {crop, "cropped"}}};

/// The levels of one pixel, from 0 to 255, for a tensor of `channels` channels.
std::array<double, 4> read_levels(const Image& image, int64_t x, int64_t y, int64_t channels,
                                  bool bgr) {
  const auto level = [&](int64_t channel) {
    return ratio(image.pixel(x, y)[channel], Image::samples_per_level);
  };
  const double alpha = has_alpha(image) ? level(image.channels() - 1) : white;
  if (image.channels() < 3) {
    return {level(0), level(0), level(0), alpha};
  }
  if (channels == 1) {
    return {0.299 * level(0) + 0.587 * level(1) + 0.114 * level(2)}; // The luma of ITU-R BT.601.
  }
  return {level(bgr ? 2 : 0), level(1), level(bgr ? 0 : 2), alpha};
}

std::vector<double> for_each_channel(const std::vector<double>& values, int64_t channels,
                                     std::string_view name) {
  require(values.size() == 1 || std::ssize(values) == channels, "expected one ", name,
          ", or one for each of ", channels, " channels, found ", values.size());
  return values.size() == 1 ? std::vector<double>(channels, values[0]) : values;
}

Tensor normalize(const Image& image, const Arrangement& target, ElementType element, double scale,
                 const ImageOptions& options) {
  const auto mean = for_each_channel(options.mean, target.channels, "mean");
  const auto deviation = for_each_channel(options.deviation, target.channels, "standard deviation");
  require(std::ranges::count(deviation, 0.0) == 0, "a standard deviation is 0");

  Tensor tensor(element, target.shape());
  const bool rounds = is_integer(element);
  for (int64_t y = 0; y < target.height; ++y) {
    for (int64_t x = 0; x < target.width; ++x) {
      const auto levels = read_levels(image, x, y, target.channels, options.bgr);
      for (int64_t channel = 0; channel < target.channels; ++channel) {
        const double value = (levels[channel] * scale - mean[channel]) / deviation[channel];
        Scalar::from_double(element, rounds ? std::round(value) : value)
            .store(tensor.data(), target.index(x, y, channel));
      }
    }
  }
  const size_t picture_bytes = tensor.bytes() / target.batch;
  for (int64_t i = 1; i < target.batch; ++i) {
    std::copy_n(tensor.data(), picture_bytes, tensor.data() + i * picture_bytes);
  }
  return tensor;
}

std::string describe_values(double scale, const ImageOptions& options) {
  const ImageOptions plain;
  return text("0..", scale * white,
              options.mean == plain.mean ? "" : text(", mean ", join(options.mean, ",")),
              options.deviation == plain.deviation ? ""
                                                   : text(", std ", join(options.deviation, ",")));
}

std::string describe(const Image& image, const Arrangement& target, const ImageOptions& options) {
  std::string size = text(image.width(), 'x', image.height());
  if (image.width() != target.width || image.height() != target.height) {
    size += text(' ', fittings.at(static_cast<size_t>(options.fit)).participle, " to ",
                 target.width, 'x', target.height);
  }
  const std::string_view colours = options.bgr ? "BGRA" : "RGBA";
  return text(size, target.batch > 1 ? text(", repeated ", target.batch, " times") : "", ", ",
              target.channels == 1 ? "grey" : colours.substr(0, target.channels), ", ",
              target.axes);
}

} // namespace

ImageTensor image_to_tensor(const Image& image, const TensorInfo& input,
                            const ImageOptions& options) {
  require(is_float(input.element) || input.element == ElementType::u8,
          "a picture needs float or u8 elements, not ", to_string(input));
  Arrangement target = arrange(declared_sizes(input), to_string(input));
  close_open_sizes(target, image);
  const Image fitted =
      fittings.at(static_cast<size_t>(options.fit)).apply(image, target.width, target.height);
  const double scale = options.scale.value_or(is_float(input.element) ? 1 / white : 1);
  return {normalize(fitted, target, input.element, scale, options),
          text(describe(image, target, options), ", ", describe_values(scale, options))};
}

Image tensor_to_image(const Tensor& tensor, bool channels_last) {
  const Shape& shape = tensor.shape();
  const Arrangement source =
      channels_last && shape.size() == 3 && channel_evidence(shape[2]) > 0 && tensor.size() > 0
          ? Arrangement{"HWC", 1, shape[2], shape[0], shape[1]}
          : arrange(Sizes(shape.begin(), shape.end()), to_string(tensor.type()));
  require(source.batch == 1, "a picture needs a batch of 1, not ", tensor.type());
  const double full = is_integer(tensor.element()) ? white : 1;
  const double gain = white * Image::samples_per_level / full;

  Image image(source.width, source.height, source.channels);
  for (int64_t y = 0; y < source.height; ++y) {
    for (int64_t x = 0; x < source.width; ++x) {
      for (int64_t channel = 0; channel < source.channels; ++channel) {
        const double value =
            Scalar::load(tensor.element(), tensor.data(), source.index(x, y, channel)).to_double();
        // This conversion saturates, and turns NaN into 0.
        image.pixel(x, y)[channel] =
            Scalar::from_double(ElementType::u16, std::round(value * gain)).bits;
      }
    }
  }
  return image;
}

} // namespace sennit::io
