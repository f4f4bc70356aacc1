#include "backend/cpu/generate/linear.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::cpu {
namespace {

using kernel::Expr;
using kernel::Exprs;
using Row = std::vector<double>;

/// A value whose factor is still to be applied, which the next addition can do for free.
struct Scaled {
  Expr value;
  double factor = 1;

  Expr applied() const { return factor == 1 ? value : value * factor; }
};

Expr add_scaled(Expr sum, Expr value, double factor) {
  if (std::abs(factor) == 1) {
    return factor > 0 ? sum + value : sum - value;
  }
  return multiply_add(value, factor, sum);
}

/// Only a factor that divides the others exactly is taken out, so that they stay exact.
Scaled combination(const Row& row, const Exprs& values) {
  const auto divides_all = [&](double factor) {
    return factor != 0 && std::ranges::all_of(row, [&](double other) {
             return static_cast<float>(other / factor) * factor == other;
           });
  };
  auto lead = std::ranges::find(row, 1.0);
  lead = lead != row.end() ? lead : std::ranges::find_if(row, divides_all);
  const bool is_factored = lead != row.end();
  lead = is_factored ? lead : std::ranges::find_if(row, [](double factor) { return factor != 0; });
  const auto first = static_cast<size_t>(lead - row.begin());
  Scaled result = is_factored ? Scaled{values[first], *lead} : Scaled{values[first] * *lead, 1};
  for (size_t i = 0; i < row.size(); ++i) {
    if (i != first && row[i] != 0) {
      result.value = add_scaled(result.value, values[i], row[i] / result.factor);
    }
  }
  return result;
}

/// Whether the two have the same magnitudes, with some signs alike and some opposite.
bool are_mirrored(const Row& a, const Row& b) {
  bool some_alike = false;
  bool some_opposite = false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (std::abs(a[i]) != std::abs(b[i])) {
      return false;
    }
    some_alike = some_alike || a[i] * b[i] > 0;
    some_opposite = some_opposite || a[i] * b[i] < 0;
  }
  return some_alike && some_opposite;
}

Row column_of(const Matrix& matrix, size_t column) {
  Row result;
  for (const Row& row : matrix) {
    result.push_back(row[column]);
  }
  return result;
}

void share_columns(Matrix& matrix, Exprs& values) {
  for (size_t j = 0; j + 1 < values.size(); ++j) {
    if (!are_mirrored(column_of(matrix, j), column_of(matrix, j + 1))) {
      continue;
    }
    const Expr sum = values[j] + values[j + 1];
    values[j + 1] = values[j] - values[j + 1];
    values[j] = sum;
    for (Row& row : matrix) {
      const double even = (row[j] + row[j + 1]) / 2;
      row[j + 1] = row[j] - even;
      row[j] = even;
    }
    ++j;
  }
}

} // namespace

Exprs multiply_constant(Matrix matrix, Exprs values) {
  share_columns(matrix, values);
  Exprs results;
  while (results.size() < matrix.size()) {
    const Row& row = matrix[results.size()];
    if (results.size() + 1 == matrix.size() || !are_mirrored(row, matrix[results.size() + 1])) {
      results.push_back(combination(row, values).applied());
      continue;
    }
    Row alike(row.size());
    Row opposite(row.size());
    for (size_t i = 0; i < row.size(); ++i) {
      (row[i] == matrix[results.size() + 1][i] ? alike : opposite)[i] = row[i];
    }
    const Expr shared = combination(alike, values).applied();
    const Scaled differing = combination(opposite, values);
    results.push_back(add_scaled(shared, differing.value, differing.factor));
    results.push_back(add_scaled(shared, differing.value, -differing.factor));
  }
  return results;
}

} // namespace sennit::cpu
