// Random numbers. Each is a hash of a key and its position, so threads share no state, and a seed
// gives the same numbers on any number of them.
#include "import/onnx/operators.hpp"
#include "kernel/math.hpp"
#include "ops/for_each_index.hpp"

#include <bit>
#include <numbers>

namespace sennit::import::onnx {
namespace {

using enum ElementType;

/// SplitMix64's finalizer, in which each bit of the result depends on every bit of `x`.
Expr mixed(Expr x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// One number of a distribution, from 64 random bits.
using Distribution = std::function<Expr(Expr bits)>;

NodeId draw(Call& call, const Sizes& shape, const Distribution& distribution) {
  constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  Builder& builder = call.builder();
  graph::Entropy stream{call.node_identity()};
  if (const std::optional<float> seed = call.attribute<float>("seed")) {
    stream.seed = std::bit_cast<uint32_t>(*seed);
  }
  const NodeId key = builder.entropy(stream);
  const Sizes line{volume(shape)};
  const NodeId numbers =
      ops::for_each_index(builder, "random", line, [&](ops::Arrays& arrays, const Exprs& at) {
        const Expr start = mixed(arrays.read(key).load({}));
        const Expr number = distribution(mixed(start + bit_cast(at[0] + 1, u64) * golden_ratio));
        arrays.write({number.type().element, line}).store(at, number);
      })[0];
  return builder.reshape(numbers, shape);
}

/// From 0 up to but without 1, from as many of the high bits as the type holds exactly.
Expr unit_interval(Expr bits, ElementType element) {
  return element == f64 ? convert(bits >> 11, f64) * 0x1p-53
                        : convert(convert(bits >> 40, i32), f32) * 0x1p-24;
}

Distribution uniform(Call& call, ElementType element) {
  const double low = call.real("low", 0);
  const double width = call.real("high", 1) - low;
  return [=](Expr bits) { return multiply_add(unit_interval(bits, element), width, low); };
}

/// By Box and Muller's transform. The radius gets 31 bits, so the tails reach 6.6 deviations.
Distribution normal(Call& call, ElementType element) {
  const float mean = call.real("mean", 0);
  const float scale = call.real("scale", 1);
  return [=](Expr bits) {
    const Expr share = (convert(convert(bits & 0x7fffffff, i32), f32) + 0.5) * 0x1p-31;
    const Expr angle = unit_interval(bits, f32) * (2 * std::numbers::pi);
    const Expr standard = square_root(log(share) * -2) * cos(angle);
    return multiply_add(convert(standard, element == f64 ? f64 : f32), scale, mean);
  };
}

/// Reads `dtype`, and makes it the type of the result.
ElementType declare_element(Call& call, ElementType fallback) {
  const std::optional<int64_t> code = call.attribute<int64_t>("dtype");
  const ElementType element = code ? element_of_code(*code) : fallback;
  call.declare_results(element);
  return element;
}

using ReadDistribution = Distribution (*)(Call&, ElementType);

NodeIds draw_floats(Call& call, const SizedType& like, ReadDistribution read) {
  const ElementType element = declare_element(call, like.element);
  require(is_float(element), "expected a type of floats, found ", element);
  return {draw(call, like.shape, read(call, element))};
}

Lowering of_given_shape(ReadDistribution read) {
  return [read](Call& call) {
    return draw_floats(call, {f32, required(call.attribute<Integers>("shape"), "shape")}, read);
  };
}

Lowering like_input(ReadDistribution read) {
  return [read](Call& call) {
    const Value& like = call.held_input(0);
    return draw_floats(call, {like.element, call.builder().shape(like.node)}, read);
  };
}

NodeId draw_shares(Call& call, const SizedType& type) {
  return draw(call, type.shape, [&](Expr bits) { return unit_interval(bits, type.element); });
}

NodeIds bernoulli(Call& call) {
  Builder& builder = call.builder();
  const NodeId chances = builder.widen(call.input(0));
  require(is_float(element_of(builder, chances)), "expected floats");
  const NodeId hits = builder.map("less", {draw_shares(call, builder.type(chances)), chances},
                                  [](const Exprs& x) { return x[0] < x[1]; });
  return {builder.convert(hits, declare_element(call, call.held_input(0).element))};
}

/// A sample is the number of classes whose running total its share of the whole has passed.
NodeIds multinomial(Call& call) {
  Builder& builder = call.builder();
  const Sizes shape = require_rank(builder, call.input(0), 2, "input");
  require(is_float(call.held_input(0).element) && shape[1] > 0, "expected floats for some classes");
  const SizedType type{declare_element(call, i32), {shape[0], call.integer("sample_size", 1)}};
  require(type.element == i32 || type.element == i64, "expected i32 or i64 as 'dtype'");
  const NodeId logits = builder.convert(call.input(0), f32);
  const NodeId chances = builder.softmax(logits, 1);
  const NodeId shares = draw_shares(call, {f64, type.shape});
  return ops::for_each_index(
      builder, "multinomial", type.shape, [&](ops::Arrays& arrays, const Exprs& at) {
        kernel::Builder& code = arrays.code();
        const ops::Array rows = arrays.read(chances);
        const Expr classes = rows.extent(1);
        const Expr zero = code.as({f64}, 0);
        const auto add = [&](Expr kind, const Exprs& sum) {
          return Exprs{sum[0] + convert(rows.load({at[0], kind}), f64)};
        };
        const Expr goal = code.loop(0, classes, 1, {zero}, add)[0] * arrays.read(shares).load(at);
        const auto count = [&](Expr kind, const Exprs& so_far) {
          const Expr sum = add(kind, so_far)[0];
          return Exprs{sum, so_far[1] + convert(sum <= goal, i64)};
        };
        const Expr passed = code.loop(0, classes - 1, 1, {zero, code.index(0)}, count)[1];
        arrays.write(type).store(at, convert(passed, type.element));
      });
}

} // namespace

OperatorTable random_operators() {
  return {
      {"Bernoulli", bernoulli},
      {"Multinomial", multinomial},
      {"RandomNormal", of_given_shape(normal)},
      {"RandomNormalLike", like_input(normal)},
      {"RandomUniform", of_given_shape(uniform)},
      {"RandomUniformLike", like_input(uniform)},
  };
}

} // namespace sennit::import::onnx
