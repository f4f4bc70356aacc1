// Sizes, push constants and workgroup counts are all constants of the function that is made here.
#include "import/shader/dispatch.hpp"

#include "base/error.hpp"
#include "import/shader/control.hpp"
#include "import/shader/features.hpp"
#include "import/shader/images.hpp"
#include "import/shader/subgroups.hpp"
#include "import/shader/tensors.hpp"
#include "kernel/subgroups.hpp"

#include <algorithm>
#include <bit>

namespace sennit::import::shader {
namespace {

using spv::BuiltIn;
using spv::StorageClass;
using Bounds = std::vector<std::optional<Bound>>;

/// One quad.
constexpr int smallest_subgroup = 4;

/// A function, and what it does with memory.
struct Translation {
  kernel::Function function;
  /// By buffer parameter: as `BufferParameter::resource`.
  std::vector<size_t> resources;
  std::vector<Tensor> tables;
  std::set<size_t> read;
  std::set<size_t> written;
  std::optional<Box> storing;
  /// What every invocation stores.
  Stripes stripes;
};

/// Declares the function's ids, and gives the value of each built-in variable.
std::map<BuiltIn, Exprs> declare_ids(Context& c, const Dispatch& call, const Box& invocations) {
  std::map<BuiltIn, Exprs> ids;
  const auto declare = [&](BuiltIn id, BuiltIn count, int64_t extent) {
    const Expr parameter = c.builder.parameter({ElementType::i32});
    c.ranges.bound(parameter, {0, extent - 1.0L});
    ids[id].push_back(parameter);
    ids[count].push_back(c.integer(extent));
  };
  for (const int64_t count : call.groups) {
    declare(BuiltIn::WorkgroupId, BuiltIn::NumWorkgroups, count);
  }
  for (const int64_t size : c.program.group_size) {
    declare(BuiltIn::LocalInvocationId, BuiltIn::WorkgroupSize, size);
  }
  Expr index = c.integer(0);
  int64_t stride = 1;
  for (size_t axis = 0; axis < invocations.size(); ++axis) {
    const int64_t size = c.program.group_size.at(axis);
    Expr& group = ids[BuiltIn::WorkgroupId][axis];
    Expr& local = ids[BuiltIn::LocalInvocationId][axis];
    const Expr global = size == 1 ? group : group * size + local;
    c.ranges.bound(global, invocations.at(axis));
    ids[BuiltIn::GlobalInvocationId].push_back(c.ranges.fold(global));
    group = c.ranges.fold(group);
    local = c.ranges.fold(local);
    index = index + local * stride;
    stride *= size;
  }
  ids[BuiltIn::LocalInvocationIndex] = {index};
  c.invocation = index;
  c.subgroup_size = call.subgroup_size;
  return ids;
}

/// Bytes that were not given are zero.
Exprs read_push_constants(Context& c, const Dispatch& call) {
  const std::vector<std::byte>& bytes = call.push_constants;
  Exprs scalars;
  for (const Place& place :
       Place{&c.program.type_of(c.program.push_constants).part(), true}.scalars()) {
    const ElementType type = place.type->value_type();
    const bool is_given = place.offset + size_of(type) <= bytes.size();
    const Expr value = c.builder.constant(is_given ? Scalar::load(type, &bytes[place.offset], 0)
                                                   : Scalar{type, 0});
    scalars.push_back(call.hides_push_constants ? c.builder.load(c.buffers.table({value}), 0)
                                                : value);
  }
  return scalars;
}

void declare_globals(Context& c, const Dispatch& call, const std::map<BuiltIn, Exprs>& ids) {
  const Program& program = c.program;
  for (const Id variable : program.globals) {
    const StorageClass storage = program.storage_of(variable);
    if (storage == StorageClass::Input) {
      const BuiltIn name{*program.module.decoration(variable, spv::Decoration::BuiltIn)};
      Exprs id = is_subgroup_built_in(name) ? subgroup_built_in(c, name) : ids.at(name);
      const Type& type = program.type_of(variable).part();
      require(type.size == std::ssize(id) && type.element && type.value_type() == ElementType::i32,
              "a built-in variable cannot have the type ", describe(type));
      set_contents(c, variable, std::move(id));
    } else if (storage == StorageClass::PushConstant) {
      set_contents(c, variable, read_push_constants(c, call));
    } else if (storage == StorageClass::Private) {
      declare(c, variable);
    } else if (storage == StorageClass::Workgroup &&
               program.module.definition(variable).operands.size() > 1) {
      const auto [x, y, z] = program.group_size;
      clear_shared(c, variable, c.invocation, x * y * z);
    }
  }
}

/// The function is right for the `invocations` only.
Translation translate(const Program& program, const Dispatch& call, const Bounds& bounds,
                      const Box& invocations) {
  Lessons lessons;
  return settle(lessons, [&] {
    Context c(program, lessons, bounds);
    const std::map<BuiltIn, Exprs> ids = declare_ids(c, call, invocations);
    Buffers& buffers = c.buffers;
    buffers.global_id = ids.at(BuiltIn::GlobalInvocationId);
    declare_globals(c, call, ids);
    run_function(c, program.entry, {});
    std::vector<size_t> resources;
    std::ranges::transform(buffers.parameters, std::back_inserter(resources),
                           &BufferParameter::resource);
    return Translation{c.builder.finish(), resources,       buffers.tables, buffers.read,
                       buffers.written,    buffers.storing, buffers.stripes};
  });
}

Box whole_grid(const Program& program, const Dispatch& call) {
  Box box;
  for (size_t axis = 0; axis < box.size(); ++axis) {
    const int64_t extent = call.groups.at(axis) * program.group_size.at(axis);
    if (extent > std::numeric_limits<int32_t>::max()) {
      fail_unsupported("a dispatch of ", extent, " invocations along one axis: fewer than 2^31 ",
                       "are supported");
    }
    box.at(axis) = {0, extent - 1.0L};
  }
  return box;
}

/// The resources whose earlier contents do not matter. A shader's guard against the grid's overhang
/// makes all its stores conditional, so this looks at it again without those invocations.
std::set<size_t> find_overwritten(const Program& program, const Dispatch& call,
                                  const Bounds& bounds, const Translation& translation) {
  std::set<size_t> overwritten;
  std::ranges::set_difference(translation.written, translation.read,
                              std::inserter(overwritten, overwritten.end()));
  if (overwritten.empty()) {
    return {};
  }
  const Box& box = *translation.storing;
  const Stripes stripes = box == whole_grid(program, call)
                              ? translation.stripes
                              : translate(program, call, bounds, box).stripes;
  std::erase_if(overwritten, [&](size_t resource) {
    return !covers(stripes, box, resource, static_cast<int64_t>(bounds[resource]->type.bytes()));
  });
  return overwritten;
}

/// For each resource, its position among the arguments.
std::vector<std::optional<size_t>> match_arguments(const Program& program, const Dispatch& call) {
  std::vector<std::optional<size_t>> positions;
  for (const Resource& resource : program.resources) {
    std::optional<size_t>& position = positions.emplace_back();
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const DescriptorBinding binding = call.arguments[i].binding;
      if (binding.set == resource.binding.set && binding.binding == resource.binding.binding) {
        position = i;
      }
    }
  }
  return positions;
}

Bound bind(const Program& program, const Resource& resource, Bound bound) {
  with_context(describe(resource), [&] {
    if (resource.is_image()) {
      check_image(program, resource, bound);
    } else if (resource.kind == Resource::Kind::tensor) {
      check_tensor(program, resource, bound);
    }
  });
  return bound;
}

graph::NodeId starting_value(graph::Builder& builder, const Argument& argument) {
  if (const auto* type = std::get_if<TensorType>(&argument.contents)) {
    return builder.broadcast(builder.scalar({type->element, 0}), type->shape);
  }
  return std::get<graph::NodeId>(argument.contents);
}

} // namespace

graph::NodeIds dispatch(graph::Builder& builder, const Program& program, const Dispatch& call) {
  require_supported(program);
  require(call.subgroup_size >= smallest_subgroup &&
              call.subgroup_size <= kernel::largest_subgroup &&
              std::has_single_bit<unsigned>(call.subgroup_size),
          "the subgroup size is ", call.subgroup_size, ", expected 4, 8, 16 or 32");
  graph::NodeIds values;
  for (const Argument& argument : call.arguments) {
    values.push_back(starting_value(builder, argument));
  }
  const std::vector<std::optional<size_t>> positions = match_arguments(program, call);
  Bounds bounds(positions.size());
  for (size_t i = 0; i < positions.size(); ++i) {
    if (const std::optional<size_t> position = positions[i]) {
      bounds[i] = bind(program, program.resources[i],
                       {builder.type(values[*position]), call.arguments[*position].sampler,
                        call.arguments[*position].format});
    }
  }
  if (std::ranges::count(call.groups, 0U) != 0) {
    return values;
  }
  Translation translation = translate(program, call, bounds, whole_grid(program, call));
  if (translation.written.empty()) {
    return values;
  }
  const std::set<size_t> overwritten = find_overwritten(program, call, bounds, translation);

  graph::NodeIds operands = values;
  for (const Tensor& table : translation.tables) {
    operands.push_back(builder.constant(table));
  }
  graph::Shader shader{std::make_shared<const kernel::Function>(std::move(translation.function)),
                       {call.groups[0], call.groups[1], call.groups[2]},
                       program.group_size};
  shader.flushes_denormals = true;
  shader.is_coherent = program.coherence != Coherence::none;
  for (const size_t resource : translation.written) {
    shader.outputs.push_back({bounds[resource]->type,
                              overwritten.contains(resource) ? std::nullopt : positions[resource]});
  }
  const std::set<size_t>& written = translation.written;
  for (const size_t resource : translation.resources) {
    if (const auto output = written.find(resource); output != written.end()) {
      shader.buffers.push_back(operands.size() + std::distance(written.begin(), output));
    } else {
      const bool is_table = resource >= positions.size();
      shader.buffers.push_back(is_table ? values.size() + resource - positions.size()
                                        : *positions[resource]);
    }
  }
  const graph::NodeIds results = builder.shader(std::move(shader), operands);
  for (size_t i = 0; const size_t resource : written) {
    values[*positions[resource]] = results[i++];
  }
  return values;
}

} // namespace sennit::import::shader
