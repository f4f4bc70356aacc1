#include "saved/pattern.hpp"

#include "base/element.hpp"
#include "base/tape.hpp"
#include "io/bytes.hpp"

#include <algorithm>

namespace sennit::saved {

bool Pattern::matches(std::span<const Tensor> arguments, std::vector<int64_t>& values) const {
  // No symbol is zero, so that marks those without a value yet.
  values.assign(symbols, 0);
  const auto unify = [&](Multiple multiple, int64_t number) {
    if (multiple.symbol == 0) {
      return number == multiple.factor;
    }
    if (number < -Tape::greatest_symbol || number > Tape::greatest_symbol) {
      return false;
    }
    int64_t& value = values.at(multiple.symbol - 1);
    value = value == 0 ? number * multiple.factor : value;
    return value == number * multiple.factor && value >= Tape::least_symbol;
  };
  const auto fits = [&](const Parameter& parameter, const Tensor& tensor) {
    if (parameter.element != tensor.element() ||
        !std::ranges::equal(parameter.shape, tensor.shape(), unify)) {
      return false;
    }
    for (int64_t i = 0; parameter.integers && i < tensor.size(); ++i) {
      const int64_t number = Scalar::load(tensor.element(), tensor.data(), i).to_integer();
      if (!unify(parameter.integers->at(i), number)) {
        return false;
      }
    }
    return !parameter.bytes || *parameter.bytes == io::as_text({tensor.data(), tensor.bytes()});
  };
  return std::ranges::equal(parameters, arguments, fits);
}

} // namespace sennit::saved
