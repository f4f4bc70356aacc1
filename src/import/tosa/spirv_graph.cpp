// Reads one entry point of a SPIR-V module into a TOSA program.
#include "import/tosa/spirv_graph.hpp"

#include "base/error.hpp"
#include "import/tosa/operator_numbers.hpp"
#include "import/tosa/source.hpp"
#include "import/tosa/spirv_values.hpp"

#include <algorithm>

namespace sennit::import::tosa {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spv::Op;

constexpr std::string_view tosa_set = "TOSA.001000.1";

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
    fail_unsupported("the SPIR-V module has no data graph, and shaders are not supported");
  }
  return entry_points;
}

class GraphReader {
public:
  explicit GraphReader(const Module& module) : module_(module) {}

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
    for (size_t i = 0; i < variables.size(); ++i) {
      const bool is_input = i < input_count;
      TensorInfo declared = read_interface_type(graph_type.operand(1 + i));
      declared.name = module_.name(variables[i],
                                   is_input ? text("input_", i) : text("output_", i - input_count));
      if (const auto binding = module_.decoration(variables[i], spv::Decoration::Binding)) {
        const auto set = module_.decoration(variables[i], spv::Decoration::DescriptorSet);
        declared.binding = DescriptorBinding{set.value_or(0), *binding};
      }
      if (is_input) {
        program_.inputs.push_back(add({std::move(declared)}));
      } else {
        program_.outputs.push_back({std::move(declared), unset});
      }
    }
  }

  TensorInfo read_interface_type(Id type) const {
    if (module_.definition(type).op != Op::OpTypeTensorARM) {
      fail_unsupported("arrays of tensors are not supported as inputs or outputs");
    }
    return read_type(module_, type);
  }

  void read_instruction(const Instruction& instruction) {
    switch (instruction.op) {
    case Op::OpGraphInputARM:
      values_[instruction.result] =
          program_.inputs[read_index(instruction.operand(0), program_.inputs.size())];
      break;
    case Op::OpGraphSetOutputARM:
      program_.outputs[read_index(instruction.operand(1), program_.outputs.size())].value =
          value_of(instruction.operand(0));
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

  size_t read_index(Id constant, size_t count) const {
    const graph::Constant value = read_constant(module_, constant);
    const uint64_t index = Scalar::load(value.storage.element(), value.storage.data(), 0).bits;
    require(index < count, "the graph uses input or output ", index, ", but has only ", count);
    return index;
  }

  void read_operation(const Instruction& instruction) {
    const std::string set = module_.definition(instruction.operand(0)).string(0);
    if (set.starts_with("NonSemantic.")) {
      return;
    }
    const uint32_t number = instruction.operand(1);
    const bool is_tosa = set == tosa_set && number < numbered_operators.size();
    Operation operation{is_tosa ? text(numbered_operators[number]) : text(set, " ", number)};
    operation.name =
        module_.name(instruction.result, text(operation.op, "_", program_.operations.size()));
    if (is_tosa) {
      for (const Id operand : instruction.operands.subspan(2)) {
        operation.operands.push_back(value_of(operand));
      }
    }
    // Several results come as a structure, from which they are extracted.
    const Instruction& type = module_.definition(instruction.type);
    const bool has_several = type.op == Op::OpTypeStruct;
    for (const Id result_type : has_several ? type.operands : std::span(&instruction.type, 1)) {
      operation.results.push_back(add({read_type(module_, result_type)}));
    }
    if (has_several) {
      structures_[instruction.result] = operation.results;
    } else {
      values_[instruction.result] = operation.results.front();
    }
    program_.operations.push_back(std::move(operation));
  }

  void read_extract(const Instruction& instruction) {
    const auto structure = structures_.find(instruction.operand(0));
    if (structure == structures_.end() || instruction.operands.size() != 2) {
      fail_unsupported("OpCompositeExtract is supported only on the results of an operation");
    }
    values_[instruction.result] = structure->second.at(instruction.operand(1));
  }

  /// Constants are read when first used, so that each entry point asks only for its own.
  ValueId value_of(Id id) {
    if (const auto known = values_.find(id); known != values_.end()) {
      return known->second;
    }
    const Instruction& definition = module_.definition(id);
    require(definition.type != 0, "the graph uses %", id, ", which is not a value");
    Value value{read_type(module_, definition.type)};
    if (definition.op == Op::OpGraphConstantARM) {
      value.constant_id = definition.operand(0);
      value.declared.name = module_.name(id, text("constant_", *value.constant_id));
    } else {
      value.literal = read_constant(module_, id);
      value.declared.name = module_.name(id, text("literal_", id));
    }
    return values_[id] = add(std::move(value));
  }

  ValueId add(Value value) {
    program_.values.push_back(std::move(value));
    return static_cast<ValueId>(program_.values.size() - 1);
  }

  const Module& module_;
  Program program_;
  std::unordered_map<Id, ValueId> values_;
  std::unordered_map<Id, std::vector<ValueId>> structures_;
};

class SpirvGraphSource final : public ProgramSource {
public:
  SpirvGraphSource(Program program, std::vector<std::string> entry_points, bool is_chosen)
      : ProgramSource(std::move(program), "spirv-graph"), is_chosen_(is_chosen) {
    mutable_info().entry_points = std::move(entry_points);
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

std::unique_ptr<Source> load_spirv_graph(spirv::Words words, const std::string& entry_point) {
  const Module module(std::move(words));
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
  return std::make_unique<SpirvGraphSource>(GraphReader(module).read(*chosen), std::move(names),
                                            is_chosen);
}

} // namespace sennit::import::tosa
