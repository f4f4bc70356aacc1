#include "kernel/machine.hpp"

#include "base/error.hpp"
#include "base/stop.hpp"
#include "kernel/operations.hpp"
#include "kernel/subgroups.hpp"
#include "kernel/verify.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace sennit::kernel {
namespace {

bool can_batch(const Function& function) {
  const auto is_scalar = [](Type type) { return type.lanes == 1 && !type.is_buffer(); };
  const auto is_flat = [](const Block& block) {
    return std::ranges::none_of(block.instructions, [](const Instruction& instruction) {
      const OpClass op_class = describe(instruction.op).op_class;
      return op_class == OpClass::structured || op_class == OpClass::cross_lane ||
             op_class == OpClass::synchronization || op_class == OpClass::collective;
    });
  };
  return std::ranges::all_of(function.types, is_scalar) &&
         std::ranges::all_of(function.body.blocks, is_flat);
}

} // namespace

Machine::Machine(const Function& function, size_t wished_batch)
    : function_(function), batch_(can_batch(function) ? std::max<size_t>(wished_batch, 1) : 1),
      buffers_(function.types.size()), arrived_(batch_), merged_(batch_ * sizeof(uint64_t)) {
  verify(function);
  size_t size = 0;
  for (uint32_t id = 0; id < function.types.size(); ++id) {
    offsets_.push_back(size);
    size += bytes_of({id}) * batch_;
  }
  registers_.resize(size);
  code_ = decode(function.body);
}

void Machine::bind(Value buffer, const Tensor& memory) {
  buffers_[buffer.id] = {memory.data(), memory.bytes()};
}

void Machine::run(size_t count) {
  count_ = count;
  for (run_region(code_); stop_ != nullptr; run_region(code_)) {
    if (is_subgroup_operation(stop_->op)) {
      std::vector<Machine*> alone(stop_->immediates[0]);
      alone[0] = this;
      exchange(alone);
    }
  }
}

void Machine::run_to_stop() {
  count_ = 1;
  run_region(code_);
}

std::vector<int64_t> Machine::progress() const {
  std::vector<int64_t> path;
  for (const Code* code = &code_;;) {
    path.insert(path.end(), {code->block, static_cast<int64_t>(code->position)});
    const std::vector<Code>& regions = code->blocks[code->block][code->position].regions;
    const auto inner = std::ranges::find(regions, true, &Code::is_held_up);
    if (inner == regions.end()) {
      return path;
    }
    path.insert(path.end(), {inner - regions.begin(), inner->round});
    code = &*inner;
  }
}

void Machine::exchange(std::span<Machine* const> active) {
  const Instruction& operation = *(*std::ranges::find_if(active, std::identity{}))->stop_;
  if (operation.results.empty()) {
    return;
  }
  const auto operand = [&](size_t invocation, size_t position) {
    Machine* const machine = active[invocation];
    return machine != nullptr ? machine->scalar(operation.operands[position]).bits : 0;
  };
  uint64_t ballot = 0;
  for (size_t i = 0; operation.op == Op::subgroup_ballot && i < active.size(); ++i) {
    ballot |= operand(i, 0) << i;
  }
  for (size_t i = 0; i < active.size(); ++i) {
    if (active[i] != nullptr) {
      const uint64_t bits =
          operation.op == Op::subgroup_ballot ? ballot : operand(operand(i, 1) % active.size(), 0);
      Scalar{ElementType::i32, bits}.store(active[i]->data(operation.results[0]), 0);
    }
  }
}

void Machine::join_workgroup(const Machine& other) {
  for (size_t id = 0; id < buffers_.size(); ++id) {
    if (function_.types[id].space == AddressSpace::workgroup) {
      buffers_[id] = other.buffers_[id];
    }
  }
}

Machine::Code Machine::decode(const Region& region) {
  Code code{{}, std::vector<BlockId>(batch_), std::vector<BlockId>(batch_)};
  for (const Block& block : region.blocks) {
    std::vector<Step>& steps = code.blocks.emplace_back();
    for (const Instruction& instruction : block.instructions) {
      Step step = decode(instruction);
      if (instruction.op == Op::allocate) {
        const Tensor memory(step.type.element, {instruction.immediates[0]});
        std::memset(memory.data(), 0, memory.bytes());
        bind(instruction.results[0], allocations_.emplace_back(memory));
        continue;
      }
      if (instruction.op != Op::constant) {
        steps.push_back(std::move(step));
        continue;
      }
      const Scalar value{step.type.element, static_cast<uint64_t>(instruction.immediates[0])};
      for (int64_t i = 0; i < step.type.lanes * static_cast<int64_t>(batch_); ++i) {
        value.store(step.result, i);
      }
    }
  }
  return code;
}

Machine::Step Machine::decode(const Instruction& instruction) {
  const Op op = instruction.op;
  const std::vector<Value>& operands = instruction.operands;
  const auto element = [&](Value value) { return function_.type_of(value).element; };
  Step step{&instruction};
  if (!instruction.results.empty()) {
    step.type = function_.type_of(instruction.results[0]);
    step.result = data(instruction.results[0]);
  }
  for (size_t i = 0; i < std::min(operands.size(), step.operands.size()); ++i) {
    step.operands.at(i) = data(operands[i]);
  }
  if (is_lane_wise(op) || op == Op::convert || op == Op::phi) {
    step.loop =
        lane_loop(op == Op::phi ? Op::select : op, element(operands.back()), step.type.element);
  } else if (op == Op::dot) {
    step.loop = dot_loop(element(operands[1]), element(operands[2]));
  } else if (op == Op::saturating_dot) {
    step.loop = saturating_dot_loop();
  }
  for (const Region& region : instruction.regions) {
    step.regions.push_back(decode(region));
  }
  return step;
}

size_t Machine::bytes_of(Value value) const {
  const Type type = function_.type_of(value);
  return size_of(type.element) * static_cast<size_t>(type.lanes);
}

Scalar Machine::scalar(Value value, int lane) {
  return Scalar::load(function_.type_of(value).element, data(value), lane);
}

int64_t Machine::integer(Value value, int lane) {
  return scalar(value, lane).to_integer();
}

void Machine::copy(std::span<const Value> targets, std::span<const Value> sources) {
  for (size_t i = 0; i < targets.size(); ++i) {
    std::memcpy(data(targets[i]), data(sources[i]), bytes_of(targets[i]) * count_);
  }
}

void Machine::run_region(Code& code) {
  throw_if_stopped();
  const std::span<BlockId> next(code.next.data(), count_);
  if (!std::exchange(code.is_held_up, false)) {
    std::ranges::fill(next, 0);
    code.block = 0;
  }
  for (; code.block < code.blocks.size(); ++code.block) {
    if (std::ranges::find(next, code.block) == next.end()) {
      continue;
    }
    std::vector<Step>& steps = code.blocks[code.block];
    for (; code.position + 1 < steps.size(); ++code.position) {
      Step& step = steps[code.position];
      if (step.instruction->op == Op::phi) {
        run_phi(step, code);
      } else {
        run_step(step);
      }
      if (stop_ != nullptr) {
        code.is_held_up = true;
        return;
      }
    }
    code.position = 0;
    leave(code.block, steps.back(), code);
  }
}

void Machine::run_step(Step& step) {
  if (step.loop != nullptr) {
    const auto [a, b, c] = step.operands;
    return step.loop(step.result, a, b, c, count_ * static_cast<size_t>(step.type.lanes));
  }
  const Instruction& instruction = *step.instruction;
  switch (instruction.op) {
  case Op::bit_cast:
  case Op::subgroup_reduce: // An invocation is a subgroup of its own.
    return copy(instruction.results, instruction.operands);
  case Op::lookup:
    return run_lookup(step);
  case Op::load:
  case Op::store:
  case Op::gather:
  case Op::scatter:
  case Op::atomic:
  case Op::compare_exchange:
    return run_access(instruction);
  case Op::prefetch:
  case Op::workgroup_fence:
  case Op::device_fence:
    return;
  case Op::loop:
    return run_loop(step);
  case Op::repeat:
    return run_repeat(step);
  case Op::barrier:
  case Op::subgroup_ballot:
  case Op::subgroup_shuffle:
  case Op::subgroup_barrier:
    // An invocation comes here once to stop, and once to go on.
    stop_ = stop_ == nullptr ? &instruction : nullptr;
    return;
  case Op::any:
  case Op::first_true:
  case Op::true_bits:
    return run_lane_query(step);
  case Op::pick:
    return run_pick(step);
  case Op::if_else:
    return run_if_else(step);
  default:
    return run_cross_lane(step);
  }
}

void Machine::run_phi(const Step& step, const Code& code) {
  const Instruction& phi = *step.instruction;
  const std::span<const BlockId> previous(code.previous.data(), count_);
  for (size_t i = 0; i < phi.operands.size(); ++i) {
    const BlockId source = phi.blocks[i];
    const auto arrivals = static_cast<size_t>(std::ranges::count(previous, source));
    if (arrivals == count_) {
      copy(phi.results, {&phi.operands[i], 1});
    } else if (arrivals > 0) {
      std::ranges::transform(previous, arrived_.begin(),
                             [source](BlockId block) { return std::byte{block == source}; });
      step.loop(merged_.data(), arrived_.data(), data(phi.operands[i]), step.result, count_);
      std::memcpy(step.result, merged_.data(), bytes_of(phi.results[0]) * count_);
    }
  }
}

void Machine::leave(BlockId block, const Step& terminator, Code& code) {
  const std::vector<BlockId>& targets = terminator.instruction->blocks;
  if (targets.empty()) {
    return;
  }
  if (terminator.instruction->op == Op::switch_) {
    for (size_t i = 0; i < count_; ++i) {
      if (code.next[i] == block) {
        const Scalar selector = scalar(terminator.instruction->operands[0], static_cast<int>(i));
        code.previous[i] = block;
        code.next[i] = targets[side_taken(*terminator.instruction, selector)];
      }
    }
    return;
  }
  // A jump has one target, so it does not matter what stands in for its condition.
  const std::byte* conditions = targets.size() == 2 ? terminator.operands[0] : arrived_.data();
  const BlockId if_true = targets.front();
  const BlockId if_false = targets.back();
  for (size_t i = 0; i < count_; ++i) {
    const bool here = code.next[i] == block;
    const BlockId target = conditions[i] != std::byte{0} ? if_true : if_false;
    code.previous[i] = here ? block : code.previous[i];
    code.next[i] = here ? target : code.next[i];
  }
}

void Machine::run_loop(Step& step) {
  const Instruction& loop = *step.instruction;
  const Region& body = loop.regions[0];
  const int64_t end = integer(loop.operands[1]);
  const int64_t stride = integer(loop.operands[2]);
  require(stride > 0, "in ", function_.name, ": a step must be positive, got ", stride);
  Code& code = step.regions[0];
  if (!code.is_held_up) {
    code.round = 0;
    // Carried values pass through the results, as a yield may permute the parameters.
    copy(loop.results, std::span(loop.operands).subspan(loop_bounds));
    copy({body.parameters.data(), 1}, loop.operands);
  }
  for (int64_t counter = integer(body.parameters[0]); counter < end;) {
    std::memcpy(data(body.parameters[0]), &counter, sizeof(counter));
    copy(std::span(body.parameters).subspan(1), loop.results);
    run_region(code);
    if (code.is_held_up) {
      return;
    }
    ++code.round;
    copy(loop.results, body.yielded());
    if (__builtin_add_overflow(counter, stride, &counter)) {
      break;
    }
  }
}

void Machine::run_repeat(Step& step) {
  const Instruction& repeat = *step.instruction;
  const Region& body = repeat.regions[0];
  Code& code = step.regions[0];
  if (!code.is_held_up) {
    code.round = 0;
    copy(repeat.results, repeat.operands);
  }
  do {
    copy(body.parameters, repeat.results);
    run_region(code);
    if (code.is_held_up) {
      return;
    }
    ++code.round;
    copy(repeat.results, std::span(body.yielded()).subspan(1));
  } while (integer(body.yielded()[0]) != 0);
}

void Machine::run_if_else(Step& step) {
  const Instruction& instruction = *step.instruction;
  const size_t side = integer(instruction.operands[0]) != 0 ? 0 : 1;
  run_region(step.regions[side]);
  copy(instruction.results, instruction.regions[side].yielded());
}

void Machine::run_lookup(const Step& step) const {
  for (int64_t i = 0; i < static_cast<int64_t>(count_) * step.type.lanes; ++i) {
    const uint64_t index =
        Scalar::load(ElementType::i32, step.operands[0], i).bits % lookup_entries;
    Scalar::from_integer(ElementType::i32, step.instruction->immediates[index])
        .store(step.result, i);
  }
}

void Machine::run_cross_lane(const Step& step) {
  const Instruction& instruction = *step.instruction;
  const ElementType element = step.type.element;
  for (int lane = 0; lane < step.type.lanes; ++lane) {
    if (instruction.op == Op::lane_index) {
      Scalar::from_integer(element, lane).store(step.result, lane);
      continue;
    }
    const int64_t picked = instruction.op == Op::splat ? 0 : instruction.immediates[lane];
    const int width = function_.type_of(instruction.operands[0]).lanes;
    Scalar::load(element, step.operands.at(picked / width), picked % width)
        .store(step.result, lane);
  }
}

void Machine::run_pick(const Step& step) {
  const std::vector<Value>& operands = step.instruction->operands;
  const auto lanes = static_cast<uint64_t>(function_.type_of(operands[0]).lanes);
  for (int lane = 0; lane < step.type.lanes; ++lane) {
    const uint64_t picked = scalar(operands[1], lane).bits % lanes;
    scalar(operands[0], static_cast<int>(picked)).store(step.result, lane);
  }
}

void Machine::run_lane_query(const Step& step) {
  const Op op = step.instruction->op;
  const Value vector = step.instruction->operands[0];
  const int lanes = function_.type_of(vector).lanes;
  int64_t first = lanes;
  int64_t bits = 0;
  for (int lane = lanes; lane-- > 0;) {
    first = integer(vector, lane) != 0 ? lane : first;
    bits = bits << 1 | integer(vector, lane);
  }
  const int64_t answer = op == Op::any ? first < lanes : op == Op::first_true ? first : bits;
  Scalar::from_integer(step.type.element, answer).store(step.result, 0);
}

Scalar Machine::updated(const Instruction& access, Scalar old, int lane) {
  const Scalar operand = scalar(access.operands[2], lane);
  if (access.op == Op::compare_exchange) {
    return old == operand ? scalar(access.operands[3], lane) : old;
  }
  const std::optional<Op> combiner = combiner_of(static_cast<Atomic>(access.immediates[0]));
  return combiner ? fold(*combiner, old.type, std::array{old, operand}) : operand;
}

void Machine::run_access(const Instruction& access) {
  const OpClass op_class = describe(access.op).op_class;
  const bool reads = op_class != OpClass::write;
  const bool consecutive = access.op == Op::load || access.op == Op::store;
  const Value value = reads ? access.results[0] : access.operands[2];
  const Value mask = mask_of(access);
  const Type type = function_.type_of(value);
  const std::span<std::byte> memory = buffers_[access.operands[0].id];
  const auto size = static_cast<int64_t>(memory.size() / size_of(type.element));

  for (int lane = 0; lane < type.lanes; ++lane) {
    if (mask && integer(mask, lane) == 0) {
      if (reads) {
        Scalar{type.element, 0}.store(data(value), lane);
      }
      continue;
    }
    const int64_t index = consecutive ? checked_add(integer(access.operands[1]), lane)
                                      : integer(access.operands[1], lane);
    require(index >= 0 && index < size, "in ", function_.name, ": ", describe(access.op).name,
            " of element ", index, " is out of bounds, as the buffer has ", size);
    if (reads) {
      Scalar::load(type.element, memory.data(), index).store(data(value), lane);
    } else {
      scalar(value, lane).store(memory.data(), index);
    }
    if (op_class == OpClass::update) {
      updated(access, scalar(value, lane), lane).store(memory.data(), index);
    }
  }
}

} // namespace sennit::kernel
