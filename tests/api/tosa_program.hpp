// Writes TOSA programs in memory, and lowers them.
#pragma once

#include "evaluate/fold.hpp"
#include "import/tosa/lower.hpp"
#include "support/run.hpp"

namespace sennit::test {

class TosaProgram {
public:
  using Id = import::tosa::ValueId;

  explicit TosaProgram(import::tosa::Container container = import::tosa::Container::flatbuffer) {
    program_.container = container;
  }

  Id input(const TensorType& type) {
    types_.push_back(type);
    return program_.inputs.emplace_back(add(type.element));
  }

  Id constant(const Tensor& tensor) {
    const Id id = add(tensor.element());
    program_.values[id].literal = graph::Constant::of(tensor);
    return id;
  }

  Id list(const std::vector<double>& numbers, ElementType element = i32) {
    return constant(tensor_of(element, {std::ssize(numbers)}, numbers));
  }

  Id number(double value, ElementType element = i32) { return list({value}, element); }

  /// The result has no declared shape.
  Id operation(const std::string& op, ElementType result, const std::vector<Id>& operands) {
    const Id id = add(result);
    program_.operations.push_back({op, "step", operands, {id}});
    return id;
  }

  /// From signed to signed, with 32-bit multipliers and no zero point on the input.
  Id rescale(Id input, const std::vector<double>& multipliers, const std::vector<double>& shifts,
             int rounding_mode, ElementType result, double output_zero_point = 0) {
    return operation("RESCALE", result,
                     {number(1), number(rounding_mode), number(shifts.size() > 1 ? 1 : 0),
                      number(0), number(0), input, list(multipliers), list(shifts, i8),
                      number(0, program_.values[input].declared.element),
                      number(output_zero_point, result)});
  }

  const import::tosa::Program& program() const { return program_; }

  Graph lower(Id output) const {
    import::tosa::Program finished = program_;
    finished.outputs = {{.value = output}};
    graph::Builder builder{graph::uncached_folder()};
    graph::NodeIds inputs;
    for (const TensorType& type : types_) {
      inputs.push_back(builder.input(type));
    }
    return builder.finish(import::tosa::lower(finished, builder, inputs, {}));
  }

  Outcome run(Id output, const Tensors& inputs) const {
    return test::run(shared_compiler(), lower(output), inputs);
  }

private:
  Id add(ElementType element) {
    using import::tosa::Narrow;
    program_.values.push_back(
        {.declared = {.element = element}, .narrow = element == i64 ? Narrow::i48 : Narrow::none});
    return static_cast<Id>(program_.values.size() - 1);
  }

  import::tosa::Program program_;
  std::vector<TensorType> types_;
};

} // namespace sennit::test
