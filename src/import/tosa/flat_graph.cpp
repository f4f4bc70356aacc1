// Reads the main block of a `.tosa` file into a TOSA program.
#include "import/tosa/flat_graph.hpp"

#include "base/error.hpp"
#include "import/dependency_order.hpp"
#include "import/tosa/flat_attributes.hpp"
#include "import/tosa/flat_values.hpp"
#include "import/tosa/operator_numbers.hpp"
#include "import/tosa/source.hpp"

#include <bit>
#include <unordered_map>

namespace sennit::import::tosa {
namespace {

namespace graph_field {
enum { version, regions, compatibility = 3 };
}
namespace version_field {
enum { major, minor };
}
namespace compatibility_field {
enum { features = 1 };
}
namespace region_field {
enum { name, blocks };
}
namespace block_field {
enum { operators = 1, tensors, inputs, outputs, shapes };
}
namespace operator_field {
enum { code, attribute_type, attribute, inputs, outputs };
}

// clang-format off
/// Those that follow the numbered operators. From MATMUL_T_BLOCK_SCALED on they are TOSA 1.1's.
constexpr auto further_operators = std::to_array<std::string_view>({
    "CONST", "IDENTITY", "CUSTOM", "COND_IF", "WHILE_LOOP", "VARIABLE", "VARIABLE_WRITE",
    "VARIABLE_READ", "CONST_SHAPE", "MATMUL_T_BLOCK_SCALED", "CAST_FROM_BLOCK_SCALED",
    "CAST_TO_BLOCK_SCALED", "DIM", "CONCAT_SHAPE", "ADD_SHAPE", "SUB_SHAPE", "MUL_SHAPE",
    "SLICE_SHAPE", "EXP2_SHAPE", "LOG2_CEIL_SHAPE", "LOG2_FLOOR_SHAPE", "MAX_SHAPE", "MIN_SHAPE",
    "MOD_SHAPE", "DIV_CEIL_SHAPE", "DIV_FLOOR_SHAPE", "ASSERT_EQUAL_SHAPE", "CONV2D_BLOCK_SCALED",
    "MAX_POOL2D_ADAPTIVE", "AVG_POOL2D_ADAPTIVE", "RESHAPE_BLOCK_SCALED",
    "ROW_GATHER_BLOCK_SCALED", "ROW_GATHER", "MATMUL_T", "ARGMIN",
});
// clang-format on

std::string operator_name(uint32_t code) {
  require(code != 0, "an operator has no code");
  const size_t index = code - 1;
  if (index < numbered_operators.size()) {
    return text(numbered_operators[index]);
  }
  const size_t further = index - numbered_operators.size();
  return further < further_operators.size() ? text(further_operators[further])
                                            : text("operator ", code);
}

/// TOSA 1.1 only adds operators, types and attributes, and each is refused where it occurs.
void require_readable(const FlatTable& graph) {
  const std::optional<FlatTable> table = graph.table(graph_field::version);
  require(table.has_value(), "the file is damaged: it has no version");
  const std::pair version{table->scalar<int32_t>(version_field::major, -1),
                          table->scalar<int32_t>(version_field::minor, -1)};
  // The release candidates of 1.0 were stamped 0.100.
  if (version < std::pair{0, 100} || version > std::pair{1, 1}) {
    fail_unsupported("the file is for TOSA ", version.first, '.', version.second,
                     ", but only 1.0 and 1.1 can be read");
  }
  if (const std::optional<FlatTable> needs = graph.table(graph_field::compatibility)) {
    constexpr uint64_t known_features = 0b111;
    if (const auto rest =
            needs->scalar<uint64_t>(compatibility_field::features) & ~known_features) {
      fail_unsupported("the file needs a newer reader, for its feature ", std::countr_zero(rest));
    }
  }
}

/// Any other regions are the bodies of control flow.
FlatTable find_main_block(const FlatTable& graph) {
  const std::vector<FlatTable> regions = graph.tables(graph_field::regions);
  require(!regions.empty(), "the file has no graph");
  const auto main = std::ranges::find(
      regions, "main", [](const FlatTable& region) { return region.string(region_field::name); });
  const std::vector<FlatTable> blocks =
      (main != regions.end() ? *main : regions.front()).tables(region_field::blocks);
  require(!blocks.empty(), "the file's main region has no block");
  return blocks.front();
}

class BlockReader {
public:
  explicit BlockReader(const io::SharedBytes& file) : file_(file) {}

  Program read(const FlatTable& block) && {
    program_.container = Container::flatbuffer;
    for (const FlatTable& tensor : block.tables(block_field::tensors)) {
      declare(read_flat_tensor(tensor, file_.bytes));
    }
    for (const FlatTable& shape : block.tables(block_field::shapes)) {
      declare(read_flat_shape(shape));
    }
    for (const std::string_view name : block.strings(block_field::inputs)) {
      program_.inputs.push_back(define(name, std::nullopt));
    }
    for (const FlatTable& op : block.tables(block_field::operators)) {
      read_operator(op);
    }
    for (const std::string_view name : block.strings(block_field::outputs)) {
      const ValueId id = find(name);
      require(producers_.contains(id), "nothing defines the output '", name, "'");
      program_.outputs.push_back({program_.values[id].declared, id});
    }
    sort_operations();
    return std::move(program_);
  }

private:
  ValueId add(Value value) {
    program_.values.push_back(std::move(value));
    return static_cast<ValueId>(program_.values.size() - 1);
  }

  void declare(StoredValue stored) {
    const std::string name = stored.value.declared.name;
    require(ids_.emplace(name, add(std::move(stored.value))).second, "the tensor '", name,
            "' is declared twice");
    data_.push_back(stored.data);
  }

  ValueId find(std::string_view name) const {
    const auto found = ids_.find(std::string(name));
    require(found != ids_.end(), "the tensor '", name, "' is not declared");
    return found->second;
  }

  ValueId define(std::string_view name, std::optional<size_t> producer) {
    const ValueId id = find(name);
    require(producers_.emplace(id, producer).second, "the tensor '", name, "' is defined twice");
    return id;
  }

  void read_operator(const FlatTable& table) {
    Operation operation{operator_name(table.scalar<uint32_t>(operator_field::code))};
    const std::vector<std::string_view> outputs = table.strings(operator_field::outputs);
    operation.name =
        outputs.empty() ? text(operation.op, "_", program_.operations.size()) : outputs.front();
    with_context("node '" + operation.name + "' (" + operation.op + ")", [&] {
      if (operation.op == "CONST" || operation.op == "CONST_SHAPE") {
        require(table.strings(operator_field::inputs).empty() && outputs.size() == 1,
                "expected no inputs and one output");
        read_constant(define(outputs.front(), std::nullopt));
        return;
      }
      read_operands(table, operation);
      for (const std::string_view name : outputs) {
        operation.results.push_back(define(name, program_.operations.size()));
      }
      program_.operations.push_back(std::move(operation));
    });
  }

  void read_constant(ValueId id) {
    Value& value = program_.values[id];
    const std::optional<Shape> shape = value.declared.fixed_shape();
    require(shape.has_value(), "a constant needs a shape, but it is ", to_string(value.declared));
    value.literal = decode_elements(value, *shape, {data_[id], file_.owner});
  }

  void read_operands(const FlatTable& table, Operation& operation) {
    std::vector<ValueId> inputs;
    for (const std::string_view name : table.strings(operator_field::inputs)) {
      inputs.push_back(find(name));
    }
    // The kinds of attribute table are numbered like their operators.
    const bool has_own_attributes = table.scalar<uint8_t>(operator_field::attribute_type) ==
                                    table.scalar<uint32_t>(operator_field::code);
    const std::optional<FlatTable> attributes =
        has_own_attributes ? table.table(operator_field::attribute) : std::nullopt;
    if (operation.op == "CAST" && attributes && attributes->scalar<uint8_t>(0) != 0) {
      fail_unsupported("'input_unsigned' is not part of TOSA 1.0");
    }
    const Value* const first_input = inputs.empty() ? nullptr : &program_.values[inputs.front()];
    for (Value& attribute : read_flat_attributes(operation.op, attributes, first_input)) {
      operation.operands.push_back(add(std::move(attribute)));
      producers_[operation.operands.back()] = std::nullopt;
    }
    operation.operands.insert(operation.operands.end(), inputs.begin(), inputs.end());
  }

  void sort_operations() {
    std::vector<DependentNode> nodes;
    for (const Operation& operation : program_.operations) {
      nodes.push_back({operation.name});
      for (const ValueId operand : operation.operands) {
        const auto producer = producers_.find(operand);
        require(producer != producers_.end(), "node '", operation.name, "' reads the tensor '",
                program_.values[operand].declared.name, "', which nothing defines");
        if (producer->second) {
          nodes.back().producers.push_back(*producer->second);
        }
      }
    }
    program_.operations = permuted(program_.operations, dependency_order(nodes));
  }

  const io::SharedBytes& file_;
  Program program_;
  std::unordered_map<std::string, ValueId> ids_;
  /// By declared value, the bytes that the file holds for it.
  std::vector<io::Bytes> data_;
  /// By defined value, the position of the operation that makes it. Inputs and literals have none.
  std::unordered_map<ValueId, std::optional<size_t>> producers_;
};

} // namespace

bool is_flat_graph(io::Bytes file) {
  constexpr size_t identifier_offset = 4;
  return io::as_text(file).substr(std::min(file.size(), identifier_offset)).starts_with("TOSA");
}

std::unique_ptr<Source> load_flat_graph(const io::SharedBytes& file) {
  const FlatTable graph = FlatTable::root(file.bytes);
  require_readable(graph);
  return std::make_unique<ProgramSource>(BlockReader(file).read(find_main_block(graph)), "tosa");
}

} // namespace sennit::import::tosa
