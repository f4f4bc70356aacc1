// Pictures, and their way to and from tensors. The end-to-end tests compare the decoders and the
// resampling with Pillow.
#include "cli/io/exif.hpp"
#include "cli/io/image_tensor.hpp"
#include "cli/io/png.hpp"
#include "io/support.hpp"

#include <cmath>

namespace sennit::io {
namespace {

using namespace std::string_literals;
using Images = InFolder;
using Levels = std::vector<std::uint8_t>;
using Sizes = std::vector<std::optional<int64_t>>;

constexpr std::nullopt_t open = std::nullopt;

Image picture(int64_t width, int64_t height, const Levels& levels) {
  Image image(width, height, std::ssize(levels) / (width * height));
  for (size_t i = 0; i < levels.size(); ++i) {
    image.pixel(0, 0)[i] = levels[i] * Image::samples_per_level;
  }
  return image;
}

std::vector<Image::Sample> samples_of(const Image& image) {
  return {image.samples().begin(), image.samples().end()};
}

TensorInfo input(const Sizes& sizes, ElementType element = ElementType::u8) {
  TensorInfo info{"x", element, std::vector<Dimension>()};
  for (const std::optional<int64_t>& size : sizes) {
    info.shape->push_back({size});
  }
  return info;
}

Levels convert(const Image& image, const Sizes& sizes, const ImageOptions& options = {}) {
  return values_of<std::uint8_t>(image_to_tensor(image, input(sizes), options).tensor);
}

TEST_F(Images, PngKeepsEveryNumberOfChannels) {
  for (const size_t channels : {1, 2, 3, 4}) {
    Levels levels{0, 255, 1, 254, 128, 127, 9, 77};
    levels.resize(2 * channels);
    const Image image = picture(2, 1, levels);
    write_png(folder / "file", image);
    EXPECT_EQ(samples_of(decode_png(bytes_of(content_of(folder / "file")))), samples_of(image));
  }
  expect_every_prefix_refused(content_of(folder / "file"), decode_png);
}

TEST_F(Images, AbsurdSizesAreRefused) {
  EXPECT_TRUE(refuses([] { return Image(1'000'000, 1'000'000, 4); }, "1000000x1000000"));
  EXPECT_TRUE(
      refuses([] { convert(Image(1, 1, 1), {1, int64_t{1} << 40}); }, "expected a picture"));
}

TEST_F(Images, BrokenExifChangesNothing) {
  const Image image = picture(2, 1, {1, 2});
  const std::string mirrored = "II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\2\0"s;
  EXPECT_EQ(samples_of(turn_upright(image, bytes_of(mirrored))), samples_of(picture(2, 1, {2, 1})));
  for (size_t size = 0; size < mirrored.size(); ++size) {
    EXPECT_EQ(samples_of(turn_upright(image, bytes_of(mirrored).first(size))), samples_of(image));
  }
}

TEST_F(Images, TheDeclaredShapeTellsTheAxes) {
  const std::vector<std::tuple<Sizes, Shape, std::string>> cases{
      {{open, open, open, open}, {1, 3, 10, 20}, " NCHW"},
      {{1, open, open, 3}, {1, 10, 20, 3}, " NHWC"},
      {{1, 8, 8, open}, {1, 8, 8, 3}, " NHWC"},
      {{1, 4, 4, 3}, {1, 4, 4, 3}, " NHWC"},
      {{2, 3, 4, 4}, {2, 3, 4, 4}, " NCHW"},
      {{1, 5, open}, {1, 5, 10}, " CHW"},
      {{open, 40, 4}, {20, 40, 4}, " HWC"},
      {{7, 9}, {7, 9}, " HW,"}};
  for (const auto& [sizes, shape, axes] : cases) {
    const ImageTensor result = image_to_tensor(Image(20, 10, 3), input(sizes));
    EXPECT_EQ(result.tensor.shape(), shape);
    EXPECT_NE(result.applied.find(axes), std::string::npos) << result.applied;
  }
}

TEST_F(Images, InputsThatHoldNoPictureAreRefused) {
  const Image image(2, 2, 3);
  for (const Sizes& sizes : {Sizes{5}, {1, 5, 8, 8}, {1, 3, 0, 8}, {1, 1, 3, 8, 8}}) {
    EXPECT_TRUE(refuses([&] { convert(image, sizes); }, "a picture needs the axes"));
  }
  EXPECT_TRUE(refuses([&] { image_to_tensor(image, input({2, 2}, ElementType::i64)); }, "i64"));
  EXPECT_TRUE(refuses([&] { convert(image, {3, 2, 2}, {.mean = {1, 2}}); }, "3 channels, found 2"));
  EXPECT_TRUE(refuses([&] { convert(image, {3, 2, 2}, {.deviation = {0}}); }, "is 0"));
}

TEST_F(Images, ChannelsAreAddedDroppedAndReordered) {
  const Image colour = picture(2, 1, {200, 100, 50, 7, 0, 0, 255, 8});
  EXPECT_EQ(convert(colour, {3, 1, 2}), (Levels{200, 0, 100, 0, 50, 255}));
  EXPECT_EQ(convert(colour, {4, 1, 2}, {.bgr = true}), (Levels{50, 255, 100, 0, 200, 0, 7, 8}));
  EXPECT_EQ(convert(colour, {2, 1, 1, 2}), (Levels{124, 29, 124, 29}));
  EXPECT_EQ(convert(picture(1, 1, {9}), {4, 1, 1}), (Levels{9, 9, 9, 255}));
}

TEST_F(Images, FitsCentreThePicture) {
  const Image wide = picture(4, 1, {10, 20, 30, 40});
  EXPECT_EQ(convert(wide, {1, 2}, {.fit = Fit::crop}), (Levels{20, 30}));
  EXPECT_EQ(convert(wide, {1, 6}, {.fit = Fit::letterbox}), (Levels{114, 10, 20, 30, 40, 114}));
}

TEST_F(Images, ShrinkingAveragesRatherThanSamples) {
  Levels stripes(90);
  for (size_t x = 1; x < stripes.size(); x += 3) {
    stripes[x] = 240;
  }
  EXPECT_EQ(convert(picture(90, 1, stripes), {1, 30})[15], 80);
}

TEST_F(Images, TensorsAreClampedIntoPictures) {
  const Tensor tensor(ElementType::f32, {1, 1, 1, 5});
  std::ranges::copy(std::vector{-1.F, 0.2F, 1.F, 7.F, NAN}, tensor.values<float>().begin());
  EXPECT_EQ(samples_of(tensor_to_image(tensor)), samples_of(picture(5, 1, {0, 51, 255, 255, 0})));
  EXPECT_TRUE(refuses([] { tensor_to_image(Tensor(ElementType::u8, {2, 3, 8, 8})); }, "batch"));
}

} // namespace
} // namespace sennit::io
