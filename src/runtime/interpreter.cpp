#include "runtime/interpreter.hpp"

#include "base/element.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/stop.hpp"

#include <algorithm>
#include <set>

namespace sennit::runtime {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

OpenAxes differing_axes(const Shape& a, const Shape& b) {
  OpenAxes axes = 0;
  for (size_t axis = 0; axis < std::min(a.size(), b.size()); ++axis) {
    axes |= a[axis] != b[axis] ? OpenAxes{1} << axis : 0;
  }
  return axes;
}

struct Values {
  Tensors tensors;
  /// Whether each was allocated by this run, and so may be handed to the caller.
  std::vector<char> is_new;
  std::vector<OpenAxes> open_axes;

  explicit Values(size_t count) : tensors(count), is_new(count), open_axes(count) {}
  Values(Tensors all, bool are_new)
      : tensors(std::move(all)), is_new(tensors.size(), are_new ? 1 : 0),
        open_axes(tensors.size()) {}

  explicit Values(const Arguments& inputs)
      : Values(Tensors(inputs.tensors.begin(), inputs.tensors.end()), false) {
    std::copy_n(inputs.open_axes.begin(), std::min(inputs.open_axes.size(), tensors.size()),
                open_axes.begin());
  }

  Arguments arguments() const { return {tensors, open_axes}; }

  void take(size_t position, Values& from, size_t source) {
    tensors[position] = std::move(from.tensors[source]);
    is_new[position] = from.is_new[source];
    open_axes[position] = from.open_axes[source];
  }

  Values pick(std::span<const Slot> slots) const {
    Values picked({}, false);
    picked.tensors.reserve(slots.size());
    picked.is_new.reserve(slots.size());
    picked.open_axes.reserve(slots.size());
    for (const Slot slot : slots) {
      picked.tensors.push_back(tensors[slot]);
      picked.is_new.push_back(is_new[slot]);
      picked.open_axes.push_back(open_axes[slot]);
    }
    return picked;
  }
};

/// One run of a program.
struct Frame {
  SharedProgram program;
  Valuation sizes;
  Values slots;
  size_t next = 0;

  Frame(SizedProgram called, Values inputs)
      : program(std::move(called.program)), sizes(std::move(called.sizes)), slots(program->slots) {
    for (size_t i = 0; i < program->inputs.size(); ++i) {
      slots.take(program->inputs[i], inputs, i);
    }
    for (const auto& [slot, tensor] : program->constants) {
      slots.tensors[slot] = tensor;
    }
    for (const SizeList& list : program->size_lists) {
      slots.tensors[list.slot] = Tensor(sizes(list.type));
      store_sizes(slots.tensors[list.slot], list.values, sizes);
    }
  }

  Values start_instruction() {
    const Instruction& instruction = program->instructions[next];
    Values operands = slots.pick(instruction.operands);
    for (const Slot slot : instruction.last_uses) {
      slots.tensors[slot] = {};
    }
    return operands;
  }

  void finish_instruction(Values results) {
    const Instruction& instruction = program->instructions[next++];
    for (size_t i = 0; i < instruction.results.size(); ++i) {
      if (const std::optional<Slot> slot = instruction.results[i]) {
        slots.take(*slot, results, i);
        slots.open_axes[*slot] = program->open_axes[*slot].value_or(slots.open_axes[*slot]);
      }
    }
  }
};

class Interpreter {
public:
  Interpreter(Workspace& workspace, Trace* trace, StandIn* stand_in = nullptr)
      : workspace_(workspace), trace_(trace), stand_in_(stand_in) {}

  /// The rest of a model is a call that holds the next, so the frames of calls lie on the heap.
  Values run(const SizedProgram& called, Values inputs) {
    if (called.program->only_stage) {
      return run_stage(called.program->only_stage, called.sizes, inputs.tensors);
    }
    has_stages_ = true;
    std::vector<Frame> frames;
    frames.emplace_back(called, std::move(inputs));
    for (;;) {
      throw_if_stopped();
      Frame& frame = frames.back();
      if (frame.next == frame.program->instructions.size()) {
        Values outputs = frame.slots.pick(frame.program->outputs);
        frames.pop_back();
        if (frames.empty()) {
          return outputs;
        }
        frames.back().finish_instruction(std::move(outputs));
        continue;
      }
      const Instruction& instruction = frame.program->instructions[frame.next];
      Values operands = frame.start_instruction();
      sizes_vary_ = sizes_vary_ || instruction.sizes_vary;
      if (const auto* call = std::get_if<Call>(&instruction.action)) {
        SizedProgram callee = find(call->body, operands, frame);
        frames.emplace_back(std::move(callee), std::move(operands));
      } else if (const auto* stage = std::get_if<SharedStage>(&instruction.action)) {
        frame.finish_instruction(run_stage(*stage, frame.sizes, operands.tensors));
      } else {
        frame.finish_instruction(run_on_host(frame, instruction, std::move(operands)));
      }
    }
  }

  /// For a tensor whose elements the host is about to read.
  void fetch(const Tensor& tensor) const {
    if (device_memory_) {
      device_memory_->fetch(tensor);
    }
  }

  void fetch(const Tensors& tensors) const {
    std::ranges::for_each(tensors, [&](const Tensor& tensor) { fetch(tensor); });
  }

private:
  using Use = StandIn::Use;

  /// A small tensor, such as a condition, comes to the host with its stage's run for next to
  /// nothing.
  Tensor new_output(const TensorType& type) {
    constexpr size_t least_resident_bytes = 16384;
    return device_memory_ && type.bytes() >= least_resident_bytes ? device_memory_->allocate(type)
                                                                  : workspace_.new_output(type);
  }

  /// For a tensor whose elements decide the course of the run.
  const Tensor& read(Tensor& tensor, Use use) const {
    fetch(tensor);
    if (stand_in_ != nullptr) {
      stand_in_->reveal(tensor, use);
    }
    return tensor;
  }

  SizedProgram find(const Callee& body, Values& arguments, const Frame& caller) const {
    if (body.program) {
      return {body.program, caller.sizes};
    }
    for (const size_t position : body.deciding) {
      read(arguments.tensors[position], Use::planning);
    }
    return body.find(arguments.arguments(), sizes_vary_);
  }

  Values run_stage(const SharedStage& stage, const Valuation& sizes, const Tensors& inputs) {
    if (stand_in_ != nullptr) {
      return {stand_in_->run(stage, sizes, inputs), true};
    }
    const size_t visit = trace_ != nullptr ? trace_->enter(stage, sizes, inputs) : 0;
    if (!stage->executable) {
      fetch(inputs);
      const Clock::time_point start = Clock::now();
      Values outputs(stage->evaluate(inputs), false);
      if (trace_ != nullptr) {
        trace_->leave(visit, std::array{milliseconds_since(start)});
      }
      return outputs;
    }
    if (has_stages_ && trace_ == nullptr && !device_memory_) {
      device_memory_ = stage->executable->device_memory();
    }
    Tensors outputs;
    outputs.reserve(stage->outputs.size());
    for (const TensorType& type : stage->output_types(sizes)) {
      outputs.push_back(new_output(type));
    }
    Runner& runner = workspace_.runner_for(stage, sizes);
    if (trace_ == nullptr) {
      runner.run(inputs, outputs);
    } else {
      std::vector<double> step_ms;
      std::ranges::transform(runner.profile(inputs, outputs), std::back_inserter(step_ms),
                             &StepTime::duration_ms);
      trace_->leave(visit, step_ms);
    }
    return {std::move(outputs), true};
  }

  Values run_on_host(const Frame& frame, const Instruction& instruction, Values operands) {
    if (trace_ == nullptr) {
      return dispatch(frame, instruction, std::move(operands));
    }
    const size_t visit = trace_->enter(frame.program, instruction);
    const double before_ms = trace_->total_ms();
    const Clock::time_point start = Clock::now();
    Values results = dispatch(frame, instruction, std::move(operands));
    // The stages of a body are steps of their own.
    const double own_ms = milliseconds_since(start) - (trace_->total_ms() - before_ms);
    trace_->leave(visit, std::array{std::max(own_ms, 0.0)}, results.tensors);
    return results;
  }

  Values dispatch(const Frame& frame, const Instruction& instruction, Values operands) {
    try {
      if (const auto* branch = std::get_if<If>(&instruction.action)) {
        return run_branch(frame, *branch, std::move(operands));
      }
      if (const auto* loop = std::get_if<Loop>(&instruction.action)) {
        return run_loop(frame, *loop, std::move(operands));
      }
      const auto& op = std::get<HostOperator>(instruction.action);
      fetch(operands.tensors);
      Values results(stand_in_ != nullptr ? stand_in_->run(op, operands.tensors)
                                          : op.run(operands.tensors),
                     true);
      for (size_t i = 0; i < results.tensors.size(); ++i) {
        results.open_axes[i] = op.open_axes(i, operands.open_axes[0]);
      }
      return results;
    } catch (const Error& error) {
      fail(error.kind(),
           {"node '", instruction.node, "' (", instruction.origin, "): ", error.what()});
    }
  }

  Values run_branch(const Frame& frame, const If& branch, Values operands) {
    const Callee& body =
        is_true(read(operands.tensors[0], Use::branch)) ? branch.then_body : branch.else_body;
    operands.tensors.erase(operands.tensors.begin());
    operands.is_new.erase(operands.is_new.begin());
    operands.open_axes.erase(operands.open_axes.begin());
    const SizedProgram program = find(body, operands, frame);
    return run(program, std::move(operands));
  }

  /// A round's arguments are the loop's operands, with other tensors in the first positions.
  Values run_loop(const Frame& frame, const Loop& loop, Values arguments) {
    Tensors& tensors = arguments.tensors;
    const Tensor& count = read(tensors[0], loop.is_conditional ? Use::most_rounds : Use::rounds);
    const int64_t rounds = Scalar::load(ElementType::i64, count.data(), 0).to_integer();
    const size_t first_sequence = 1 + loop.states;
    const Tensors sequences = part_of(tensors, first_sequence, first_sequence + loop.sequences);
    fetch(sequences);
    std::fill_n(arguments.is_new.begin() + static_cast<int64_t>(first_sequence), sequences.size(),
                0);
    for (size_t i = 0; i < sequences.size(); ++i) {
      arguments.open_axes[first_sequence + i] >>= 1U;
    }
    std::vector<Tensors> collected(loop.collected.size());
    Values results(loop.states + collected.size());
    SizedProgram body;
    for (int64_t round = 0;
         round < rounds && (!loop.is_conditional || is_true(read(tensors[1], Use::loop_condition)));
         ++round) {
      tensors[0] = Tensor(ElementType::i64, {});
      tensors[0].values<int64_t>()[0] = round;
      for (size_t i = 0; i < sequences.size(); ++i) {
        tensors[first_sequence + i] = picked(sequences[i], round);
      }
      if (!body.program) {
        body = find(loop.body, arguments, frame);
      }
      Values next = run(body, arguments);
      for (size_t i = 0; i < loop.states; ++i) {
        if (next.tensors[i].type() != tensors[1 + i].type()) {
          body = {};
          next.open_axes[i] |= differing_axes(next.tensors[i].shape(), tensors[1 + i].shape());
        }
        arguments.take(1 + i, next, i);
      }
      for (size_t i = 0; i < collected.size(); ++i) {
        fetch(next.tensors[loop.states + i]);
        collected[i].push_back(std::move(next.tensors[loop.states + i]));
        results.open_axes[loop.states + i] = next.open_axes[loop.states + i] << 1U | 1U;
      }
    }
    for (size_t i = 0; i < loop.states; ++i) {
      results.take(i, arguments, 1 + i);
    }
    for (size_t i = 0; i < collected.size(); ++i) {
      results.tensors[loop.states + i] = stack(collected[i], loop.collected[i]);
      results.is_new[loop.states + i] = 1;
    }
    return results;
  }

  Workspace& workspace_;
  Trace* trace_;
  StandIn* stand_in_;
  /// Whether that was so for any instruction of this run.
  bool sizes_vary_ = false;
  bool has_stages_ = false;
  /// Set once tensors may be there.
  std::shared_ptr<DeviceMemory> device_memory_;
};

} // namespace

Tensors interpret(const SizedProgram& program, const Arguments& inputs, Workspace& workspace,
                  Trace* trace) {
  Interpreter interpreter(workspace, trace);
  Values results = interpreter.run(program, Values(inputs));
  interpreter.fetch(results.tensors);
  std::set<const std::byte*> given;
  for (size_t i = 0; i < results.tensors.size(); ++i) {
    if (Tensor& result = results.tensors[i];
        results.is_new[i] == 0 || !given.insert(result.data()).second) {
      result = result.clone();
    }
  }
  return std::move(results.tensors);
}

void rehearse(const SizedProgram& program, const Arguments& inputs, StandIn& stand_in) {
  Workspace unused;
  Interpreter(unused, nullptr, &stand_in).run(program, Values(inputs));
}

} // namespace sennit::runtime
