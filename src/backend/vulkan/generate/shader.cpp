#include "backend/vulkan/generate/shader.hpp"

#include "backend/vulkan/generate/sweep.hpp"
#include "base/error.hpp"
#include "kernel/subgroups.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

/// Whether the invocations of a workgroup have anything to do with each other.
bool cooperates(const kernel::Function& function, const kernel::Region& region) {
  const auto does = [&](const kernel::Instruction& instruction) {
    return instruction.op == kernel::Op::barrier ||
           (instruction.op == kernel::Op::allocate &&
            function.type_of(instruction.results[0]).space == kernel::AddressSpace::workgroup) ||
           std::ranges::any_of(instruction.regions,
                               [&](const auto& inner) { return cooperates(function, inner); });
  };
  return std::ranges::any_of(region.blocks, [&](const kernel::Block& block) {
    return std::ranges::any_of(block.instructions, does);
  });
}

/// x, y and z.
Exprs place_in(Writer& writer, const Sizes& grid, Expr number) {
  const Exprs digits = writer.delinearize(number, {grid.rbegin(), grid.rend()});
  return {digits.rbegin(), digits.rend()};
}

Exprs bind_arguments(Writer& writer, const graph::Shader& shader, const memory::Step& step) {
  Exprs arguments;
  for (const Size argument : shader.arguments) {
    const bool is_narrow = argument <= INT32_MAX && argument >= -INT32_MAX;
    arguments.push_back(is_narrow ? convert(writer.number(argument), ElementType::i64)
                                  : writer.index(argument));
  }
  const std::vector<memory::Storage> results = step.results();
  auto parameter = shader.function->body.parameters.end() - shader.buffers.size();
  for (const size_t buffer : shader.buffers) {
    const bool is_operand = buffer < step.operands.size();
    const memory::Storage& storage =
        is_operand ? step.operands[buffer].storage : results[buffer - step.operands.size()];
    arguments.push_back(writer.buffer(storage.pieces[0],
                                      shader.function->type_of(*parameter++).element,
                                      is_operand ? Use::read : Use::write));
  }
  return arguments;
}

} // namespace

Kernel generate_shader(Writer& writer, const graph::Shader& shader, const memory::Step& step) {
  const kernel::Function& function = *shader.function;
  const Exprs arguments = bind_arguments(writer, shader, step);
  const Sizes grid(shader.groups.begin(), shader.groups.end());
  const Sizes group_shape(shader.group_size.begin(), shader.group_size.end());
  const Size groups = volume(grid);
  const int64_t size = volume(group_shape);
  vectorize::Report report;
  const auto invoke = [&](Expr group, Expr invocation) {
    const Exprs ids =
        joined(place_in(writer, grid, group), place_in(writer, group_shape, invocation));
    writer.call(function, joined(ids, arguments), &report);
  };
  const std::optional<int> subgroup_size = kernel::subgroup_size_of(function.body);
  if (const Target& target = writer.target(); subgroup_size > target.least_subgroup_size) {
    fail_resource("it has subgroups of ", *subgroup_size, " invocations, and those of '",
                  target.name, "' may have only ", target.least_subgroup_size,
                  " (minSubgroupSize)");
  }
  if (subgroup_size || cooperates(function, function.body)) {
    writer.dispatch(groups, size);
    invoke(writer.coordinate(Coordinate::group), writer.coordinate(Coordinate::invocation));
  } else {
    // They keep their order, in workgroups of a size that suits the device.
    for_each_invocation(writer, checked_multiply(groups, size), [&](Expr number) {
      const Exprs digits = writer.delinearize(number, {groups, size});
      invoke(digits[0], digits[1]);
    });
  }
  Kernel kernel = writer.finish_kernel("shader");
  kernel.selects = report.selects;
  kernel.mask_operations = report.mask_operations;
  kernel.shares_buffers = true;
  kernel.is_coherent = shader.is_coherent;
  return kernel;
}

} // namespace sennit::vulkan
