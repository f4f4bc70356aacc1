// Prints the text form.
#include "base/text.hpp"
#include "graph/attributes.hpp"
#include "graph/repeats.hpp"
#include "graph/text.hpp"
#include "kernel/text.hpp"

#include <array>
#include <charconv>
#include <map>

namespace sennit::graph {
namespace {

constexpr int64_t most_printed_elements = 256;

/// The shortest digits that read back as `number`.
template <typename Number>
  requires std::is_arithmetic_v<Number>
std::string spell(Number number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

std::string spell(Scalar scalar) {
  if (!is_float(scalar.type)) {
    return is_signed(scalar.type) ? spell(scalar.to_integer()) : spell(scalar.bits);
  }
  const double value = scalar.to_double();
  return scalar.type == ElementType::f64 ? spell(value) : spell(static_cast<float>(value));
}

std::string spell(bool flag) {
  return flag ? "true" : "false";
}

std::string spell(Reducer reducer) {
  return std::string(name_of(reducer));
}

/// Names come from files, so whatever could end the string or the line, or drive a terminal, is
/// written as a backslash and two hexadecimal digits.
std::string spell(const std::string& name) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code == 0x7f || letter == '"' || letter == '\\') {
      quoted += {'\\', digits[code / 16], digits[code % 16]};
    } else {
      quoted += letter;
    }
  }
  return quoted + '"';
}

std::string spell(const WindowAxis& axis) {
  static constexpr WindowAxis defaults;
  std::vector<std::string> attributes;
  for_each_attribute<WindowAxis>([&](std::string_view name, auto member) {
    if (axis.*member != defaults.*member) {
      attributes.push_back(text(name, '=', axis.*member));
    }
  });
  return text('{', join(attributes, " "), '}');
}

std::string spell(const Shader::Output& output) {
  return text(output.type, output.initial ? text(" from ", *output.initial) : "");
}

template <std::ranges::range Items>
std::string spell(const Items& items) {
  std::vector<std::string> spelled;
  spelled.reserve(items.size());
  for (const auto& item : items) {
    spelled.push_back(spell(item));
  }
  return text('[', join(spelled), ']');
}

std::string print_operands(const NodeIds& ids) {
  return ids.empty() ? "()" : text("(%", join(ids, ", %"), ')');
}

std::string print_elements(const Constant& constant) {
  const Repeats repeats = Repeats::of({constant.view}, constant.view.shape());
  std::string printed = " values=...";
  if (element_count(repeats.distinct) <= most_printed_elements) {
    std::vector<Scalar> values;
    repeats.removed_from(constant.view).for_each_offset([&](int64_t offset) {
      values.push_back(Scalar::load(constant.storage.element(), constant.storage.data(), offset));
    });
    printed = " values=" + spell(values);
  }
  if (repeats.distinct != repeats.digits) {
    printed += " distinct=" + spell(repeats.distinct);
    printed += repeats.digits != repeats.shape ? " digits=" + spell(repeats.digits) : "";
  }
  return printed;
}

class Printer {
public:
  std::string print(const Graph& graph) {
    std::string nodes;
    for (NodeId id = 0; id < graph.size(); ++id) {
      nodes += text('%', id, ": ", print(graph[id]), '\n');
    }
    return text(definitions_, nodes, "outputs", print_operands(graph.outputs), '\n');
  }

private:
  std::string print(const Node& node) {
    std::string line = text(node.type, " = ", name_of(node.operation),
                            print_operands(node.operands), print_attributes(node.operation));
    if (const auto* constant = node.as<Constant>()) {
      line += print_elements(*constant);
    }
    if (const kernel::SharedFunction function = function_of(node.operation)) {
      line += " function=" + label(*function);
    }
    line += print(" prologue=", node.prologue);
    line += print(" epilogue=", node.epilogue);
    line += node.name.empty() ? "" : " name=" + spell(node.name);
    line += node.fused.empty() ? "" : " fused=" + spell(node.fused);
    return line;
  }

  std::string print(std::string_view key, const FusedMap& map) {
    return map ? text(key, label(*map.function), print_operands(map.operands)) : "";
  }

  /// Defines the function on first use. Functions that print alike share a definition.
  std::string label(const kernel::Function& function) {
    const auto [entry, is_new] = numbers_.emplace(kernel::print(function), numbers_.size());
    const auto& [definition, number] = *entry;
    if (is_new) {
      definitions_ += text('@', number, " = ", definition, '\n');
    }
    return text('@', number);
  }

  std::map<std::string, size_t> numbers_;
  std::string definitions_;
};

} // namespace

std::string print_attributes(const Operation& operation) {
  std::string printed;
  const auto print_kind = [&]<typename Kind>(const Kind& kind) {
    for_each_attribute<Kind>([&](std::string_view name, auto member) {
      printed += text(' ', name, '=', spell(kind.*member));
    });
  };
  std::visit(print_kind, operation);
  return printed;
}

std::string print(const Graph& graph) {
  return Printer().print(graph);
}

} // namespace sennit::graph
