// Convolution and matrix product through one loop, which sums each result in order, in f64.
#include "evaluate/sums.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/stop.hpp"

namespace sennit::graph {
namespace {

/// Columns are summed this many at a time: independent sums in registers run many times faster
/// than a single one, and reading the left matrix once serves them all.
constexpr int64_t panel_columns = 16;
using PanelRow = std::array<double, panel_columns>;

/// Writes a column of the right matrix, top to bottom.
using ColumnReader = std::function<void(int64_t column, double* elements)>;

PanelRow multiply_row(const double* row, const CountedVector<PanelRow>& panel) {
  PanelRow sums{};
  for (size_t k = 0; k < panel.size(); ++k) {
#pragma GCC unroll panel_columns
    for (int64_t lane = 0; lane < panel_columns; ++lane) {
      sums[lane] += row[k] * panel[k][lane];
    }
  }
  return sums;
}

/// The elements less the zero point, which f64 holds exactly, as it does the sums of integers.
CountedVector<double> centered(const Tensor& input, int64_t zero_point) {
  CountedVector<double> values = to_doubles(input);
  for (double& value : values) {
    value -= static_cast<double>(zero_point);
  }
  return values;
}

/// Rounds to f32, or for an integer input wraps around to i32.
Tensor to_result(const CountedVector<double>& sums, const Tensor& input, const Shape& shape) {
  if (is_float(input.element())) {
    Tensor result(ElementType::f32, shape);
    std::ranges::transform(sums, result.values<float>().begin(),
                           [](double sum) { return static_cast<float>(sum); });
    return result;
  }
  Tensor result(ElementType::i32, shape);
  std::ranges::transform(sums, result.values<int32_t>().begin(),
                         [](double sum) { return static_cast<int32_t>(std::llround(sum)); });
  return result;
}

/// product [rows, columns] = left [rows, depth] x right [depth, columns]
void multiply(const double* left, const ColumnReader& read_right, double* product, int64_t rows,
              int64_t depth, int64_t columns) {
  CountedVector<PanelRow> panel(depth);
  CountedVector<double> column(depth);
  for (int64_t first = 0; first < columns; first += panel_columns) {
    const int64_t lanes = std::min(panel_columns, columns - first);
    for (int64_t lane = 0; lane < lanes; ++lane) {
      read_right(first + lane, column.data());
      for (int64_t k = 0; k < depth; ++k) {
        panel[k][lane] = column[k];
      }
    }
    for (int64_t row = 0; row < rows; ++row) {
      throw_if_stopped();
      const PanelRow sums = multiply_row(left + row * depth, panel);
      for (int64_t lane = 0; lane < lanes; ++lane) {
        product[row * columns + first + lane] = sums[lane];
      }
    }
  }
}

/// Writes what the window of one output pixel sees of `maps` [channels, height, width].
void read_patch(const Window& window, const double* maps, const Shape& shape, int64_t output_row,
                int64_t output_column, double* patch) {
  const int64_t height = shape[1];
  const int64_t width = shape[2];
  for (int64_t channel = 0; channel < shape[0]; ++channel) {
    for (int64_t row_tap = 0; row_tap < window[0].taps; ++row_tap) {
      const int64_t y = input_position(window[0], output_row, row_tap);
      for (int64_t column_tap = 0; column_tap < window[1].taps; ++column_tap) {
        const int64_t x = input_position(window[1], output_column, column_tap);
        const bool inside = y >= 0 && y < height && x >= 0 && x < width;
        *patch++ = inside ? maps[(channel * height + y) * width + x] : 0;
      }
    }
  }
}

} // namespace

float float_at(const Tensor& tensor, int64_t index) {
  float value = 0;
  std::memcpy(&value, tensor.data() + index * int64_t{sizeof value}, sizeof value);
  return value;
}

CountedVector<double> to_doubles(const Tensor& tensor) {
  CountedVector<double> values(tensor.size());
  const ElementType element = tensor.element();
  if (element == ElementType::i8) {
    // Quantized weights are summed while planning.
    std::ranges::copy(tensor.values<int8_t>(), values.begin());
    return values;
  }
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = element == ElementType::f32 ? float_at(tensor, i)
                                            : Scalar::load(element, tensor.data(), i).to_double();
  }
  return values;
}

/// For each image and group, the weights are the left matrix and the patches the right one.
Tensor convolve(const Convolution& convolution, const Tensor& input, const Tensor& weights,
                const Shape& shape) {
  CountedVector<double> sums(element_count(shape));
  const CountedVector<double> inputs = centered(input, convolution.input_zero_point);
  const CountedVector<double> filters = to_doubles(weights);
  const Shape group_shape{weights.shape()[1], input.shape()[2], input.shape()[3]};
  const int64_t groups = convolution.groups;
  const int64_t outputs = shape[1] / groups;
  const int64_t depth = weights.size() / shape[1];
  const int64_t pixels = shape[2] * shape[3];
  for (int64_t block = 0; block < shape[0] * groups; ++block) {
    const double* maps = inputs.data() + block * element_count(group_shape);
    const auto read_pixel = [&](int64_t pixel, double* patch) {
      read_patch(convolution.window, maps, group_shape, pixel / shape[3], pixel % shape[3], patch);
    };
    multiply(filters.data() + block % groups * outputs * depth, read_pixel,
             sums.data() + block * outputs * pixels, outputs, depth, pixels);
  }
  return to_result(sums, input, shape);
}

Tensor multiply_matrices(const MatrixProduct& product, const Tensor& a, const Tensor& b) {
  Shape shape = a.shape();
  shape.back() = b.shape().back();
  CountedVector<double> sums(element_count(shape));
  const CountedVector<double> left = centered(a, product.input_zero_point);
  const CountedVector<double> right = to_doubles(b);
  const int64_t rows = shape[shape.size() - 2];
  const int64_t depth = a.shape().back();
  const int64_t columns = shape.back();
  const int64_t matrices = std::ssize(sums) / (rows * columns);
  for (int64_t matrix = 0; matrix < matrices; ++matrix) {
    if (rows == 1) {
      // A panel would serve only once.
      for (int64_t k = matrix * depth; k < (matrix + 1) * depth; ++k) {
        for (int64_t column = 0; column < columns; ++column) {
          sums[matrix * columns + column] += left[k] * right[k * columns + column];
        }
      }
      continue;
    }
    const auto read_column = [&](int64_t column, double* elements) {
      for (int64_t k = 0; k < depth; ++k) {
        elements[k] = right[(matrix * depth + k) * columns + column];
      }
    };
    multiply(left.data() + matrix * rows * depth, read_column,
             sums.data() + matrix * rows * columns, rows, depth, columns);
  }
  return to_result(sums, a, shape);
}

} // namespace sennit::graph
