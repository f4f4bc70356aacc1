// Reads one entry point of a SPIR-V module into a TOSA program.
#include "import/tosa/spirv_graph.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "import/tosa/operator_numbers.hpp"
#include "import/tosa/source.hpp"
#include "import/tosa/spirv_values.hpp"

#include <algorithm>
#include <set>

namespace sennit::import::tosa {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spv::Op;

/// By their numbers. None for an instruction set that is not supported.
std::span<const std::string_view> operators_of(std::string_view set) {
  if (set == "TOSA.001000.1") {
    return numbered_operators;
  }
  return set == "Arm.MotionEngine.100" ? motion_operators_by_number
                                       : std::span<const std::string_view>();
}

struct EntryPoint {
  std::string name;
  Id graph = 0;
  /// The variables of the inputs, and then those of the outputs.
  std::span<const Id> interface;
};

std::vector<EntryPoint> find_entry_points(const Module& module) {
  std::vector<EntryPoint> entry_points;
  for (const Instruction& instruction : module.instructions()) {
    if (instruction.op == Op::OpGraphEntryPointARM) {
      const std::string name = instruction.string(1);
      entry_points.push_back(
          {name, instruction.operand(0), instruction.operands.subspan(1 + spirv::words_of(name))});
    }
  }
  if (entry_points.empty()) {
    fail_unsupported("the SPIR-V module has no data graph");
  }
  return entry_points;
}

/// The values that one result stands for: a tensor, or the members of a struct or an array.
using Members = std::vector<ValueId>;

class GraphReader {
public:
  GraphReader(const Module& module, const spirv::Specialization& specialization)
      : module_(module), values_(module, specialization) {}

  Program read(const EntryPoint& entry_point) && {
    const Instruction& graph = module_.definition(entry_point.graph);
    read_interface(module_.definition(graph.type), entry_point.interface);
    const Instruction* const end = std::to_address(module_.instructions().end());
    for (const Instruction& instruction : std::span(&graph + 1, end)) {
      if (instruction.op == Op::OpGraphEndARM) {
        break;
      }
      read_instruction(instruction);
    }
    for (const Output& output : program_.outputs) {
      require(output.value != unset, "the graph never sets the output '", output.declared.name,
              "'");
    }
    return std::move(program_);
  }

private:
  static constexpr ValueId unset = ~ValueId{0};

  void read_interface(const Instruction& graph_type, std::span<const Id> variables) {
    const size_t input_count = graph_type.operand(0);
    require(graph_type.operands.size() == 1 + variables.size(), "the entry point has ",
            variables.size(), " variables, expected one for each input and output");
    for (size_t i = 0; i < variables.size(); ++i) {
      const bool is_input = i < input_count;
      const std::string fallback = is_input ? text("input_", i) : text("output_", i - input_count);
      Members& members = (is_input ? inputs_ : outputs_).emplace_back();
      for (Value& value : declare_variable(variables[i], graph_type.operand(1 + i), fallback)) {
        if (is_input) {
          members.push_back(program_.inputs.emplace_back(add(std::move(value))));
        } else {
          limits::nodes.check(std::ssize(program_.outputs) + 1);
          members.push_back(program_.outputs.size());
          program_.outputs.push_back({std::move(value.declared), unset});
        }
      }
    }
  }

  /// Each tensor of an array becomes an input or output of its own.
  std::vector<Value> declare_variable(Id variable, Id type, const std::string& fallback) const {
    const std::string name = module_.name(variable, fallback);
    const auto binding = module_.decoration(variable, spv::Decoration::Binding);
    const auto set = module_.decoration(variable, spv::Decoration::DescriptorSet);
    std::vector<Value> tensors;
    for (const Id member : values_.members(type)) {
      Value value = values_.declare(member);
      value.declared.name = member == type ? name : text(name, '[', tensors.size(), ']');
      if (binding) {
        value.declared.binding = DescriptorBinding{set.value_or(0), *binding};
      }
      tensors.push_back(std::move(value));
    }
    return tensors;
  }

  void read_instruction(const Instruction& instruction) {
    switch (instruction.op) {
    case Op::OpGraphInputARM:
      results_[instruction.result] = pick_variable(inputs_, instruction.operands);
      break;
    case Op::OpGraphSetOutputARM:
      set_outputs(members_of(instruction.operand(0)),
                  pick_variable(outputs_, instruction.operands.subspan(1)));
      break;
    case Op::OpExtInst:
      read_operation(instruction);
      break;
    case Op::OpCompositeExtract:
      read_extract(instruction);
      break;
    default:
      // The validator lets nothing else into a graph but debug information.
      break;
    }
  }

  /// `indices` are constants: one for the variable, and another for a tensor of its array.
  Members pick_variable(const std::vector<Members>& variables, std::span<const Id> indices) const {
    const auto pick = [&](const auto& items, Id constant) {
      const auto index = static_cast<uint64_t>(values_.integer(constant));
      require(index < items.size(), "the graph uses input or output ", index, ", but has only ",
              items.size());
      return items[index];
    };
    const Members members = pick(variables, indices.front());
    return indices.size() > 1 ? Members{pick(members, indices[1])} : members;
  }

  void set_outputs(const Members& values, const Members& outputs) {
    require(values.size() == outputs.size(), "an output of ", outputs.size(), " tensors is set to ",
            values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      program_.outputs[outputs[i]].value = values[i];
    }
  }

  void read_operation(const Instruction& instruction) {
    const std::string set = module_.definition(instruction.operand(0)).string(0);
    if (set.starts_with("NonSemantic.")) {
      return;
    }
    const uint32_t number = instruction.operand(1);
    const std::span<const std::string_view> names = operators_of(set);
    const bool is_known = number < names.size();
    Operation operation{is_known ? text(names[number]) : text(set, " ", number)};
    operation.name =
        module_.name(instruction.result, text(operation.op, "_", program_.operations.size()));
    if (is_known) {
      for (const Id operand : instruction.operands.subspan(2)) {
        const Members& members = members_of(operand);
        require(members.size() == 1, "node '", operation.name, "' (", operation.op, ") reads %",
                operand, ", which is several tensors");
        operation.operands.push_back(members.front());
      }
    }
    for (const Id type : values_.members(instruction.type)) {
      operation.results.push_back(add(values_.declare(type)));
    }
    results_[instruction.result] = operation.results;
    program_.operations.push_back(std::move(operation));
  }

  void read_extract(const Instruction& instruction) {
    const Id whole = instruction.operand(0);
    if (module_.definition(instruction.type).op != Op::OpTypeTensorARM ||
        module_.definition(module_.definition(whole).type).op == Op::OpTypeTensorARM) {
      fail_unsupported("OpCompositeExtract is not supported on the elements of a tensor");
    }
    const Members& members = members_of(whole);
    require(instruction.operand(1) < members.size(), "%", whole, " has no member ",
            instruction.operand(1));
    results_[instruction.result] = {members[instruction.operand(1)]};
  }

  /// Constants are read when first used, so that each entry point asks only for its own.
  const Members& members_of(Id id) {
    if (const auto known = results_.find(id); known != results_.end()) {
      return known->second;
    }
    const Instruction& definition = module_.definition(id);
    require(definition.type != 0, "the graph uses %", id, ", which is not a value");
    Value value = values_.declare(definition.type);
    if (definition.op == Op::OpGraphConstantARM) {
      value.constant_id = definition.operand(0);
      require(constant_ids_.insert(*value.constant_id).second, "two graph constants have the id ",
              *value.constant_id);
      value.declared.name = module_.name(id, text("constant_", *value.constant_id));
    } else {
      value.literal = values_.constant(id);
      value.declared.name = module_.name(id, text("literal_", id));
    }
    return results_[id] = {add(std::move(value))};
  }

  ValueId add(Value value) {
    limits::nodes.check(std::ssize(program_.values) + 1);
    program_.values.push_back(std::move(value));
    return static_cast<ValueId>(program_.values.size() - 1);
  }

  const Module& module_;
  SpirvValues values_;
  Program program_;
  std::vector<Members> inputs_;
  /// Positions among the program's outputs.
  std::vector<Members> outputs_;
  std::unordered_map<Id, Members> results_;
  std::set<uint32_t> constant_ids_;
};

class SpirvGraphSource final : public ProgramSource {
public:
  SpirvGraphSource(Program program, std::vector<std::string> entry_points, bool is_chosen,
                   std::vector<ParameterInfo> specialization_constants)
      : ProgramSource(std::move(program), "spirv-graph"), is_chosen_(is_chosen) {
    mutable_info().entry_points = std::move(entry_points);
    mutable_info().specialization_constants = std::move(specialization_constants);
  }

  void require_entry_point() const override {
    if (!is_chosen_) {
      fail_invalid("choose one of the entry points ", join(info().entry_points));
    }
  }

private:
  bool is_chosen_;
};

} // namespace

std::unique_ptr<Source> load_spirv_graph(const Module& module, const std::string& entry_point,
                                         const spirv::Specialization& specialization) {
  const std::vector<EntryPoint> entry_points = find_entry_points(module);
  std::vector<std::string> names;
  for (const EntryPoint& candidate : entry_points) {
    names.push_back(candidate.name);
  }
  const auto chosen = entry_point.empty()
                          ? entry_points.begin()
                          : std::ranges::find(entry_points, entry_point, &EntryPoint::name);
  require(chosen != entry_points.end(), "there is no entry point '", entry_point,
          "'; the module has ", join(names));
  const bool is_chosen = !entry_point.empty() || entry_points.size() == 1;
  return std::make_unique<SpirvGraphSource>(GraphReader(module, specialization).read(*chosen),
                                            std::move(names), is_chosen,
                                            spirv::list_specialization_constants(module));
}

} // namespace sennit::import::tosa
