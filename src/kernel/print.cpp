// Prints the text form.
#include "base/text.hpp"
#include "kernel/operations.hpp"
#include "kernel/text.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <iomanip>

namespace sennit::kernel {
namespace {

template <typename... Arguments>
std::string digits(Arguments... arguments) {
  std::array<char, 32> buffer{};
  return {buffer.data(),
          std::to_chars(buffer.data(), buffer.data() + buffer.size(), arguments...).ptr};
}

std::string literal(Scalar scalar) {
  if (scalar.type == ElementType::boolean) {
    return scalar.bits != 0 ? "true" : "false";
  }
  if (is_integer(scalar.type)) {
    return is_signed(scalar.type) ? digits(scalar.to_integer()) : digits(scalar.bits);
  }
  // Digits would lose the payload of a NaN, and a denormal where those are flushed.
  const double value = scalar.to_double();
  if (std::isnan(value) || Scalar::from_double(scalar.type, value) != scalar) {
    return "0x" + digits(scalar.bits, 16);
  }
  return scalar.type == ElementType::f64 ? digits(value) : digits(static_cast<float>(value));
}

class Printer {
public:
  Printer(std::ostream& out, const Function& function) : out_(out), function_(function) {}

  void print_region(const Region& region, const std::string& indent) {
    if (!region.parameters.empty()) {
      out_ << " (" << declarations(region.parameters) << ')';
    }
    out_ << " {\n";
    for (size_t block = 0; block < region.blocks.size(); ++block) {
      if (region.blocks.size() > 1) {
        out_ << indent << 'b' << block << ":\n";
      }
      for (const Instruction& instruction : region.blocks[block].instructions) {
        print_instruction(instruction, indent + "  ");
      }
    }
    out_ << indent << '}';
  }

private:
  std::string declarations(const std::vector<Value>& values) const {
    std::vector<std::string> items;
    items.reserve(values.size());
    for (const Value value : values) {
      items.push_back(text('%', value.id, ": ", function_.type_of(value)));
    }
    return join(items);
  }

  std::vector<std::string> arguments(const Instruction& instruction) const {
    std::vector<std::string> items;
    items.reserve(instruction.operands.size());
    for (const Value operand : instruction.operands) {
      items.push_back("%" + digits(operand.id));
    }
    for (size_t i = 0; i < instruction.blocks.size(); ++i) {
      const std::string label = "b" + digits(instruction.blocks[i]);
      if (instruction.op == Op::phi) {
        items.at(i) += " from " + label;
      } else if (instruction.op == Op::switch_ && i > 0) {
        items.push_back(digits(instruction.immediates.at(i - 1)) + " to " + label);
      } else {
        items.push_back(label);
      }
    }
    if (instruction.op == Op::switch_) {
      return items;
    }
    for (const int64_t immediate : instruction.immediates) {
      if (const std::string_view name = immediate_name(instruction.op, immediate); !name.empty()) {
        items.emplace_back(name);
        continue;
      }
      const ElementType element = instruction.op == Op::constant
                                      ? function_.type_of(instruction.results.at(0)).element
                                      : ElementType::i64;
      items.push_back(literal({element, static_cast<uint64_t>(immediate)}));
    }
    return items;
  }

  void print_instruction(const Instruction& instruction, const std::string& indent) {
    out_ << indent;
    if (!instruction.results.empty()) {
      out_ << declarations(instruction.results) << " = ";
    }
    out_ << describe(instruction.op).name;
    if (const std::vector<std::string> items = arguments(instruction); !items.empty()) {
      out_ << ' ' << join(items);
    }
    for (const Region& region : instruction.regions) {
      if (&region != &instruction.regions.front()) {
        out_ << " else";
      }
      print_region(region, indent);
    }
    out_ << '\n';
  }

  std::ostream& out_;
  const Function& function_;
};

} // namespace

std::ostream& operator<<(std::ostream& out, Type type) {
  out << name_of(type.element);
  if (type.lanes != 1) {
    out << 'x' << type.lanes;
  }
  switch (type.space) {
  case AddressSpace::global:
    return out << "[]";
  case AddressSpace::workgroup:
    return out << "[workgroup]";
  case AddressSpace::subgroup:
    return out << "[subgroup]";
  case AddressSpace::invocation:
    return out << "[invocation]";
  case AddressSpace::none:
    break;
  }
  return out;
}

std::string print(const Function& function) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << "function " << std::quoted(function.name);
  Printer(out, function).print_region(function.body, "");
  out << '\n';
  return std::move(out).str();
}

} // namespace sennit::kernel
