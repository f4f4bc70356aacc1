#include "backend/cpu/select/transform.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sennit::cpu {
namespace {

using Row = std::vector<double>;

constexpr int64_t most_points = 7;

/// Points come in pairs of opposite sign, whose rows of the transforms share their arithmetic.
/// They are short binary fractions near 1, so that the matrices are exact and well conditioned.
Row interpolation_points(int64_t count) {
  const std::vector<Row> magnitudes{{}, {1}, {0.625, 1.5}, {0.5, 1, 2}};
  Row points(count % 2, 0.0);
  for (const double magnitude : magnitudes[count / 2]) {
    points.insert(points.end(), {magnitude, -magnitude});
  }
  return points;
}

/// The coefficients of the product of (x - point) over all points but the one at `skipped`.
Row vanishing_polynomial(const Row& points, size_t skipped) {
  Row coefficients(points.size() + 1);
  coefficients[0] = 1;
  for (size_t i = 0; i < points.size(); ++i) {
    for (size_t power = points.size() + 1; i != skipped && power-- > 0;) {
      coefficients[power] =
          (power > 0 ? coefficients[power - 1] : 0) - points[i] * coefficients[power];
    }
  }
  return coefficients;
}

/// What evaluates a polynomial of `count` coefficients at a point. The last point is infinity.
Row powers(const Row& points, size_t point, int64_t count) {
  Row row(count);
  for (int64_t power = 0; power < count; ++power) {
    row[power] = point < points.size() ? std::pow(points[point], power) : power == count - 1;
  }
  return row;
}

/// The Toom-Cook construction for stride 1.
Transform plain_transform(int64_t outputs, int64_t taps) {
  Transform transform{{}, {}, Matrix(outputs)};
  const Row points = taps == 1 ? Row(outputs - 1) : interpolation_points(outputs + taps - 2);
  for (size_t point = 0; point <= points.size(); ++point) {
    Row unit(outputs);
    unit[point % outputs] = 1;
    transform.input.push_back(taps == 1 ? unit : vanishing_polynomial(points, point));
    transform.filter.push_back(taps == 1 ? Row{1} : powers(points, point, taps));
    for (size_t other = 0; taps > 1 && point < points.size() && other < points.size(); ++other) {
      for (double& weight : transform.filter.back()) {
        weight /= other == point ? 1 : points[point] - points[other];
      }
    }
    const Row column = taps == 1 ? unit : powers(points, point, outputs);
    for (int64_t i = 0; i < outputs; ++i) {
      transform.output[i].push_back(column[i]);
    }
  }
  return transform;
}

/// A row whose entries at `phase`, `phase + stride`, ... are those of `row`.
Row spread(const Row& row, int64_t phase, int64_t stride, int64_t length) {
  Row result(length);
  for (size_t i = 0; i < row.size(); ++i) {
    result[phase + i * stride] = row[i];
  }
  return result;
}

} // namespace

double Transform::error_growth() const {
  double worst = 0;
  for (const Row& factors : output) {
    for (size_t source = 0; source < input.size(); ++source) {
      double squares = 0;
      for (size_t product = 0; product < input.size(); ++product) {
        const Row& taps = filter[product];
        squares += std::pow(factors[product] * input[product][source], 2) *
                   std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0);
      }
      worst = std::max(worst, squares);
    }
  }
  return std::sqrt(worst);
}

bool has_transform(int64_t outputs, int64_t taps, int64_t stride) {
  return stride <= taps && outputs + divide_up(taps, stride) - 2 <= most_points;
}

Transform make_transform(int64_t outputs, int64_t taps, int64_t stride) {
  Transform whole{{}, {}, Matrix(outputs)};
  for (int64_t phase = 0; phase < stride; ++phase) {
    const Transform part = plain_transform(outputs, divide_up(taps - phase, stride));
    for (int64_t i = 0; i < part.size(); ++i) {
      whole.input.push_back(spread(part.input[i], phase, stride, (outputs - 1) * stride + taps));
      whole.filter.push_back(spread(part.filter[i], phase, stride, taps));
    }
    for (int64_t i = 0; i < outputs; ++i) {
      whole.output[i].insert(whole.output[i].end(), part.output[i].begin(), part.output[i].end());
    }
  }
  return whole;
}

} // namespace sennit::cpu
