// Compiles the GLSL with an empty `main`, and translates the one function without any memory.
#include "import/shader/element_function.hpp"

#include "base/error.hpp"
#include "import/shader/control.hpp"
#include "import/shader/features.hpp"
#include "import/shader/variables.hpp"
#include "spirv/glsl.hpp"

namespace sennit::import::shader {
namespace {

Id find_function(const spirv::Module& module, const std::string& name) {
  std::vector<Id> found;
  for (const spirv::Instruction& each : module.instructions()) {
    if (each.op == spv::Op::OpFunction && module.name(each.result, "").starts_with(name + '(')) {
      found.push_back(each.result);
    }
  }
  require(!found.empty(), "the GLSL defines no function '", name, "'");
  require(found.size() == 1, "the GLSL overloads '", name, "': expected one function of that name");
  return found[0];
}

/// Declares a parameter. Unless it is `const`, GLSL passes it through a variable.
SharedValue take_argument(Context& context, Id parameter) {
  const Type& declared = context.program.type_of(parameter);
  const bool is_variable = declared.op == spv::Op::OpTypePointer;
  const Type& type = is_variable ? declared.part() : declared;
  require(type.is_scalar(), "the function '", context.program.name, "' takes ", describe(type),
          ", expected a scalar");
  const Exprs scalars{convert(context.builder.parameter({*type.element}), type.value_type())};
  if (!is_variable) {
    return std::make_shared<const Value>(scalars);
  }
  set_contents(context, parameter, scalars);
  return std::make_shared<const Value>(Exprs{}, parameter);
}

} // namespace

kernel::Function compile_element_function(std::string_view source, const std::string& name) {
  Program program(spirv::compile_glsl_functions(source), {});
  program.name = name;
  const Id function = find_function(program.module, name);
  program.reach(function);
  require_supported(program);
  const Routine& routine = program.routines.at(function);
  const Type& result = program.types[routine.result_type];
  require(result.is_scalar(), "the function '", name, "' returns ", describe(result),
          ", expected a scalar");
  // GLSL gives even a private variable its first value in `main`, which is not run.
  for (const Id variable : program.globals) {
    fail_invalid("the function '", name, "' uses the variable '", program.module.name(variable, ""),
                 "', but it may use only its parameters and constants");
  }

  Lessons lessons;
  return settle(lessons, [&] {
    Context context(program, lessons, {});
    context.has_memory = false;
    std::vector<SharedValue> arguments;
    for (const Id parameter : routine.parameters) {
      arguments.push_back(take_argument(context, parameter));
    }
    const Expr value = run_function(context, function, arguments)[0];
    return context.builder.finish({convert(value, *result.element)});
  });
}

} // namespace sennit::import::shader
