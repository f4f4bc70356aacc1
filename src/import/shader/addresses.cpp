// Ranges tell which buffers an address may lie in. Each of those gets an access under a mask.
#include "import/shader/addresses.hpp"

#include "base/error.hpp"
#include "import/shader/numbers.hpp"

#include <bit>

namespace sennit::import::shader {
namespace {

using spirv::Instruction;
using spv::Op;

/// Whether the first index of the chain steps over whole pointees.
bool has_element_index(Op chain) {
  return chain == Op::OpPtrAccessChain || chain == Op::OpInBoundsPtrAccessChain;
}

/// Calls `step` with each index that is not a member's, and its stride. Gives what the chain points
/// to if all those are zero.
Place walk(const Program& program, const Instruction& chain,
           const std::function<void(Id index, int64_t stride)>& step);

/// A matrix's layout is told by the member that holds it, and so by the chains that lead there.
Place place_of(const Program& program, Id pointer) {
  const Instruction& definition = program.module.definition(pointer);
  Place place{&program.pointee_of(pointer), true};
  const bool is_chain =
      definition.op == Op::OpAccessChain || definition.op == Op::OpInBoundsAccessChain;
  if (is_chain && !place.type->is_scalar() && !place.type->is_struct()) {
    place.matrix = walk(program, definition, [](Id, int64_t) {}).matrix;
  }
  return place;
}

Place walk(const Program& program, const Instruction& chain,
           const std::function<void(Id index, int64_t stride)>& step) {
  const Id base = chain.operand(0);
  std::span<const Id> indices = chain.operands.subspan(1);
  if (has_element_index(chain.op)) {
    const auto stride =
        program.module.decoration(program.type_of(base).id, spv::Decoration::ArrayStride);
    require(stride.has_value(), "the pointer %", base, " has no stride");
    step(chain.operand(1), *stride);
    indices = indices.subspan(1);
  }
  // Only a chain that leads deeper into the type asks for the one before, which bounds the
  // recursion.
  Place place = indices.empty() ? Place{&program.pointee_of(base), true} : place_of(program, base);
  for (const Id index : indices) {
    if (place.type->is_struct()) {
      place = place.part(program.constants.scalar(index).to_integer());
    } else {
      step(index, place.stride());
      place = place.part(0);
    }
  }
  return place;
}

struct Target {
  size_t resource = 0;
  Access access;
};

/// Where the scalar at `place`, counted from `pointer`, may be.
std::vector<Target> find_targets(Context& c, Id pointer, const Place& place, bool writes) {
  require(c.has_memory, "the function '", c.program.name, "' uses a buffer device address");
  const ElementType element = *place.type->element;
  require(element != ElementType::boolean, "a buffer cannot hold booleans");
  const Expr address = c.scalar(pointer) + place.offset;
  const Range range = c.ranges(address);
  c.spend(c.program.resources.size());
  std::vector<Target> targets;
  for (size_t i = 0; i < c.program.resources.size(); ++i) {
    const Resource& resource = c.program.resources[i];
    if (!resource.is_buffer() || (writes && !resource.is_writable) || range.high < address_of(i)) {
      continue;
    }
    const auto bytes = static_cast<int64_t>(c.buffers.bound(i).type.bytes());
    if (range.low < address_of(i) + bytes) {
      const Expr index = (address - address_of(i)) >> std::countr_zero(size_of(element));
      const int64_t count = bytes / static_cast<int64_t>(size_of(element));
      targets.push_back({i, c.buffers.locate(i, element, {{index, count, 1}})});
    }
  }
  return targets;
}

} // namespace

Expr follow_access_chain(Context& context, const Instruction& chain) {
  Expr address = context.scalar(chain.operand(0));
  const Place place = walk(context.program, chain, [&](Id index, int64_t stride) {
    address = address + convert(context.scalar(index), ElementType::i64) * stride;
  });
  return address + place.offset;
}

Exprs load_at_address(Context& context, Id pointer) {
  Exprs scalars;
  for (const Place& place : place_of(context.program, pointer).scalars()) {
    const ElementType type = place.type->value_type();
    Expr value;
    for (const auto& [resource, access] : find_targets(context, pointer, place, false)) {
      const Expr found =
          reinterpret(context.buffers.load(resource, *place.type->element, access), type);
      value = value ? select(access.mask, found, value) : found;
    }
    scalars.push_back(value ? value : context.builder.as({type}, 0));
  }
  return scalars;
}

void store_at_address(Context& context, Id pointer, const Exprs& scalars) {
  for (size_t i = 0; const Place& place : place_of(context.program, pointer).scalars()) {
    const Expr value = reinterpret(scalars.at(i++), *place.type->element);
    for (const auto& [resource, access] : find_targets(context, pointer, place, true)) {
      context.buffers.store(resource, access, value);
    }
  }
}

std::vector<AtomicTarget> find_atomic_targets_at_address(Context& context, Id pointer) {
  const Place place = place_of(context.program, pointer);
  std::vector<AtomicTarget> targets;
  for (const auto& [resource, access] : find_targets(context, pointer, place, true)) {
    targets.push_back({context.buffers.update(resource, *place.type->element), access});
  }
  return targets;
}

} // namespace sennit::import::shader
