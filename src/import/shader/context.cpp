#include "import/shader/context.hpp"

#include "base/error.hpp"

namespace sennit::import::shader {

SharedValue Context::find(Id id) {
  if (const auto found = temporaries.find(id); found != temporaries.end()) {
    return found->second;
  }
  Value value;
  if (program.module.definition(id).op == spv::Op::OpVariable) {
    value.variable = id;
  } else if (program.lasting.contains(id)) {
    const auto found = values.find(id);
    if (found == values.end()) {
      fail_unsupported("%", id, " stands for different variables, depending on a branch");
    }
    return found->second;
  } else {
    for (const Scalar scalar : program.constants.scalars(id)) {
      value.scalars.push_back(builder.constant({signed_type(scalar.type), scalar.bits}));
    }
  }
  return temporaries[id] = std::make_shared<const Value>(std::move(value));
}

void Context::define(Id id, Value value) {
  (program.lasting.contains(id) ? values[id] : temporaries[id]) =
      std::make_shared<const Value>(std::move(value));
}

Exprs Context::zeros(const Type& type) {
  Exprs scalars;
  for (const Place& place : Place{&type}.scalars()) {
    scalars.push_back(builder.as({place.type->value_type()}, 0));
  }
  return scalars;
}

void Context::restore(State state) {
  values = std::move(state.values);
  ranges.set_facts(std::move(state.facts));
  buffers.stripes = std::move(state.stripes);
}

} // namespace sennit::import::shader
