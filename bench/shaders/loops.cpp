// Written as one would for speed without intrinsics: whole rows in the inner loop, pointers that
// do not alias, no bounds checks, and nothing computed for each pixel that a row or a run shares.
#include "loops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace loops {
namespace {

using std::uint32_t;
using std::uint8_t;
using Vec2 = std::array<float, 2>;
using Vec3 = std::array<float, 3>;
using Vec4 = std::array<float, 4>;

template <typename T>
T* data(const Job& job, size_t binding) {
  return reinterpret_cast<T*>(job.bindings[binding].data());
}

int extent(const Job& job, size_t binding, size_t axis) {
  return static_cast<int>(job.bindings[binding].shape()[axis]);
}

template <typename Parameters>
Parameters push(const Job& job) {
  Parameters parameters{};
  std::memcpy(&parameters, job.push.data(), std::min(sizeof(parameters), job.push.bytes()));
  return parameters;
}

/// Calls `body(begin, end)` for shares of [0, `count`), which threads take as they become free.
template <typename Body>
void share(const Job& job, int count, Body body) {
  const int shares = job.threads == 1 ? 1 : 16 * job.threads;
#pragma omp parallel for schedule(dynamic) num_threads(job.threads)
  for (long i = 0; i < shares; ++i) {
    body(static_cast<int>(count * i / shares), static_cast<int>(count * (i + 1) / shares));
  }
}

float mix(float a, float b, float weight) {
  return a + (b - a) * weight;
}

float saturate(float value) {
  return std::min(std::max(value, 0.F), 1.F);
}

uint32_t pack_opaque(float red, float green, float blue) {
  // The compiler vectorizes a clamp of integers, but not one of floats, nor lround.
  // NOLINTNEXTLINE(bugprone-incorrect-roundings)
  const auto level = [](float x) { return std::clamp(static_cast<int>(x * 255 + 0.5F), 0, 255); };
  return level(red) | level(green) << 8 | level(blue) << 16 | 0xff000000;
}

void letterbox(const Job& job) {
  struct Parameters {
    Vec3 mean;
    int side;
    Vec3 deviation;
  };
  share(job, push<Parameters>(job).side, [&](int begin, int end) {
    const auto [mean, side, deviation] = push<Parameters>(job);
    const auto* __restrict picture = data<uint8_t>(job, 0);
    auto* __restrict planes = data<float>(job, 1);
    const int rows = extent(job, 0, 0);
    const int columns = extent(job, 0, 1);
    const float scale = static_cast<float>(std::max(rows, columns)) / side;
    for (int y = begin; y < end; ++y) {
      const float source_y = (y + 0.5F - 0.5F * side) * scale + 0.5F * rows;
      const float at_y = std::clamp(source_y - 0.5F, 0.F, rows - 1.F);
      const int top = static_cast<int>(at_y);
      const uint8_t* upper = picture + 4 * top * columns;
      const uint8_t* lower = picture + 4 * std::min(top + 1, rows - 1) * columns;
      for (int x = 0; x < side; ++x) {
        const float source_x = (x + 0.5F - 0.5F * side) * scale + 0.5F * columns;
        Vec3 color{114 / 255.F, 114 / 255.F, 114 / 255.F};
        if (source_y >= 0 && source_y < rows && source_x >= 0 && source_x < columns) {
          const float at_x = std::clamp(source_x - 0.5F, 0.F, columns - 1.F);
          const int left = static_cast<int>(at_x);
          const int right = std::min(left + 1, columns - 1);
          for (int c = 0; c < 3; ++c) {
            color[c] =
                mix(mix(upper[4 * left + c], upper[4 * right + c], at_x - left),
                    mix(lower[4 * left + c], lower[4 * right + c], at_x - left), at_y - top) *
                (1 / 255.F);
          }
        }
        for (int c = 0; c < 3; ++c) {
          planes[(c * side + y) * side + x] = (color[c] - mean[c]) / deviation[c];
        }
      }
    }
  });
}

void yuv_to_rgb(const Job& job) {
  share(job, extent(job, 2, 0), [&](int begin, int end) {
    const long columns = extent(job, 2, 1);
    for (int y = begin; y < end; ++y) {
      const uint8_t* __restrict luma = data<uint8_t>(job, 0) + y * columns;
      const uint8_t* __restrict chroma = data<uint8_t>(job, 1) + y / 2 * columns;
      uint32_t* __restrict picture = data<uint32_t>(job, 2) + y * columns;
      for (long x = 0; x < columns; x += 2) {
        const float u = (chroma[x] - 128.F) * (1 / 224.F);
        const float v = (chroma[x + 1] - 128.F) * (1 / 224.F);
        for (long each = x; each < x + 2; ++each) {
          const float light = (luma[each] - 16.F) * (1 / 219.F);
          picture[each] = pack_opaque(light + 1.5748F * v, light - 0.1873F * u - 0.4681F * v,
                                      light + 1.8556F * u);
        }
      }
    }
  });
}

void grid_sample(const Job& job) {
  struct Parameters {
    int columns;
    int rows;
    int channels;
  };
  share(job, push<Parameters>(job).rows, [&](int begin, int end) {
    const auto [columns, rows, channels] = push<Parameters>(job);
    const auto* __restrict source = data<float>(job, 0);
    const auto* __restrict grid = data<Vec2>(job, 1);
    auto* __restrict warped = data<float>(job, 2);
    const auto fetch = [=](int channel, int x, int y) {
      const bool is_outside = x < 0 || y < 0 || x >= columns || y >= rows;
      return is_outside ? 0 : source[(channel * rows + y) * columns + x];
    };
    for (int pixel = begin * columns; pixel < end * columns; ++pixel) {
      const float at_x = ((grid[pixel][0] + 1) * columns - 1) * 0.5F;
      const float at_y = ((grid[pixel][1] + 1) * rows - 1) * 0.5F;
      const int x = static_cast<int>(std::floor(at_x));
      const int y = static_cast<int>(std::floor(at_y));
      for (int c = 0; c < channels; ++c) {
        warped[c * rows * columns + pixel] =
            mix(mix(fetch(c, x, y), fetch(c, x + 1, y), at_x - x),
                mix(fetch(c, x, y + 1), fetch(c, x + 1, y + 1), at_x - x), at_y - y);
      }
    }
  });
}

void box_decode(const Job& job) {
  struct alignas(16) Detection {
    Vec4 box;
    float score;
    int label;
  };
  const int count = extent(job, 1, 0);
  share(job, count, [&](int begin, int end) {
    const auto* __restrict head = data<float>(job, 0);
    const auto* __restrict anchors = data<Vec4>(job, 1);
    auto* __restrict detections = data<Detection>(job, 2);
    const int classes = extent(job, 0, 0) - 4;
    const auto threshold = push<float>(job);
    for (int anchor = begin; anchor < end; ++anchor) {
      float best = head[4 * count + anchor];
      int label = 0;
      for (int candidate = 1; candidate < classes; ++candidate) {
        if (const float logit = head[(4 + candidate) * count + anchor]; logit > best) {
          best = logit;
          label = candidate;
        }
      }
      const float score = 1 / (1 + std::exp(-best));
      Detection& detection = detections[anchor];
      detection.box = {};
      detection.score = score < threshold ? 0 : score;
      detection.label = score < threshold ? -1 : label;
      for (int axis = 0; axis < 2 && score >= threshold; ++axis) {
        const float prior = anchors[anchor][2 + axis];
        const float center = anchors[anchor][axis] + 0.1F * head[axis * count + anchor] * prior;
        const float size = prior * std::exp(0.2F * head[(2 + axis) * count + anchor]);
        detection.box[axis] = saturate(center - 0.5F * size);
        detection.box[2 + axis] = saturate(center + 0.5F * size);
      }
    }
  });
}

float activate(float value) {
  if (value < -1) {
    return 0.25F * (std::exp(value + 1) - 1);
  }
  if (value < 1) {
    return 0.25F * (value + 1) * (value + 1);
  }
  return value < 3 ? value : 3 + std::log(value - 2);
}

void piecewise_activation(const Job& job) {
  share(job, static_cast<int>(job.bindings[0].size()), [&](int begin, int end) {
    const auto* x = data<float>(job, 0);
    std::transform(x + begin, x + end, data<float>(job, 1) + begin,
                   [](float value) { return activate(value); });
  });
}

float encode(float light) {
  light = saturate(light);
  return light <= 0.0031308F ? 12.92F * light : 1.055F * std::pow(light, 1 / 2.4F) - 0.055F;
}

void tone_map(const Job& job) {
  share(job, extent(job, 0, 0) * extent(job, 0, 1), [&](int begin, int end) {
    const auto* __restrict scene = data<_Float16>(job, 0);
    auto* __restrict picture = data<uint32_t>(job, 1);
    const auto [exposure, filmic] = *data<Vec2>(job, 2);
    for (long pixel = begin; pixel < end; ++pixel) {
      Vec3 light{};
      for (int c = 0; c < 3; ++c) {
        light[c] = static_cast<float>(scene[4 * pixel + c]) * exposure;
      }
      const float luminance = 0.2126F * light[0] + 0.7152F * light[1] + 0.0722F * light[2];
      for (float& each : light) {
        each = filmic > 0 ? each * (2.51F * each + 0.03F) / (each * (2.43F * each + 0.59F) + 0.14F)
                          : each / (1 + luminance);
      }
      picture[pixel] = pack_opaque(encode(light[0]), encode(light[1]), encode(light[2]));
    }
  });
}

void first_match(const Job& job) {
  share(job, extent(job, 0, 0), [&](int begin, int end) {
    const auto* __restrict points = data<Vec2>(job, 0);
    const std::span boxes(data<const Vec4>(job, 1), extent(job, 1, 0));
    auto* __restrict matches = data<int>(job, 2);
    for (int i = begin; i < end; ++i) {
      const auto [x, y] = points[i];
      const auto found = std::ranges::find_if(boxes, [=](const Vec4& box) {
        return x >= box[0] && y >= box[1] && x < box[2] && y < box[3];
      });
      matches[i] = found == boxes.end() ? -1 : static_cast<int>(found - boxes.begin());
    }
  });
}

void mandelbrot(const Job& job) {
  struct Parameters {
    Vec2 corner;
    int columns;
    int rows;
    float spacing;
    uint32_t limit;
  };
  share(job, push<Parameters>(job).rows, [&](int begin, int end) {
    const auto [corner, columns, rows, spacing, limit] = push<Parameters>(job);
    auto* __restrict steps = data<uint32_t>(job, 0);
    for (int y = begin; y < end; ++y) {
      for (int x = 0; x < columns; ++x) {
        const Vec2 c{corner[0] + x * spacing, corner[1] + y * spacing};
        float real = 0;
        float imaginary = 0;
        uint32_t count = 0;
        for (; count < limit && real * real + imaginary * imaginary <= 4; ++count) {
          const float next = real * real - imaginary * imaginary + c[0];
          imaginary = 2 * real * imaginary + c[1];
          real = next;
        }
        steps[y * columns + x] = count;
      }
    }
  });
}

void reduction(const Job& job) {
  constexpr int lanes = 256;
  share(job, extent(job, 1, 0), [&](int begin, int end) {
    const auto columns = push<int>(job);
    for (long row = begin; row < end; ++row) {
      const float* __restrict values = data<float>(job, 0) + row * columns;
      std::array<float, lanes> partial{};
      for (int first = 0; first < columns; first += lanes) {
        for (int lane = 0, count = std::min(lanes, columns - first); lane < count; ++lane) {
          partial[lane] += values[first + lane] * values[first + lane];
        }
      }
      for (int stride = lanes / 2; stride > 0; stride /= 2) {
        for (int lane = 0; lane < stride; ++lane) {
          partial[lane] += partial[lane + stride];
        }
      }
      data<float>(job, 1)[row] = partial[0];
    }
  });
}

void draw_tensors(const Job& job) {
  constexpr int margin = 8;
  constexpr float background = 0.12F;
  share(job, extent(job, 2, 0), [&](int begin, int end) {
    const auto [rows, columns] = push<std::array<int, 2>>(job);
    const auto* __restrict left = data<Vec3>(job, 0);
    const auto* __restrict right = data<Vec3>(job, 1);
    auto* __restrict picture = data<uint32_t>(job, 2);
    const int height = extent(job, 2, 0);
    const int width = extent(job, 2, 1);
    const int panel = width / 2;
    const int zoom =
        std::max(1, std::min((panel - 2 * margin) / columns, (height - 2 * margin) / rows));
    for (int y = begin; y < end; ++y) {
      const int at_y = y - (height - zoom * rows) / 2;
      for (int x = 0; x < width; ++x) {
        const int at_x = x - (x >= panel ? panel : 0) - (panel - zoom * columns) / 2;
        Vec3 color{background, background, background};
        if (at_x >= 0 && at_y >= 0 && at_x < zoom * columns && at_y < zoom * rows) {
          color = (x >= panel ? right : left)[at_y / zoom * columns + at_x / zoom];
        }
        picture[y * width + x] = pack_opaque(color[0], color[1], color[2]);
      }
    }
  });
}

} // namespace

const std::map<std::string, void (*)(const Job&)>& shaders() {
  static const std::map<std::string, void (*)(const Job&)> all{
      {"letterbox", letterbox},
      {"yuv_to_rgb", yuv_to_rgb},
      {"grid_sample", grid_sample},
      {"box_decode", box_decode},
      {"piecewise_activation", piecewise_activation},
      {"tone_map", tone_map},
      {"first_match", first_match},
      {"mandelbrot", mandelbrot},
      {"reduction", reduction},
      {"draw_tensors", draw_tensors}};
  return all;
}

} // namespace loops
