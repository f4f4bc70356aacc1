#include "graph/primitives/map.hpp"

#include <algorithm>

namespace sennit::graph {

SizedType mapped_type(const kernel::SharedFunction& function,
                      const std::vector<SizedType>& operands, const Sizes& shape) {
  require(function != nullptr, "expected an element function");
  const std::vector<kernel::Value>& parameters = function->body.parameters;
  require(parameters.size() == operands.size(), "the function ", function->name, " takes ",
          parameters.size(), " elements, got ", operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    require(operands[i].shape == shape, "expected operands of shape ", shape, " for the function ",
            function->name, ", got ", operands[i]);
    require(function->type_of(parameters[i]) == kernel::Type{operands[i].element}, "parameter ", i,
            " of the function ", function->name, " does not take an element of ", operands[i]);
  }
  require(function->results().size() == 1, "expected the function ", function->name,
          " to yield 1 value, got ", function->results().size());
  const kernel::Type result = function->type_of(function->results()[0]);
  require(result == kernel::Type{result.element}, "expected the function ", function->name,
          " to yield a scalar");
  return {result.element, shape};
}

SizedType Map::infer(const Operands& in) const {
  return mapped_type(function, in.all(), in.declared().shape);
}

} // namespace sennit::graph
