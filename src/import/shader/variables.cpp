// Resolves a pointer to a place and its steps, and then reads or writes a list, a table or memory.
#include "import/shader/variables.hpp"

#include "base/error.hpp"
#include "import/shader/numbers.hpp"

#include <algorithm>
#include <utility>

namespace sennit::import::shader {
namespace {

/// Up to so many elements, a chain of selects beats a gather.
constexpr int64_t most_choices = 16;
constexpr int64_t largest_allocation = 1 << 22;
constexpr size_t scalars_copied_in_step = 16;

/// Where a pointer points: at `place`, moved by the steps.
struct Address {
  Id variable = 0;
  const Type* whole = nullptr;
  std::optional<size_t> resource;
  Place place;
  std::vector<Step> steps;
};

int64_t bytes_from(Context& context, const Address& address) {
  const auto bytes = static_cast<int64_t>(context.buffers.bound(*address.resource).type.bytes());
  return std::max<int64_t>(bytes - address.place.offset, 0);
}

Address resolve(Context& context, const Value& pointer) {
  if (pointer.variable == 0) {
    fail_unsupported("null and undefined pointers are not supported");
  }
  Address address{pointer.variable, &context.program.type_of(pointer.variable).part()};
  if (const auto found = context.program.resource_of.find(pointer.variable);
      found != context.program.resource_of.end()) {
    address.resource = found->second;
  }
  Place& place = address.place = {address.whole, address.resource.has_value()};
  for (const Expr index : pointer.scalars) {
    if (place.type->is_struct()) {
      const std::optional<Scalar> member = context.builder.constant_of(index);
      require(member && std::cmp_less(member->bits, place.type->count),
              "a pointer names no member of ", describe(*place.type));
      place = place.part(member->to_integer());
      continue;
    }
    int64_t count = place.type->count;
    if (count == 0 && address.resource) {
      // A last element that is only partly there is left to the check of the whole offset.
      count = divide_up(bytes_from(context, address), place.stride());
    }
    address.steps.push_back({index, count, place.stride()});
    place = place.part(0);
  }
  return address;
}

/// A variable of several types is kept as integers, so that neighbouring members share a buffer.
ElementType stored_type(const Address& address, const Place& scalar) {
  const ElementType element = *scalar.type->element;
  if (element == ElementType::boolean) {
    return ElementType::u32;
  }
  return address.whole->element ? element : integer_of_size(size_of(element), false);
}

Access locate_scalar(Context& context, const Address& address, const Place& scalar) {
  if (!address.resource) {
    return locate(context.builder, context.ranges, address.steps, scalar.offset,
                  address.whole->size);
  }
  const ElementType type = stored_type(address, scalar);
  const auto in_elements = [&](int64_t bytes) {
    const auto size = static_cast<int64_t>(size_of(type));
    require(bytes % size == 0, "an element of ", context.program.resources[*address.resource].name,
            " is not aligned");
    return bytes / size;
  };
  std::vector<Step> steps = address.steps;
  for (Step& step : steps) {
    step.stride = in_elements(step.stride);
  }
  return context.buffers.locate(*address.resource, type, steps, in_elements(scalar.offset));
}

Expr allocation(Context& context, const Address& address, const Place& scalar) {
  const ElementType type = stored_type(address, scalar);
  Expr& buffer = context.allocations[{address.variable, size_of(type)}];
  if (!buffer) {
    if (address.whole->size > largest_allocation) {
      fail_resource("the variable ", context.program.module.name(address.variable, "?"), " has ",
                    address.whole->size, " numbers, but at most ", largest_allocation, " fit");
    }
    const bool is_shared =
        context.program.storage_of(address.variable) == spv::StorageClass::Workgroup;
    buffer = context.builder.allocate(is_shared ? kernel::AddressSpace::workgroup
                                                : kernel::AddressSpace::invocation,
                                      type, address.whole->size);
  }
  return buffer;
}

/// One of the offsets that an address may have, and when it has it.
struct Choice {
  int64_t offset = 0;
  Expr condition;
};

/// The indices of a step that are both possible and in bounds, as a begin and an end.
std::pair<int64_t, int64_t> possible_indices(Context& context, const Step& step) {
  const Range range = context.ranges(step.index);
  const auto within = [&](long double index) {
    return static_cast<int64_t>(std::clamp<long double>(index, 0, step.count));
  };
  return {within(range.low), within(range.high + 1)};
}

bool has_many_choices(Context& context, const Address& address) {
  int64_t count = 1;
  for (const Step& step : address.steps) {
    const auto [begin, end] = possible_indices(context, step);
    count *= end - begin;
  }
  return count > most_choices && context.has_memory;
}

std::vector<Choice> list_choices(Context& context, const Address& address) {
  std::vector<Choice> choices{
      {address.place.offset, context.builder.as(kernel::condition_type, 1)}};
  for (const Step& step : address.steps) {
    const auto [begin, end] = possible_indices(context, step);
    context.spend(choices.size() * (end - begin) * (1 + address.place.type->size));
    std::vector<Choice> finer;
    for (const auto& [offset, condition] : choices) {
      for (int64_t i = begin; i < end; ++i) {
        finer.push_back(
            {offset + i * step.stride, condition & context.ranges.fold(equal(step.index, i))});
      }
    }
    choices = std::move(finer);
  }
  return choices;
}

/// Lets the attempt go on without the list, whose contents are lost: it is made again anyway.
/// Returns false for push constants, which have to stay one.
bool move_to_memory(Context& context, Id variable) {
  if (context.program.storage_of(variable) == spv::StorageClass::PushConstant) {
    return false;
  }
  if (context.lessons.variables_in_memory.insert(variable).second) {
    ++context.lessons.count;
  }
  context.values.erase(variable);
  return true;
}

bool is_table(const Context& context, const Address& address, const Exprs& contents) {
  return address.whole->element.value_or(ElementType::boolean) != ElementType::boolean &&
         std::ranges::all_of(
             contents, [&](Expr each) { return context.builder.constant_of(each).has_value(); });
}

Exprs load_from_table(Context& context, const Address& address, const Exprs& contents) {
  const Expr table = context.buffers.table(contents);
  Exprs scalars;
  for (const Place& scalar : address.place.scalars()) {
    scalars.push_back(load(table, locate_scalar(context, address, scalar)));
  }
  return scalars;
}

Exprs load_from_list(Context& context, const Address& address, const Exprs& contents) {
  Exprs scalars = context.zeros(*address.place.type);
  for (const auto& [offset, condition] : list_choices(context, address)) {
    for (size_t i = 0; i < scalars.size(); ++i) {
      scalars[i] = select(condition, contents[offset + i], scalars[i]);
    }
  }
  return scalars;
}

void store_to_list(Context& context, const Address& address, Exprs contents, const Exprs& scalars) {
  context.spend(contents.size() / scalars_copied_in_step);
  for (const auto& [offset, condition] : list_choices(context, address)) {
    for (size_t i = 0; i < scalars.size(); ++i) {
      contents[offset + i] = select(condition, scalars[i], contents[offset + i]);
    }
  }
  set_contents(context, address.variable, std::move(contents));
}

} // namespace

void declare(Context& context, Id variable) {
  const Type& type = context.program.type_of(variable).part();
  const spirv::Instruction& definition = context.program.module.definition(variable);
  const bool is_in_memory =
      context.lessons.variables_in_memory.contains(variable) || type.size > most_scalars_in_value;
  if (!is_in_memory || !context.has_memory) {
    set_contents(context, variable, context.zeros(type));
  }
  if (definition.operands.size() > 1) {
    store(context, {.variable = variable}, context.scalars(definition.operand(1)));
  }
}

void set_contents(Context& context, Id variable, Exprs scalars) {
  context.values[variable] = std::make_shared<const Value>(std::move(scalars));
}

void clear_shared(Context& context, Id variable, Expr invocation, int64_t invocations) {
  const Address address = resolve(context, {.variable = variable});
  context.spend(std::min(address.whole->size, most_scalars_in_value));
  std::map<size_t, Expr> buffers;
  for (const Place& scalar : address.place.scalars()) {
    buffers[size_of(stored_type(address, scalar))] = allocation(context, address, scalar);
  }
  kernel::Builder& builder = context.builder;
  builder.loop(0, address.whole->size, invocations, [&](Expr first) {
    const Expr index = first + convert(invocation, kernel::index_type.element);
    for (const auto& [size, buffer] : buffers) {
      builder.store(buffer, index, builder.as({buffer.type().element}, 0),
                    index < address.whole->size);
    }
  });
  builder.barrier();
}

Exprs load(Context& context, const Value& pointer) {
  const Address address = resolve(context, pointer);
  if (address.place.type->size == 0) {
    return {};
  }
  if (const auto list = context.values.find(pointer.variable); list != context.values.end()) {
    const Exprs& contents = list->second->scalars;
    const bool has_many = has_many_choices(context, address);
    if (has_many && is_table(context, address, contents)) {
      context.spend(contents.size());
      return load_from_table(context, address, contents);
    }
    if (!has_many || !move_to_memory(context, address.variable)) {
      return load_from_list(context, address, contents);
    }
  }
  Exprs scalars;
  for (const Place& scalar : address.place.scalars()) {
    const Access access = locate_scalar(context, address, scalar);
    const Expr stored =
        address.resource
            ? context.buffers.load(*address.resource, stored_type(address, scalar), access)
            : load(allocation(context, address, scalar), access);
    scalars.push_back(reinterpret(stored, scalar.type->value_type()));
  }
  return scalars;
}

void store(Context& context, const Value& pointer, const Exprs& scalars) {
  const Address address = resolve(context, pointer);
  require(std::ssize(scalars) == address.place.type->size, "a value of ", scalars.size(),
          " numbers is stored as ", describe(*address.place.type));
  if (scalars.empty()) {
    return;
  }
  if (const auto list = context.values.find(pointer.variable); list != context.values.end()) {
    if (!has_many_choices(context, address) || !move_to_memory(context, address.variable)) {
      store_to_list(context, address, list->second->scalars, scalars);
      return;
    }
  }
  for (size_t i = 0; const Place& scalar : address.place.scalars()) {
    const Access access = locate_scalar(context, address, scalar);
    const Expr stored = reinterpret(scalars[i++], stored_type(address, scalar));
    if (address.resource) {
      context.buffers.store(*address.resource, access, stored);
    } else {
      context.builder.store(allocation(context, address, scalar), access.index, stored,
                            access.mask);
    }
  }
}

int64_t runtime_length(Context& context, const Value& pointer, uint32_t member) {
  Address address = resolve(context, pointer);
  require(address.resource.has_value(), "only a buffer can hold a runtime array");
  address.place = address.place.part(member);
  return bytes_from(context, address) / address.place.stride();
}

void require_atomic_type(const Type& type) {
  const ElementType element = type.element.value_or(ElementType::boolean);
  if (!type.is_scalar() || !is_integer(element) || size_of(element) < sizeof(uint32_t)) {
    fail_unsupported("atomic operations are supported on 32- and 64-bit integers only");
  }
}

AtomicTarget find_atomic_target(Context& context, const Value& pointer) {
  const Address address = resolve(context, pointer);
  const Place& scalar = address.place;
  if (context.values.contains(pointer.variable)) {
    fail_unsupported("atomic operations are supported in buffers, images and shared memory only");
  }
  return {address.resource ? context.buffers.update(*address.resource, stored_type(address, scalar))
                           : allocation(context, address, scalar),
          locate_scalar(context, address, scalar)};
}

} // namespace sennit::import::shader
