#include "saved/writer.hpp"

#include "base/allocation.hpp"
#include "base/stop.hpp"
#include "runtime/cpu/executor.hpp"
#include "saved/codec.hpp"
#include "saved/static_linker.hpp"

#include <algorithm>
#include <cstring>

namespace sennit::saved {
namespace {

/// With open sizes, the buffers and placements of the traced shape would mislead at any other.
ReportRecord report_on(const runtime::Stage& stage) {
  Explanation whole = stage.explain({});
  if (stage.step_sizes.empty()) {
    return {std::move(whole)};
  }
  for (StepReport& step : whole.steps) {
    step.reads.clear();
    step.writes.clear();
  }
  return {{.target = whole.target,
           .steps = whole.steps,
           .constant_bytes = whole.constant_bytes,
           .selects = whole.selects,
           .mask_ops = whole.mask_ops,
           .guards = whole.guards},
          stage.step_sizes};
}

} // namespace

class Writer::TargetWriter {
public:
  TargetWriter(Writer& file, const Digest& model) : file_(file) { number_of(model); }

  void add(const TracedPlan& plan) {
    PlanRecord record{plan.pattern, file_.add(encode(plan.tape->code()))};
    if (const auto* program = std::get_if<runtime::SharedProgram>(&plan.outcome)) {
      record.outcome = add_program(**program);
    } else {
      record.outcome = std::get<Refusal>(plan.outcome);
    }
    const uint32_t body = number_of(plan.body);
    bodies_[body].push_back(std::move(record));
  }

  TargetRecord finish(std::string name, std::vector<std::string> features) && {
    // Of two patterns that match, the compiler would have made the one with fewer symbols.
    for (std::vector<PlanRecord>& plans : bodies_) {
      std::ranges::stable_sort(plans, {}, [](const PlanRecord& plan) {
        return std::pair(plan.outcome.index(), plan.pattern.symbols);
      });
    }
    return {std::move(name), std::move(features), file_.add(linker_.block()), std::move(bodies_)};
  }

private:
  uint32_t number_of(const Digest& body) {
    const uint32_t number = body_numbers_.try_emplace(body, bodies_.size()).first->second;
    bodies_.resize(body_numbers_.size());
    return number;
  }

  /// Most weights belong to many plans, and are hashed once.
  Section add_elements(const std::byte* data, size_t bytes) {
    const auto [entry, is_new] = elements_.try_emplace({data, bytes});
    if (is_new) {
      entry->second = file_.add(io::as_text({data, bytes}), cache_line_bytes);
    }
    return entry->second;
  }

  Section add_division(const cpu::Program& program) {
    // Packed weights keep their order, in which prefetching runs on into the next step's.
    std::vector<cpu::Constant> by_address = program.constants;
    std::ranges::sort(by_address, {}, &cpu::Constant::data);
    for (const auto& [data, bytes] : by_address) {
      add_elements(data.get(), bytes);
    }
    DivisionRecord record{.scratch_bytes = program.scratch_bytes};
    for (const auto& [data, bytes] : program.constants) {
      record.constants.push_back(add_elements(data.get(), bytes));
    }
    for (size_t i = 0; i < program.launches.size(); ++i) {
      const cpu::Launch& launch = program.launches[i];
      record.launches.push_back({linker_.add(*program.objects[i]), launch.buffers, launch.arguments,
                                 launch.tasks, launch.flushes_denormals});
    }
    return file_.add(encode(record));
  }

  StageRecord add_stage(const runtime::Stage& stage) {
    const auto* executable = dynamic_cast<const cpu::Executable*>(stage.executable.get());
    ensure(executable != nullptr && stage.growths.empty(), "a stage was not compiled for saving");
    StageRecord record{stage.outputs, stage.arena_bytes, {}, stage.hidden, stage.cause};
    for (const cpu::Program& program : executable->programs()) {
      record.divisions.push_back(add_division(program));
    }
    record.report = file_.add(encode(report_on(stage)));
    return record;
  }

  CalleeRecord add_callee(const runtime::Callee& callee) {
    return callee.program ? CalleeRecord(add_program(*callee.program))
                          : CalleeRecord(number_of(callee.identity));
  }

  InstructionRecord add_instruction(const runtime::Instruction& instruction) {
    const auto& action = instruction.action;
    InstructionRecord record{.operands = instruction.operands,
                             .results = instruction.results,
                             .last_uses = instruction.last_uses,
                             .node = instruction.node,
                             .origin = instruction.origin};
    if (const auto* stage = std::get_if<runtime::SharedStage>(&action)) {
      record.action = add_stage(**stage);
    } else if (const auto* branch = std::get_if<runtime::If>(&action)) {
      record.action = IfRecord{add_callee(branch->then_body), add_callee(branch->else_body)};
    } else if (const auto* loop = std::get_if<runtime::Loop>(&action)) {
      record.action = LoopRecord{add_callee(loop->body), loop->states, loop->sequences,
                                 loop->collected, loop->is_conditional};
    } else if (const auto* call = std::get_if<runtime::Call>(&action)) {
      record.action = CallRecord{add_callee(call->body)};
    } else {
      record.action = std::get<runtime::HostOperator>(action);
    }
    return record;
  }

  Section add_program(const runtime::Program& program) {
    ProgramRecord record{.slots = program.slots,
                         .inputs = program.inputs,
                         .outputs = program.outputs,
                         .size_lists = program.size_lists};
    if (program.only_stage) {
      record.only_stage = add_stage(*program.only_stage);
    }
    for (const runtime::Instruction& instruction : program.instructions) {
      record.instructions.push_back(add_instruction(instruction));
    }
    for (const auto& [slot, tensor] : program.constants) {
      record.constants.push_back(
          {slot, tensor.type(), add_elements(tensor.data(), tensor.bytes())});
    }
    return file_.add(encode(record));
  }

  Writer& file_;
  StaticLinker linker_;
  std::map<Digest, uint32_t> body_numbers_;
  std::vector<std::vector<PlanRecord>> bodies_;
  std::map<std::pair<const std::byte*, size_t>, Section> elements_;
};

Section Writer::add(std::string_view content, size_t alignment) {
  const auto [entry, is_new] = sections_.try_emplace({Digest::of(content), alignment});
  if (is_new) {
    bytes_.resize(round_up(bytes_.size(), alignment));
    entry->second = {bytes_.size(), content.size()};
    bytes_ += content;
  }
  return entry->second;
}

TargetRecord Writer::add_target(std::string name, std::vector<std::string> features,
                                const Digest& model, std::span<const TracedPlan> plans) {
  TargetWriter target(*this, model);
  for (const TracedPlan& plan : plans) {
    throw_if_stopped();
    target.add(plan);
  }
  return std::move(target).finish(std::move(name), std::move(features));
}

std::string Writer::finish(const Index& index) && {
  Header header{.index = add(encode(index), cache_line_bytes)};
  std::ranges::copy(magic, header.mark.begin());
  header.file_bytes = bytes_.size();
  std::memcpy(bytes_.data(), &header, sizeof header);
  header.checksum = Digest::of(std::string_view(bytes_).substr(checksummed_from));
  std::memcpy(bytes_.data(), &header, sizeof header);
  return std::move(bytes_);
}

} // namespace sennit::saved
