#include "backend/vulkan/select/arithmetic.hpp"

namespace sennit::vulkan {

using enum ElementType;

Arithmetic choose_arithmetic(const Problem& problem, const Settings& settings) {
  if (!problem.is_integer()) {
    return {.weight = settings.f16 ? f16 : f32};
  }
  const ElementType weight = problem.weights.type.element;
  const bool has_dot = settings.target.has_integer_dot && problem.constant_weights &&
                       weight == i8 && size_of(problem.input.element_after()) == 1 &&
                       problem.channels() > 1;
  const Arithmetic plain{i32, weight, i32, has_dot, false, problem.input_zero_point};
  return has_dot && settings.target.prefers_signed_dot ? with_signed_inputs(plain, problem) : plain;
}

Arithmetic with_signed_inputs(Arithmetic arithmetic, const Problem& problem) {
  arithmetic.flips_sign = problem.input.element_after() == u8;
  arithmetic.zero_point = problem.input_zero_point - (arithmetic.flips_sign ? 128 : 0);
  return arithmetic;
}

Batch divide_batch(const Problem& problem) {
  const Sizes& weights = problem.weights.shape();
  const bool is_shared =
      problem.constant_weights || volume({weights.begin(), weights.end() - 4}) == 1;
  return is_shared ? Batch{{}, problem.batch()} : Batch{problem.batch(), {}};
}

Sizes strips_of(const Problem& problem, int64_t strip) {
  Sizes shape = divide_batch(problem).images;
  shape.insert(shape.end(), {problem.rows(), divide_up(problem.columns(), strip)});
  return shape;
}

} // namespace sennit::vulkan
