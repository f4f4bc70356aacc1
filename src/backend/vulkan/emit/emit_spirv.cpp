#include "backend/vulkan/emit/emit_spirv.hpp"

#include "backend/vulkan/emit/control.hpp"
#include "backend/vulkan/emit/matrices.hpp"
#include "backend/vulkan/emit/requirements.hpp"
#include "base/error.hpp"
#include "kernel/operations.hpp"

namespace sennit::vulkan {
namespace {

using kernel::Instruction;
using kernel::Op;
using kernel::Region;
using kernel::Value;
using Values = std::span<const Value>;
using enum ElementType;

Ids with_front(Id front, Ids rest) {
  rest.insert(rest.begin(), front);
  return rest;
}

Ids without_front(const Ids& ids) {
  return {ids.begin() + 1, ids.end()};
}

class Emitter {
public:
  Emitter(const kernel::Function& function, const Facts& facts, const ShaderLayout& layout,
          const Target& target)
      : function_(function), facts_(facts), target_(target), scalars_(writer_, target),
        memory_(writer_, scalars_, function, facts, layout, target),
        matrices_(writer_, scalars_, memory_), lanes_(function.types.size()),
        low_words_(function.types.size()) {}

  Module run(const ShaderLayout& layout) {
    if (target_.can_preserve_nans) {
      set_float_mode(spv::ExecutionMode::SignedZeroInfNanPreserve,
                     spv::Capability::SignedZeroInfNanPreserve,
                     target_.can_preserve_f16_nans && target_.has_f16 ? 16 : 32);
    }
    if (layout.preserves_denormals && target_.can_preserve_denormals) {
      writer_.set_float_mode(spv::ExecutionMode::DenormPreserve, spv::Capability::DenormPreserve,
                             32);
    }
    for (size_t i = 0; i < coordinate_count; ++i) {
      lanes_[function_.body.parameters[i].id] = {memory_.coordinate(static_cast<Coordinate>(i))};
    }
    Word next_argument = 1;
    for (const Value parameter : Values(function_.body.parameters).subspan(coordinate_count)) {
      if (!function_.type_of(parameter).is_buffer()) {
        lanes_[parameter.id] = {memory_.push_constant(next_argument++)};
      }
    }
    emit_body(function_.body);
    return writer_.finish(layout.group_size);
  }

private:
  ElementType element_of(Value value) const { return function_.type_of(value).element; }
  size_t count_of(Value value) const { return function_.type_of(value).lanes; }
  const Ids& lanes(Value value) const { return lanes_[value.id]; }

  /// The lanes of all values in a row, which is how they pass between blocks.
  Ids flatten(Values values) const {
    Ids ids;
    for (const Value value : values) {
      ids.insert(ids.end(), lanes(value).begin(), lanes(value).end());
    }
    return ids;
  }

  Ids lane_types(Values values) {
    Ids types;
    for (const Value value : values) {
      types.insert(types.end(), count_of(value), scalars_.type(element_of(value)));
    }
    return types;
  }

  void bind(Values values, const Ids& ids) {
    auto next = ids.begin();
    for (const Value value : values) {
      lanes_[value.id].assign(next, next + count_of(value));
      next += count_of(value);
    }
  }

  template <typename Make>
  static Ids each_lane(size_t count, const Make& make) {
    Ids ids;
    for (size_t lane = 0; lane < count; ++lane) {
      ids.push_back(make(lane));
    }
    return ids;
  }

  /// Returns what the region yields.
  Ids emit_body(const Region& region) {
    for (const Instruction& instruction : region.blocks[0].body()) {
      if (instruction.op == Op::allocate) {
        memory_.allocate(instruction);
        continue;
      }
      if (describe(instruction.op).op_class == kernel::OpClass::matrix) {
        emit_matrix_operation(instruction);
        continue;
      }
      if (has_effect(instruction)) {
        matrices_.forget_factors();
      }
      bind(instruction.results, emit(instruction));
      if (instruction.results.size() == 1 &&
          function_.type_of(instruction.results[0]) == kernel::index_type) {
        low_words_[instruction.results[0].id] = compute_low_word(instruction);
      }
    }
    matrices_.forget_factors();
    return flatten(region.yielded());
  }

  void emit_matrix_operation(const Instruction& instruction) {
    const Values operands = instruction.operands;
    const std::vector<int64_t>& numbers = instruction.immediates;
    const auto address = [&](size_t i) { return address_of(operands[i], operands[i + 1]); };
    if (instruction.op == Op::matrix) {
      const Value matrix = instruction.results[0];
      matrices_.define(matrix, element_of(matrix), numbers[0], numbers[1]);
    } else if (instruction.op == Op::matrix_store) {
      matrices_.store(operands[0], address(1), numbers[0]);
    } else {
      matrices_.multiply_add(operands[0], address(1), address(3), numbers[0], numbers[1]);
    }
  }

  /// The low 32 bits of an integer. Where nothing else of an i64 is used, none is left in the end.
  Id low_word(Value value, size_t lane = 0) {
    const Id known = low_words_[value.id];
    return known ? known : scalars_.convert(lanes(value)[lane], element_of(value), i32);
  }

  /// None if they do not follow from the low bits of the operands.
  Id compute_low_word(const Instruction& instruction) {
    const Values operands = instruction.operands;
    switch (instruction.op) {
    case Op::constant:
      return scalars_.word(instruction.immediates[0]);
    case Op::convert:
      return is_integer(element_of(operands[0])) ? low_word(operands[0]) : Id{};
    case Op::add:
    case Op::subtract:
    case Op::multiply:
      return scalars_.apply(instruction.op, i32, {low_word(operands[0]), low_word(operands[1])});
    case Op::shift_right:
      return facts_.constant_of(operands[1]) == Scalar{i64, 32} ? high_word(operands[0]) : Id{};
    default:
      return {};
    }
  }

  /// None but for a product of two i32, which is how integer networks rescale.
  Id high_word(Value value) {
    const Instruction* product = facts_.definition(value, Op::multiply);
    if (product == nullptr || !facts_.fits_32_bits(product->operands[0]) ||
        !facts_.fits_32_bits(product->operands[1])) {
      return {};
    }
    return scalars_.multiply_high(low_word(product->operands[0]), low_word(product->operands[1]));
  }

  Ids emit(const Instruction& instruction) {
    const Op op = instruction.op;
    const Values operands = instruction.operands;
    if (is_lane_wise(op)) {
      return each_lane(count_of(operands[0]), [&](size_t lane) {
        return scalars_.apply(op, element_of(operands.back()), lane_of(operands, lane));
      });
    }
    if (is_access(op)) {
      return emit_access(instruction);
    }
    switch (op) {
    case Op::loop:
      return emit_loop(instruction);
    case Op::repeat:
      return emit_repeat(instruction);
    case Op::if_else:
      return emit_selection(
          writer_, lanes(operands[0])[0], lane_types(instruction.results),
          [&] { return emit_body(instruction.regions[0]); },
          [&] { return emit_body(instruction.regions[1]); });
    case Op::barrier:
    case Op::subgroup_barrier:
      memory_.barrier(op == Op::barrier ? spv::Scope::Workgroup : spv::Scope::Subgroup);
      return {};
    case Op::workgroup_fence:
    case Op::device_fence:
      memory_.fence(op == Op::device_fence ? spv::Scope::Device : spv::Scope::Workgroup);
      return {};
    default:
      return emit_value(instruction, instruction.results[0]);
    }
  }

  Ids lane_of(Values values, size_t lane) const {
    return each_lane(values.size(), [&](size_t i) { return lanes(values[i])[lane]; });
  }

  Ids emit_value(const Instruction& instruction, Value result) {
    const Values operands = instruction.operands;
    switch (instruction.op) {
    case Op::constant:
      return Ids(count_of(result), scalars_.constant(*facts_.constant_of(result)));
    case Op::convert:
      return emit_conversion(operands[0], element_of(result));
    case Op::bit_cast:
      return scalars_.reinterpret(lanes(operands[0]), element_of(operands[0]), element_of(result));
    case Op::splat:
      return Ids(count_of(result), lanes(operands[0])[0]);
    case Op::shuffle:
    case Op::extract:
      return each_lane(count_of(result), [&, all = flatten(operands)](size_t lane) {
        return all[instruction.immediates[lane]];
      });
    case Op::dot:
      return emit_dot(operands[0], operands[1], operands[2]);
    case Op::subgroup_reduce:
      return {scalars_.reduce_subgroup(static_cast<Op>(instruction.immediates[0]),
                                       element_of(result), lanes(operands[0])[0])};
    case Op::subgroup_ballot:
      return {scalars_.ballot(lanes(operands[0])[0], first_of_subgroup(instruction),
                              instruction.immediates[0])};
    case Op::subgroup_shuffle:
      return {scalars_.shuffle_subgroup(
          lanes(operands[0])[0],
          scalars_.apply(Op::add, u32, {first_of_subgroup(instruction), lanes(operands[1])[0]}))};
    default:
      fail_unsupported(describe(instruction.op).name, " is not supported on Vulkan");
    }
  }

  /// One of the device's subgroups holds several of the operation's, side by side.
  Id first_of_subgroup(const Instruction& operation) {
    const Value lane = function_.body.parameters[static_cast<size_t>(Coordinate::subgroup_lane)];
    return scalars_.apply(Op::bit_and, u32,
                          {lanes(lane)[0], scalars_.word(-operation.immediates[0])});
  }

  Ids emit_conversion(Value value, ElementType element) {
    if (element == f16) {
      if (Ids sums = emit_half_multiply_add(value); !sums.empty()) {
        return sums;
      }
      if (target_.can_round_to_even) {
        set_float_mode(spv::ExecutionMode::RoundingModeRTE, spv::Capability::RoundingModeRTE, 16);
      }
    }
    const bool truncates = is_integer(element) && size_of(element) <= 4 && low_words_[value.id];
    return each_lane(count_of(value), [&](size_t lane) {
      return truncates ? scalars_.convert(low_word(value), i32, element)
                       : scalars_.convert(lanes(value)[lane], element_of(value), element);
    });
  }

  /// For all widths from `narrowest` on, since some devices have one mode for all.
  void set_float_mode(spv::ExecutionMode mode, spv::Capability capability, Word narrowest) {
    for (Word width = narrowest; width <= (target_.has_f64 ? 64 : 32); width *= 2) {
      writer_.set_float_mode(mode, capability, width);
    }
  }

  /// The f16 lanes that an f32 vector was widened from, or none.
  Ids half_lanes(Value value) {
    const Instruction* widening = facts_.definition(value, Op::convert);
    if (widening != nullptr && element_of(widening->operands[0]) == f16) {
      return lanes(widening->operands[0]);
    }
    const bool is_zero = facts_.constant_of(value) == Scalar{f32, 0};
    return is_zero ? Ids(count_of(value), scalars_.constant({f16, 0})) : Ids{};
  }

  /// None unless `value` is a multiply-add of widened f16 vectors.
  Ids emit_half_multiply_add(Value value) {
    const Instruction* sum = facts_.definition(value, Op::multiply_add);
    const size_t count = count_of(value);
    if (sum == nullptr || count < 2 || count > 4) {
      return {};
    }
    Ids vectors;
    for (const Value operand : sum->operands) {
      const Ids halves = half_lanes(operand);
      if (halves.empty()) {
        return {};
      }
      vectors.push_back(scalars_.join(halves, f16));
    }
    return scalars_.split(scalars_.apply(Op::multiply_add, f16, vectors, count), f16, count);
  }

  Ids emit_dot(Value sums, Value a, Value b) {
    ensure(element_of(b) == i8, "SPIR-V has no packed dot product of ", element_of(b));
    const Ids a_words = scalars_.reinterpret(lanes(a), element_of(a), u32);
    const Ids b_words = scalars_.reinterpret(lanes(b), i8, u32);
    return each_lane(count_of(sums), [&](size_t lane) {
      return scalars_.dot(lanes(sums)[lane], a_words[lane], b_words[lane], element_of(a) == i8);
    });
  }

  /// The builder has moved the constant of a sum outwards, where it can be split off.
  Address address_of(Value buffer, Value index) {
    const Instruction* widening = facts_.definition(index, Op::convert);
    if (widening != nullptr && element_of(widening->operands[0]) == i32) {
      index = widening->operands[0];
    }
    int64_t displacement = 0;
    if (const Instruction* sum = facts_.definition(index, Op::add)) {
      if (const std::optional<Scalar> known = facts_.constant_of(sum->operands[1])) {
        displacement = known->converted(i32).to_integer();
        index = sum->operands[0];
      }
    }
    return {buffer, low_word(index), displacement, facts_.multiple(index)};
  }

  Ids emit_access(const Instruction& access) {
    const Value buffer = access.operands[0];
    const Value index = access.operands[1];
    const Value mask = mask_of(access);
    const size_t count = count_of(access.results.empty() ? access.operands[2] : access.results[0]);
    if (!mask && access.op == Op::load) {
      return memory_.load(address_of(buffer, index), count);
    }
    if (!mask && access.op == Op::store) {
      memory_.store(address_of(buffer, index), lanes(access.operands[2]));
      return {};
    }
    const Ids types(access.results.size(), scalars_.type(element_of(buffer)));
    const auto zeros = [&] {
      return Ids(types.size(), scalars_.constant({element_of(buffer), 0}));
    };
    Ids results;
    for (size_t lane = 0; lane < count; ++lane) {
      const auto touch = [&] { return access_lane(access, lane); };
      const Ids result =
          mask ? emit_selection(writer_, lanes(mask)[lane], types, touch, zeros) : touch();
      results.insert(results.end(), result.begin(), result.end());
    }
    return results;
  }

  Ids access_lane(const Instruction& access, size_t lane) {
    const Value index = access.operands[1];
    Address address{access.operands[0]};
    if (count_of(index) == 1) {
      address = address_of(address.buffer, index);
      address.displacement += lane;
    } else {
      address.variable = low_word(index, lane);
    }
    const Ids data = lane_of(Values(access.operands).subspan(2), lane);
    if (access.op == Op::atomic) {
      return {memory_.atomic(address, static_cast<kernel::Atomic>(access.immediates[0]), data[0])};
    }
    if (access.op == Op::compare_exchange) {
      return {memory_.compare_exchange(address, data[0], data[1])};
    }
    if (!access.results.empty()) {
      return memory_.load(address, 1);
    }
    memory_.store(address, {data[0]});
    return {};
  }

  Ids emit_loop(const Instruction& loop) {
    const Region& body = loop.regions[0];
    const Value counter = body.parameters[0];
    const ElementType element = facts_.has_narrow_counter(loop) ? i32 : i64;
    const auto bound = [&](size_t i) {
      return element == i32 ? low_word(loop.operands[i]) : lanes(loop.operands[i])[0];
    };
    const auto goes_on = [&](const Ids& current) {
      return scalars_.apply(Op::less, element, {current[0], bound(1)});
    };
    const auto round = [&](const Ids& current) {
      bind(body.parameters,
           with_front(scalars_.convert(current[0], element, i64), without_front(current)));
      low_words_[counter.id] = scalars_.convert(current[0], element, i32);
      const Ids yielded = emit_body(body);
      return with_front(scalars_.apply(Op::add, element, {current[0], bound(2)}), yielded);
    };
    const Ids initial = flatten(Values(loop.operands).subspan(kernel::loop_bounds));
    return without_front(emit_while(writer_,
                                    with_front(scalars_.type(element), lane_types(loop.results)),
                                    with_front(bound(0), initial), goes_on, round));
  }

  Ids emit_repeat(const Instruction& repeat) {
    const Region& body = repeat.regions[0];
    const auto round = [&](const Ids& current) {
      bind(body.parameters, without_front(current));
      return emit_body(body);
    };
    return without_front(emit_while(
        writer_, lane_types(body.yielded()),
        with_front(scalars_.constant({boolean, 1}), flatten(repeat.operands)),
        [](const Ids& current) { return current[0]; }, round));
  }

  const kernel::Function& function_;
  const Facts& facts_;
  const Target& target_;
  ModuleWriter writer_;
  ScalarWriter scalars_;
  MemoryWriter memory_;
  MatrixWriter matrices_;
  /// By value, as is the next.
  std::vector<Ids> lanes_;
  Ids low_words_;
};

} // namespace

std::vector<uint32_t> emit_spirv(const kernel::Function& function, const ShaderLayout& layout,
                                 const Target& target) {
  const Facts facts(function);
  require_limits(facts, layout.group_size, target);
  Module shader = Emitter(function, facts, layout, target).run(layout);
  require_features(shader.capabilities, target);
  return std::move(shader.words);
}

} // namespace sennit::vulkan
