#include "kernel/interpret.hpp"

#include "base/denormals.hpp"
#include "base/error.hpp"
#include "kernel/machine.hpp"
#include "kernel/text.hpp"

#include <algorithm>
#include <cstring>

namespace sennit::kernel {
namespace {

/// Enough elements to hide the dispatch, and few enough for the registers to stay in cache.
constexpr size_t batch_elements = 512;

void expect_argument_count(const Function& function, size_t count) {
  ensure(count == function.body.parameters.size(), function.name, " takes ",
         function.body.parameters.size(), " arguments, got ", count);
}

void expect_argument(const Function& function, size_t position, Type actual) {
  const Type expected = function.type_of(function.body.parameters[position]);
  ensure(actual == expected, function.name, " takes ", expected, " as argument ", position,
         ", got ", actual);
}

ElementType result_element(const Function& function, Value result) {
  const Type type = function.type_of(result);
  ensure(type.lanes == 1, "expected ", function.name, " to yield scalars, got ", type);
  return type.element;
}

void read_elements(const Tensor& tensor, size_t first, size_t count, std::byte* target) {
  const size_t size = size_of(tensor.element());
  const std::byte* source = tensor.data() + first * size;
  if (tensor.element() == ElementType::boolean) {
    // The machine relies on 0 and 1, and a file may hold any byte.
    lane_loop(Op::convert, ElementType::u8, ElementType::boolean)(target, source, {}, {}, count);
  } else {
    std::memcpy(target, source, count * size);
  }
}

} // namespace

std::vector<Scalar> interpret(const Function& function, const std::vector<Argument>& arguments) {
  Machine machine(function, 1);
  expect_argument_count(function, arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value parameter = function.body.parameters[i];
    if (const auto* scalar = std::get_if<Scalar>(&arguments[i])) {
      expect_argument(function, i, {scalar->type});
      scalar->store(machine.data(parameter), 0);
    } else {
      const auto& memory = std::get<Tensor>(arguments[i]);
      expect_argument(function, i, Type::buffer(memory.element()));
      machine.bind(parameter, memory);
    }
  }
  const FlushDenormals flush;
  machine.run(1);
  std::vector<Scalar> results;
  for (const Value result : function.results()) {
    results.push_back(Scalar::load(result_element(function, result), machine.data(result), 0));
  }
  return results;
}

Tensor interpret_elements(const Function& function, const std::vector<Tensor>& operands,
                          const Shape& shape) {
  const auto total = static_cast<size_t>(element_count(shape));
  Machine machine(function, std::min(total, batch_elements));
  expect_argument_count(function, operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    expect_argument(function, i, {operands[i].element()});
    ensure(operands[i].shape() == shape, "expected an operand of ", function.name, " to be ", shape,
           ", got ", operands[i].shape());
  }
  ensure(function.results().size() == 1, "expected ", function.name, " to yield one value, got ",
         function.results().size());
  const Value yielded = function.results()[0];
  Tensor result(result_element(function, yielded), shape);
  const size_t size = size_of(result.element());

  const FlushDenormals flush;
  for (size_t first = 0; first < total; first += machine.batch()) {
    const size_t count = std::min(machine.batch(), total - first);
    for (size_t i = 0; i < operands.size(); ++i) {
      read_elements(operands[i], first, count, machine.data(function.body.parameters[i]));
    }
    machine.run(count);
    std::memcpy(result.data() + first * size, machine.data(yielded), count * size);
  }
  return result;
}

} // namespace sennit::kernel
