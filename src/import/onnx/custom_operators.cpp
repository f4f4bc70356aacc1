#include "import/onnx/custom_operators.hpp"

#include "import/shader/element_function.hpp"

#include <algorithm>

namespace sennit::import::onnx {
namespace {

std::string without_domain(const std::string& op) {
  return op.substr(op.rfind('.') + 1);
}

std::vector<Scalar> read_attributes(Call& call, const Node& node) {
  std::map<std::string, Scalar> by_name;
  for (const auto& [name, value, reference] : node.attributes) {
    if (std::holds_alternative<float>(value)) {
      by_name[name] = Scalar::from_double(ElementType::f32, call.real(name, 0));
    } else if (std::holds_alternative<int64_t>(value)) {
      by_name[name] = Scalar::from_integer(ElementType::i64, call.integer(name, 0));
    }
  }
  std::vector<Scalar> values;
  values.reserve(by_name.size());
  for (const auto& [name, value] : by_name) {
    values.push_back(value);
  }
  return values;
}

/// Floats change their width where the function wants that, and so does an integer that fits.
kernel::Expr as_parameter(kernel::Expr argument, const kernel::Function& function,
                          size_t position) {
  const ElementType given = argument.type().element;
  const ElementType wanted = function.type_of(function.body.parameters[position]).element;
  const std::optional<Scalar> known = argument.builder->constant_of(argument);
  const bool fits = known && known->converted(wanted).to_double() == known->to_double();
  require(given == wanted || fits ||
              (is_float(given) && is_float(wanted) && given != ElementType::f64),
          "parameter ", position, " of the function ", function.name, " takes ", wanted, ", got ",
          given);
  return kernel::convert(argument, wanted);
}

} // namespace

CustomOperators::CustomOperators(const std::map<std::string, std::string>& sources) {
  for (const auto& [op, source] : sources) {
    functions_[op] = with_context(text("the function for '", op, "'"), [&] {
      return shader::compile_element_function(source, without_domain(op));
    });
  }
}

const kernel::Function* CustomOperators::find(const std::string& op) const {
  const auto found = functions_.find(functions_.contains(op) ? op : without_domain(op));
  return found != functions_.end() ? &found->second : nullptr;
}

Lowering CustomOperators::lowering(const Node& node) const {
  return [&node, &function = *find(node.op)](Call& call) -> NodeIds {
    const NodeIds inputs = call.inputs();
    const std::vector<Scalar> attributes = read_attributes(call, node);
    require(function.body.parameters.size() == inputs.size() + attributes.size(), "the function ",
            function.name, " takes ", function.body.parameters.size(),
            " parameters, but the node has ", inputs.size(), " inputs and ", attributes.size(),
            " attributes that are numbers");
    return {call.builder().map(function.name, inputs, [&](kernel::Exprs arguments) {
      kernel::Builder& code = *arguments[0].builder;
      for (const Scalar attribute : attributes) {
        arguments.push_back(code.constant(attribute));
      }
      for (size_t i = 0; i < arguments.size(); ++i) {
        arguments[i] = as_parameter(arguments[i], function, i);
      }
      return code.inline_call(function, arguments)[0];
    })};
  };
}

} // namespace sennit::import::onnx
