#include "kernel/interpret.hpp"

#include "base/error.hpp"
#include "kernel/machine.hpp"
#include "kernel/subgroups.hpp"
#include "kernel/text.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

namespace sennit::kernel {
namespace {

/// Enough elements to hide the dispatch, and few enough for the registers to stay in cache.
constexpr size_t batch_elements = 512;

void expect_argument_count(const Function& function, size_t count) {
  ensure(count == function.body.parameters.size(), function.name, " takes ",
         function.body.parameters.size(), " arguments, got ", count);
}

void expect_argument(const Function& function, size_t position, Type actual) {
  const Type expected = function.type_of(function.body.parameters[position]);
  ensure(actual == expected, function.name, " takes ", expected, " as argument ", position,
         ", got ", actual);
}

ElementType result_element(const Function& function, Value result) {
  const Type type = function.type_of(result);
  ensure(type.lanes == 1, "expected ", function.name, " to yield scalars, got ", type);
  return type.element;
}

void read_elements(const Tensor& tensor, size_t first, size_t count, std::byte* target) {
  const size_t size = size_of(tensor.element());
  const std::byte* source = tensor.data() + first * size;
  if (tensor.element() == ElementType::boolean) {
    // The machine relies on 0 and 1, and a file may hold any byte.
    lane_loop(Op::convert, ElementType::u8, ElementType::boolean)(target, source, {}, {}, count);
  } else {
    std::memcpy(target, source, count * size);
  }
}

constexpr size_t grid_parameters = 6;

bool has_barrier(const Region& region) {
  return std::ranges::any_of(region.blocks, [](const Block& block) {
    return std::ranges::any_of(block.instructions, [](const Instruction& instruction) {
      return instruction.op == Op::barrier || std::ranges::any_of(instruction.regions, has_barrier);
    });
  });
}

void set_argument(Machine& machine, const Function& function, size_t position,
                  const Argument& argument) {
  const Value parameter = function.body.parameters[position];
  if (const auto* scalar = std::get_if<Scalar>(&argument)) {
    expect_argument(function, position, {scalar->type});
    scalar->store(machine.data(parameter), 0);
  } else {
    expect_argument(function, position, Type::buffer(function.type_of(parameter).element));
    machine.bind(parameter, std::get<Tensor>(argument));
  }
}

/// Passes the x, y and z of point `number` of the grid, from parameter `first` on.
void set_point(Machine& machine, const Function& function, size_t first, const Grid& grid,
               int64_t number) {
  for (const int64_t extent : grid) {
    set_argument(machine, function, first++,
                 Scalar::from_integer(ElementType::i32, number % extent));
    number /= extent;
  }
}

/// Lets the invocations of one subgroup go on to a barrier of the workgroup, or to their ends.
/// Those that are furthest behind go first, so that they catch up with the others.
void run_subgroup(std::span<Machine* const> subgroup, size_t size) {
  std::vector<Machine*> active(subgroup.begin(), subgroup.end());
  active.resize(size);
  for (;;) {
    std::vector<std::vector<int64_t>> paths(size);
    const std::vector<int64_t>* least = nullptr;
    for (size_t i = 0; i < subgroup.size(); ++i) {
      if (active[i] != nullptr) {
        active[i]->run_to_stop();
      }
      const Instruction* stop = subgroup[i] != nullptr ? subgroup[i]->stop() : nullptr;
      if (stop != nullptr && stop->op != Op::barrier) {
        paths[i] = subgroup[i]->progress();
        least = least == nullptr || paths[i] < *least ? &paths[i] : least;
      }
    }
    if (least == nullptr) {
      return;
    }
    for (size_t i = 0; i < subgroup.size(); ++i) {
      active[i] = paths[i] == *least ? subgroup[i] : nullptr;
    }
    Machine::exchange(active);
  }
}

/// Lets the invocations go on from barrier to barrier. One that has ended holds nobody up.
void run_in_step(const Function& function, std::vector<Machine*> running, size_t subgroup_size) {
  for (bool has_ended = false; !has_ended;) {
    for (size_t first = 0; first < running.size(); first += subgroup_size) {
      run_subgroup(
          std::span(running).subspan(first, std::min(subgroup_size, running.size() - first)),
          subgroup_size);
    }
    const Instruction* common = nullptr;
    for (Machine*& machine : running) {
      const Instruction* barrier = machine != nullptr ? machine->stop() : nullptr;
      common = common == nullptr ? barrier : common;
      require(barrier == nullptr || barrier == common, "in ", function.name,
              ": the invocations of a workgroup wait at different barriers");
      machine = barrier != nullptr ? machine : nullptr;
    }
    has_ended = common == nullptr;
  }
}

} // namespace

void interpret_workgroups(const Function& function, const Grid& groups, const Grid& group_size,
                          const std::vector<Argument>& arguments) {
  expect_argument_count(function, grid_parameters + arguments.size());
  const auto points = [](const Grid& grid) { return element_count({grid.begin(), grid.end()}); };
  const int64_t invocations = points(group_size);
  const std::optional<int> subgroup_size = subgroup_size_of(function.body);
  // Only invocations that wait for each other need a machine each.
  std::deque<Machine> machines;
  std::vector<Machine*> together;
  for (int64_t count = subgroup_size || has_barrier(function.body) ? invocations : 1; count > 0;
       --count) {
    Machine& machine = machines.emplace_back(function, 1);
    machine.join_workgroup(machines.front());
    for (size_t i = 0; i < arguments.size(); ++i) {
      set_argument(machine, function, grid_parameters + i, arguments[i]);
    }
    together.push_back(&machine);
  }
  for (int64_t group = 0, count = points(groups); group < count; ++group) {
    for (int64_t invocation = 0; invocation < invocations;) {
      for (Machine& machine : machines) {
        set_point(machine, function, 0, groups, group);
        set_point(machine, function, groups.size(), group_size, invocation++);
      }
      run_in_step(function, together, subgroup_size.value_or(1));
    }
  }
}

std::vector<Scalar> interpret(const Function& function, const std::vector<Argument>& arguments) {
  Machine machine(function, 1);
  expect_argument_count(function, arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (const auto* memory = std::get_if<Tensor>(&arguments[i])) {
      expect_argument(function, i, Type::buffer(memory->element()));
    }
    set_argument(machine, function, i, arguments[i]);
  }
  machine.run(1);
  std::vector<Scalar> results;
  for (const Value result : function.results()) {
    results.push_back(Scalar::load(result_element(function, result), machine.data(result), 0));
  }
  return results;
}

Tensor interpret_elements(const Function& function, const std::vector<Tensor>& operands,
                          const Shape& shape) {
  const auto total = static_cast<size_t>(element_count(shape));
  Machine machine(function, std::min(total, batch_elements));
  expect_argument_count(function, operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    expect_argument(function, i, {operands[i].element()});
    ensure(operands[i].shape() == shape, "expected an operand of ", function.name, " to be ", shape,
           ", got ", operands[i].shape());
  }
  ensure(function.results().size() == 1, "expected ", function.name, " to yield one value, got ",
         function.results().size());
  const Value yielded = function.results()[0];
  Tensor result(result_element(function, yielded), shape);
  const size_t size = size_of(result.element());

  for (size_t first = 0; first < total; first += machine.batch()) {
    const size_t count = std::min(machine.batch(), total - first);
    for (size_t i = 0; i < operands.size(); ++i) {
      read_elements(operands[i], first, count, machine.data(function.body.parameters[i]));
    }
    machine.run(count);
    std::memcpy(result.data() + first * size, machine.data(yielded), count * size);
  }
  return result;
}

} // namespace sennit::kernel
