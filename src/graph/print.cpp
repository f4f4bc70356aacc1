// Prints the text form.
#include "base/spell.hpp"
#include "base/tape.hpp"
#include "base/text.hpp"
#include "graph/body.hpp"
#include "graph/repeats.hpp"
#include "graph/text.hpp"
#include "kernel/text.hpp"

#include <map>

namespace sennit::graph {
namespace {

constexpr int64_t most_printed_elements = 256;

std::string spell_element(Scalar scalar) {
  if (!is_float(scalar.type)) {
    return is_signed(scalar.type) ? spell(scalar.to_integer()) : spell(scalar.bits);
  }
  const double value = scalar.to_double();
  return scalar.type == ElementType::f64 ? spell(value) : spell(static_cast<float>(value));
}

std::string print_operands(const NodeIds& ids) {
  return ids.empty() ? "()" : text("(%", join(ids, ", %"), ')');
}

std::string print_elements(const Constant& constant) {
  const Repeats repeats = Repeats::of({constant.view}, constant.view.shape());
  std::string printed = " values=...";
  if (volume(repeats.distinct) <= most_printed_elements) {
    std::vector<std::string> values;
    repeats.removed_from(constant.view).for_each_offset([&](int64_t offset) {
      values.push_back(
          spell_element(Scalar::load(constant.storage.element(), constant.storage.data(), offset)));
    });
    printed = text(" values=[", join(values), ']');
  }
  if (repeats.distinct != repeats.digits) {
    printed += " distinct=" + spell(repeats.distinct);
    printed += repeats.digits != repeats.shape ? " digits=" + spell(repeats.digits) : "";
  }
  return printed;
}

class Printer {
public:
  std::string print_module(const Graph& graph) {
    const std::string main = print(graph, "");
    return definitions_ + main;
  }

private:
  std::string print(const Graph& graph, std::string_view indentation) {
    std::string lines;
    for (NodeId id = 0; id < graph.size(); ++id) {
      lines += text(indentation, '%', id, ": ", print(graph[id]), '\n');
    }
    for (const auto& [offender, expectation] : graph.checks) {
      lines += text(indentation, "check(%", offender, ") ",
                    spell(SizeScope::values().fill(expectation)), '\n');
    }
    return text(lines, indentation, "outputs", print_operands(graph.outputs), '\n');
  }

  std::string print(const Node& node) {
    std::string line = text(node.is_open ? "?" : text(node.type), " = ", name_of(node.operation),
                            print_operands(node.operands));
    line += std::visit([&](const auto& kind) { return attributes(kind); }, node.operation);
    line += print(" prologue=", node.prologue);
    line += print(" epilogue=", node.epilogue);
    line += node.name.empty() ? "" : " name=" + spell(node.name);
    line += node.fused.empty() ? "" : " fused=" + spell(node.fused);
    return line;
  }

  std::string print(std::string_view key, const FusedMap& map) {
    return map ? text(key, label(map.function), print_operands(map.operands)) : "";
  }

  static std::string attributes(const Constant& constant) { return print_elements(constant); }

  template <Reflected Kind>
  std::string attributes(const Kind& kind) {
    std::string printed;
    for_each_field(kind, [&](std::string_view name, const auto& field) {
      if constexpr (requires { this->label(field); }) {
        printed += field ? text(' ', name, '=', label(field)) : "";
      } else {
        printed += text(' ', name, '=', spell(field));
      }
    });
    return printed;
  }

  std::string label(const kernel::SharedFunction& function) {
    return define('@', functions_, kernel::print(*function) + '\n');
  }

  std::string label(const SharedBody& body) {
    const std::string cause = body->cause.empty() ? "" : " cause=" + spell(body->cause);
    return define('^', bodies_,
                  body->graph ? text("graph", cause, '\n', print(*body->graph, "  "))
                              : text("generic", cause, " deciding=", spell(body->deciding), '\n'));
  }

  /// Adds the definition on first use. Those that print alike share a label.
  std::string define(char sigil, std::map<std::string, size_t>& numbers,
                     const std::string& definition) {
    const auto [entry, is_new] = numbers.emplace(definition, numbers.size());
    if (is_new) {
      definitions_ += text(sigil, entry->second, " = ", definition);
    }
    return text(sigil, entry->second);
  }

  std::map<std::string, size_t> functions_;
  std::map<std::string, size_t> bodies_;
  std::string definitions_;
};

} // namespace

std::string print(const Graph& graph) {
  const SizeScope scope(SizeScope::values());
  return Printer().print_module(graph);
}

} // namespace sennit::graph
