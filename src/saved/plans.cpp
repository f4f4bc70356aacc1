#include "saved/plans.hpp"

#include "runtime/cpu/code_pages.hpp"
#include "runtime/cpu/executor.hpp"
#include "runtime/cpu/features.hpp"
#include "saved/codec.hpp"

#include <algorithm>

namespace sennit::saved {
namespace {

const TargetRecord& choose_target(const std::vector<TargetRecord>& targets, std::string_view name) {
  const TargetRecord* best = nullptr;
  std::vector<std::string> names;
  std::vector<std::string> reasons;
  for (const TargetRecord& target : targets) {
    names.push_back(target.name);
    if (name != "host" && name != target.name) {
      continue;
    }
    if (const auto missing = cpu::missing_features(target.features); !missing.empty()) {
      reasons.push_back(text("for the target '", target.name, "' it lacks ", join(missing)));
    } else if (best == nullptr || target.features.size() > best->features.size()) {
      best = &target;
    }
  }
  require(best != nullptr || !reasons.empty(), "the model was saved for ", join(names),
          ", not for the target '", name, "'");
  if (best == nullptr) {
    fail_unsupported("this CPU cannot run the saved model: ", join(reasons, "; "));
  }
  return *best;
}

/// Too many tasks cost a little, and too few leave threads idle.
size_t choose_division(const std::vector<int>& divided_for, int threads) {
  require(!divided_for.empty(), "the saved model is damaged: it names no number of threads");
  return std::ranges::lower_bound(divided_for.begin(), divided_for.end() - 1, threads) -
         divided_for.begin();
}

bool lies_within(const TypeRange& range, const Tensor& tensor) {
  return range.element == tensor.element() &&
         std::ranges::equal(range.shape, tensor.shape(), [](SizeRange sizes, int64_t size) {
           return size >= sizes.least && size <= sizes.most;
         });
}

void require_saved_shapes(const Index& index, std::span<const Tensor> inputs) {
  if (std::ranges::any_of(index.shapes, [&](const std::vector<TypeRange>& ranges) {
        return std::ranges::equal(ranges, inputs, lies_within);
      })) {
    return;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::vector<std::string> saved;
    for (const std::vector<TypeRange>& ranges : index.shapes) {
      if (!lies_within(ranges.at(i), inputs[i])) {
        saved.push_back(to_string(ranges[i]));
      }
    }
    require(saved.size() < index.shapes.size(), "input '", index.model.inputs[i].name,
            "': the model was saved for ", join(saved, " or "), ", but got ", inputs[i].type());
  }
  fail_invalid("the model was saved for each of the inputs ", join(runtime::types_of(inputs)),
               ", but not for those together");
}

Explanation explain(ReportRecord report, Formula arena_bytes, const Valuation& sizes) {
  for (size_t i = 0; i < report.step_sizes.size(); ++i) {
    const auto& [result, sums, terms] = report.step_sizes[i];
    StepReport& step = report.explanation.steps.at(i);
    step.result = sizes(result);
    step.flops = 2 * static_cast<double>(sizes(sums)) * static_cast<double>(sizes(terms));
  }
  report.explanation.arena_bytes = sizes(arena_bytes);
  return std::move(report.explanation);
}

} // namespace

Plans::Plans(std::shared_ptr<const File> file, std::string_view target, int threads,
             std::optional<uint64_t> seed)
    : file_(std::move(file)), target_(choose_target(file_->index().targets, target)),
      threads_(threads), division_(choose_division(file_->index().threads, threads)),
      code_(cpu::map_code(file_->at(target_.code))),
      key_sequences_(seed ? seed : file_->index().seed) {
  for (const std::vector<PlanRecord>& body : target_.bodies) {
    decoded_.emplace_back(body.size());
  }
}

runtime::SizedProgram Plans::find(std::span<const Tensor> inputs) {
  require_saved_shapes(file_->index(), inputs);
  return find(0, inputs);
}

runtime::SizedProgram Plans::find(size_t body, std::span<const Tensor> arguments) {
  const std::vector<PlanRecord>& plans = target_.bodies.at(body);
  std::vector<int64_t> symbols;
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < plans.size(); ++i) {
    if (!plans[i].pattern.matches(arguments, symbols)) {
      continue;
    }
    auto& [tape, program] = decoded_[body][i];
    if (!tape) {
      tape.emplace(decode<Replay::Code>(file_->at(plans[i].tape)));
    }
    std::optional<Valuation> sizes = (*tape)(symbols);
    if (!sizes) {
      continue;
    }
    if (const auto* refusal = std::get_if<Refusal>(&plans[i].outcome)) {
      fail(refusal->kind,
           {symbols.empty() ? "" : "when it was saved, sizes like these gave: ", refusal->message});
    }
    if (!program) {
      program = load_program(std::get<Section>(plans[i].outcome));
    }
    return {program, std::move(*sizes)};
  }
  fail_unsupported("the saved model has no plan for ",
                   body == 0 ? "the inputs " : "the sizes or values that its data led to, among ",
                   join(runtime::types_of(arguments)),
                   ": save it again with these inputs as an example",
                   body == 0 ? "" : ", or with a higher largest size");
}

runtime::SharedProgram Plans::load_program(Section section) {
  auto record = decode<ProgramRecord>(file_->at(section));
  runtime::Program program{.slots = record.slots,
                           .inputs = std::move(record.inputs),
                           .outputs = std::move(record.outputs),
                           .size_lists = std::move(record.size_lists)};
  // Only a compiler cares which axes are open.
  program.open_axes.resize(record.slots);
  if (record.only_stage) {
    program.only_stage = load_stage(std::move(*record.only_stage));
  }
  for (const auto& [slot, type, elements] : record.constants) {
    program.constants.emplace_back(
        slot, Tensor::borrow(type, const_cast<std::byte*>(file_->at(elements).data()), file_));
  }
  for (auto& [action, operands, results, last_uses, node, origin] : record.instructions) {
    runtime::Instruction instruction{.operands = std::move(operands),
                                     .results = std::move(results),
                                     .last_uses = std::move(last_uses),
                                     .node = std::move(node),
                                     .origin = std::move(origin)};
    if (auto* stage = std::get_if<StageRecord>(&action)) {
      instruction.action = load_stage(std::move(*stage));
    } else if (const auto* branch = std::get_if<IfRecord>(&action)) {
      instruction.action =
          runtime::If{load_callee(branch->then_body), load_callee(branch->else_body)};
    } else if (const auto* loop = std::get_if<LoopRecord>(&action)) {
      instruction.action = runtime::Loop{load_callee(loop->body), loop->states, loop->sequences,
                                         loop->collected, loop->is_conditional};
    } else if (const auto* call = std::get_if<CallRecord>(&action)) {
      instruction.action = runtime::Call{load_callee(call->body)};
    } else {
      instruction.action = std::get<runtime::HostOperator>(action);
    }
    program.instructions.push_back(std::move(instruction));
  }
  return std::make_shared<const runtime::Program>(std::move(program));
}

runtime::Callee Plans::load_callee(const CalleeRecord& record) {
  if (const auto* program = std::get_if<Section>(&record)) {
    return {.program = load_program(*program)};
  }
  return {
      .find = [this, body = std::get<uint32_t>(record)](const runtime::Arguments& arguments, bool) {
        return find(body, arguments.tensors);
      }};
}

runtime::SharedStage Plans::load_stage(StageRecord record) {
  std::vector<cpu::Program> programs{load_division(record.divisions.at(division_))};
  programs.front().arena_bytes = record.arena_bytes;
  for (runtime::HiddenOperands::Key& key : record.hidden.keys) {
    key.sequence = key_sequences_.find(key.stream);
  }
  runtime::Stage stage{.outputs = std::move(record.outputs),
                       .arena_bytes = record.arena_bytes,
                       .executable =
                           std::make_unique<cpu::Executable>(std::move(programs), threads_, [] {}),
                       .hidden = std::move(record.hidden),
                       .cause = std::move(record.cause)};
  stage.explain = [file = file_, report = record.report,
                   arena_bytes = record.arena_bytes](const Valuation& sizes) {
    return explain(decode<ReportRecord>(file->at(report)), arena_bytes, sizes);
  };
  return std::make_shared<const runtime::Stage>(std::move(stage));
}

cpu::Program Plans::load_division(Section section) const {
  auto record = decode<DivisionRecord>(file_->at(section));
  cpu::Program program{.code = code_, .scratch_bytes = record.scratch_bytes};
  for (auto& [entry, buffers, arguments, tasks, flushes_denormals] : record.launches) {
    std::byte* const address = const_cast<std::byte*>(code_.get()) + entry;
    program.launches.push_back({reinterpret_cast<cpu::KernelEntry>(address), std::move(buffers),
                                std::move(arguments), tasks, flushes_denormals});
  }
  for (const Section constant : record.constants) {
    program.constants.push_back({{file_, file_->at(constant).data()}, constant.bytes});
  }
  return program;
}

} // namespace sennit::saved
