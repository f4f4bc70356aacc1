// Format 1 of saved models, which docs/saved-format.md describes: a header, and then records.
//
// Every later release must open such files. So nothing here may change: a new member or meaning
// takes a new version, with records of its own.
#pragma once

#include "base/digest.hpp"
#include "base/replay.hpp"
#include "runtime/cpu/program.hpp"
#include "runtime/program.hpp"
#include "saved/pattern.hpp"

#include <array>
#include <bit>
#include <variant>

namespace sennit::saved {

inline constexpr std::string_view magic = "\x89SENNIT\n";
inline constexpr std::uint64_t format_version = 1;

/// Some bytes of the file: machine code, elements, or a record that is decoded on first use.
struct Section {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  SENNIT_FIELDS(offset, bytes)

  bool operator==(const Section&) const = default;
};

/// The first bytes of the file, as they are in memory.
struct Header {
  std::array<char, magic.size()> mark{};
  std::uint64_t version = format_version;
  /// XXH3's 128 bits, of all that follows it in the file.
  Digest checksum;
  std::uint64_t file_bytes = 0;
  /// Of the `Index`.
  Section index;
  std::uint64_t reserved = 0;
};
static_assert(sizeof(Header) == 64 && std::endian::native == std::endian::little);

inline constexpr size_t checksummed_from = offsetof(Header, file_bytes);

struct LaunchRecord {
  /// Of the kernel, from the start of its target's code.
  std::uint64_t entry = 0;
  std::vector<cpu::Binding> buffers;
  std::vector<Formula> arguments;
  Formula tasks;
  bool flushes_denormals = false;
  SENNIT_FIELDS(entry, buffers, arguments, tasks, flushes_denormals)
};

/// The work of a stage, divided into tasks for one number of threads.
struct DivisionRecord {
  std::vector<LaunchRecord> launches;
  std::vector<Section> constants;
  Formula scratch_bytes;
  SENNIT_FIELDS(launches, constants, scratch_bytes)
};

struct ReportRecord {
  Explanation explanation;
  std::vector<runtime::StepSizes> step_sizes;
  SENNIT_FIELDS(explanation, step_sizes)
};

struct StageRecord {
  std::vector<TypeFormula> outputs;
  Formula arena_bytes;
  /// A `DivisionRecord` for each of `Index::threads`.
  std::vector<Section> divisions;
  runtime::HiddenOperands hidden;
  std::string cause;
  Section report;
  SENNIT_FIELDS(outputs, arena_bytes, divisions, hidden, cause, report)
};

/// The number of a body, or a `ProgramRecord` on its caller's tape.
using CalleeRecord = std::variant<std::uint32_t, Section>;

struct IfRecord {
  CalleeRecord then_body;
  CalleeRecord else_body;
  SENNIT_FIELDS(then_body, else_body)
};

struct LoopRecord {
  CalleeRecord body;
  size_t states = 0;
  size_t sequences = 0;
  std::vector<runtime::LoopOutput> collected;
  bool is_conditional = false;
  SENNIT_FIELDS(body, states, sequences, collected, is_conditional)
};

struct CallRecord {
  CalleeRecord body;
  SENNIT_FIELDS(body)
};

struct InstructionRecord {
  std::variant<StageRecord, IfRecord, LoopRecord, CallRecord, runtime::HostOperator> action;
  std::vector<runtime::Slot> operands;
  std::vector<std::optional<runtime::Slot>> results;
  std::vector<runtime::Slot> last_uses;
  std::string node;
  std::string origin;
  SENNIT_FIELDS(action, operands, results, last_uses, node, origin)
};

struct ConstantRecord {
  runtime::Slot slot = 0;
  TensorType type;
  Section elements;
  SENNIT_FIELDS(slot, type, elements)
};

struct ProgramRecord {
  std::optional<StageRecord> only_stage;
  std::vector<InstructionRecord> instructions;
  size_t slots = 0;
  std::vector<runtime::Slot> inputs;
  std::vector<runtime::Slot> outputs;
  std::vector<ConstantRecord> constants;
  std::vector<runtime::SizeList> size_lists;
  SENNIT_FIELDS(only_stage, instructions, slots, inputs, outputs, constants, size_lists)
};

/// What the compiler said to arguments for which it made no program.
struct Refusal {
  ErrorKind kind = ErrorKind::invalid;
  std::string message;
  SENNIT_FIELDS(kind, message)
};

struct PlanRecord {
  Pattern pattern;
  /// A `Replay::Code`.
  Section tape;
  /// A `ProgramRecord`, or why there is none.
  std::variant<Section, Refusal> outcome;
  SENNIT_FIELDS(pattern, tape, outcome)
};

struct TargetRecord {
  std::string name;
  std::vector<std::string> features;
  Section code;
  /// The plans of each body, of which the first that fits counts. Body 0 is the model.
  std::vector<std::vector<PlanRecord>> bodies;
  SENNIT_FIELDS(name, features, code, bodies)
};

struct Index {
  ModelInfo model;
  std::vector<std::vector<TypeRange>> shapes;
  std::vector<std::string> gaps;
  /// Rising.
  std::vector<int> threads;
  std::optional<Precision> precision;
  std::optional<std::uint64_t> seed;
  std::vector<TargetRecord> targets;
  SENNIT_FIELDS(model, shapes, gaps, threads, precision, seed, targets)
};

// What the format holds of the structs that serve elsewhere too. Those may gain other members.
#define SENNIT_STORED(Type, ...)                                                                   \
  template <typename T>                                                                            \
    requires std::same_as<std::remove_const_t<T>, Type>                                            \
  auto stored_members(T& x) {                                                                      \
    return std::tie(__VA_ARGS__);                                                                  \
  }

SENNIT_STORED(TensorType, x.element, x.shape)
SENNIT_STORED(SizeRange, x.least, x.most)
SENNIT_STORED(TypeRange, x.element, x.shape)
SENNIT_STORED(Dimension, x.size, x.symbol)
SENNIT_STORED(DescriptorBinding, x.set, x.binding)
SENNIT_STORED(TensorInfo, x.name, x.element, x.shape, x.binding)
SENNIT_STORED(BindingInfo, x.name, x.binding, x.kind, x.type, x.is_writable)
SENNIT_STORED(ModelInfo, x.format, x.inputs, x.outputs, x.metadata, x.operators, x.bindings)

SENNIT_STORED(Formula, x.value, x.term)
SENNIT_STORED(TypeFormula, x.element, x.shape)
SENNIT_STORED(Replay::Atom, x.op, x.left, x.right, x.first_term)
SENNIT_STORED(Replay::Guard, x.term, x.least, x.most, x.excluded)
SENNIT_STORED(Replay::Code, x.atoms, x.terms, x.term_count, x.guards)

SENNIT_STORED(cpu::Binding, x.base, x.index, x.byte_offset)
SENNIT_STORED(runtime::HiddenOperands::Key, x.stream.number, x.stream.seed)
SENNIT_STORED(runtime::HiddenOperands::List, x.element, x.count, x.values)
SENNIT_STORED(runtime::HiddenOperands::Check, x.offender, x.expectation)
SENNIT_STORED(runtime::HiddenOperands, x.keys, x.lists, x.checks, x.visible_inputs,
              x.visible_outputs, x.highest_rank)
SENNIT_STORED(runtime::HostOperator, x.kind, x.axis, x.sorts, x.is_centered)
SENNIT_STORED(runtime::LoopOutput, x.name, x.declared)
SENNIT_STORED(runtime::SizeList, x.slot, x.type, x.values)

SENNIT_STORED(runtime::StepSizes, x.result, x.sums, x.terms)
SENNIT_STORED(StepReport, x.node, x.kind, x.fused, x.result, x.layout, x.kernel, x.flops, x.reads,
              x.writes)
SENNIT_STORED(BufferReport, x.name, x.space, x.bytes, x.offset, x.first_step, x.last_step)
SENNIT_STORED(PlacementReport, x.node, x.kind, x.operand, x.outcome, x.reason, x.bytes)
SENNIT_STORED(CopyReport, x.node, x.bytes, x.reason)
SENNIT_STORED(Explanation, x.target, x.steps, x.buffers, x.placements, x.copies, x.duplicated_bytes,
              x.arena_bytes, x.peak_live_bytes, x.constant_bytes, x.selects, x.mask_ops, x.guards)

#undef SENNIT_STORED

/// Enumerators are stored by their numbers, so new ones go at the end.
template <typename Enum>
constexpr bool counts_from_zero(std::initializer_list<Enum> enumerators) {
  size_t next = 0;
  return std::ranges::all_of(enumerators,
                             [&](Enum each) { return static_cast<size_t>(each) == next++; });
}

static_assert([] {
  using enum Size::Op;
  using enum cpu::Binding::Base;
  using enum runtime::HostOperator::Kind;
  return counts_from_zero({add, subtract, multiply, divide, minimum, maximum}) &&
         counts_from_zero({arena, scratch, input, output, constant}) &&
         counts_from_zero({non_zero, compress, unique, non_max_suppression});
}());

} // namespace sennit::saved
