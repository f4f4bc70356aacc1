// Looks values up, and holds each to its type, which the validator does not do everywhere.
#include "import/shader/context.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/stop.hpp"

#include <algorithm>

namespace sennit::import::shader {

namespace {

/// Copying an entry of a map takes about as long as copying so many scalars.
constexpr size_t steps_for_entry = 4;

void require_type(const Program& program, Id id, const Value& value) {
  const Type& type = program.type_of(id);
  if (type.op == spv::Op::OpTypePointer && !type.is_address()) {
    return;
  }
  const auto fits = [](Expr scalar, const Place& place) {
    return place.type->element && scalar.type().element == place.type->value_type();
  };
  require(std::ranges::equal(value.scalars, Place{&type}.scalars(), fits), "the operands of %", id,
          " do not give its type, ", describe(type));
}

} // namespace

SharedValue Context::find(Id id) {
  if (const auto found = temporaries.find(id); found != temporaries.end()) {
    spend(found->second->scalars.size());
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
    spend(found->second->scalars.size());
    return found->second;
  } else {
    require_fits_value(program.type_of(id));
    for (const Scalar scalar : program.constants.scalars(id)) {
      value.scalars.push_back(builder.constant({signed_type(scalar.type), scalar.bits}));
    }
    spend(steps_for_entry * value.scalars.size());
    require_type(program, id, value);
  }
  return temporaries[id] = std::make_shared<const Value>(std::move(value));
}

void Context::define(Id id, Value value) {
  spend(steps_for_entry * value.scalars.size());
  require_type(program, id, value);
  (program.lasting.contains(id) ? values[id] : temporaries[id]) =
      std::make_shared<const Value>(std::move(value));
}

size_t Context::resource_of(const Value& handle, bool is_image) const {
  const auto found = program.resource_of.find(handle.variable);
  if (found == program.resource_of.end()) {
    fail_unsupported("an image or a tensor must be loaded straight from its descriptor");
  }
  const Resource& resource = program.resources[found->second];
  require(is_image ? resource.is_image() : resource.kind == Resource::Kind::tensor,
          describe(resource), " is no ", is_image ? "image" : "tensor");
  return found->second;
}

void Context::spend(size_t steps) {
  throw_if_stopped();
  lessons.steps += static_cast<int64_t>(steps);
  limits::shader_steps.check(lessons.steps);
}

Exprs Context::zeros(const Type& type) {
  Exprs scalars;
  for (const Place& place : Place{&type}.scalars()) {
    scalars.push_back(builder.as({place.type->value_type()}, 0));
  }
  spend(steps_for_entry * scalars.size());
  return scalars;
}

State Context::save() {
  spend(steps_for_entry * (values.size() + ranges.facts().size() + buffers.stripes.size()));
  return {values, ranges.facts(), buffers.stripes};
}

void Context::restore(State state) {
  values = std::move(state.values);
  ranges.set_facts(std::move(state.facts));
  buffers.stripes = std::move(state.stripes);
}

} // namespace sennit::import::shader
