// RESIZE, as tables of the two inputs between which each output lies.
#include "import/tosa/operators.hpp"

#include <algorithm>

namespace sennit::import::tosa {
namespace {

using enum ElementType;

constexpr int64_t extent_limit = 16384;
constexpr int64_t greatest_numerator = 2048;
constexpr int64_t most_shrinking = 16;

/// Along one axis: output i lies `fractions[i] / unit` of the way from `before[i]` to `after[i]`.
struct Samples {
  int64_t unit = 1;
  Integers before;
  Integers after;
  Integers fractions;

  int64_t count() const { return std::ssize(fractions); }
};

void require_within(std::string_view what, int64_t value, int64_t least, int64_t limit) {
  require(value >= least && value < limit, what, " is ", value, ", expected ", least, " to ",
          limit - 1);
}

Samples read_samples(const Call& call, size_t axis, int64_t extent) {
  const Integers scale = call.integers("scale", 4, 1);
  const int64_t unit = scale[2 * axis];
  const int64_t step = scale[2 * axis + 1];
  const int64_t offset = call.integers("offset", 2)[axis];
  const int64_t border = call.integers("border", 2)[axis];
  require_within("a numerator of 'scale'", unit, 1, greatest_numerator + 1);
  require_within("a denominator of 'scale'", step, 1, most_shrinking * unit);
  require_within("'offset'", offset, -unit, most_shrinking * unit);
  require_within("'border'", border, -most_shrinking * unit, unit);
  require_within("an extent of the input", extent, 1, extent_limit);
  const int64_t last = (extent - 1) * unit + border;
  require((last - offset) % step == 0, "steps of ", step, " from ", offset, " must end at ", last,
          " exactly");
  require_within("an extent of the output", (last - offset) / step + 1, 1, extent_limit);

  Samples samples{unit};
  for (int64_t position = offset; position <= last; position += step) {
    const int64_t next = (position + unit) / unit;
    samples.before.push_back(std::max<int64_t>(next - 1, 0));
    samples.after.push_back(std::min(next, extent - 1));
    samples.fractions.push_back((position + unit) % unit);
  }
  return samples;
}

NodeId pick(Builder& builder, NodeId maps, const Integers& rows, const Integers& columns) {
  return builder.resize(
      maps, {table_of(rows, {std::ssize(rows), 1}), table_of(columns, {std::ssize(columns), 1})});
}

Integers nearest(const Samples& samples) {
  Integers indices;
  for (int64_t i = 0; i < samples.count(); ++i) {
    indices.push_back(2 * samples.fractions[i] >= samples.unit ? samples.after[i]
                                                               : samples.before[i]);
  }
  return indices;
}

/// The two weights of an output add up to 1 for floats, and to the unit for integers.
NodeId blend_in_f32(Builder& builder, NodeId maps, const std::array<Samples, 2>& axes) {
  const bool has_floats = is_float(builder[maps].type.element);
  std::vector<Tensor> tables(4);
  for (size_t axis = 0; axis < 2; ++axis) {
    const Samples& samples = axes[axis];
    const auto divisor = static_cast<float>(has_floats ? samples.unit : 1);
    Integers indices;
    tables[2 + axis] = Tensor(f32, {samples.count(), 2});
    const std::span<float> weights = tables[2 + axis].values<float>();
    for (int64_t i = 0; i < samples.count(); ++i) {
      indices.insert(indices.end(), {samples.before[i], samples.after[i]});
      weights[2 * i] = static_cast<float>(samples.unit - samples.fractions[i]) / divisor;
      weights[2 * i + 1] = static_cast<float>(samples.fractions[i]) / divisor;
    }
    tables[axis] = table_of(indices, {samples.count(), 2});
  }
  return builder.resize(builder.convert(maps, f32), tables);
}

NodeId blend_integers(Builder& builder, NodeId maps, const std::array<Samples, 2>& axes,
                      ElementType element) {
  for (const size_t axis : {2, 3}) {
    const Samples& samples = axes[axis - 2];
    const auto take = [&](const Integers& indices) {
      return builder.gather(maps, builder.constant(table_of(indices, {samples.count()})), axis);
    };
    Shape along(4 - axis, 1);
    along[0] = samples.count();
    const NodeIds operands{take(samples.before), take(samples.after),
                           builder.constant(table_of(samples.fractions, along))};
    maps = builder.map("blend", operands, [&](const Exprs& x) {
      return convert(x[0], element) * convert(samples.unit - x[2], element) +
             convert(x[1], element) * convert(x[2], element);
    });
  }
  return maps;
}

NodeIds resize(const Call& call) {
  enum Mode : int64_t { nearest_neighbor = 1, bilinear };
  Builder& builder = call.builder();
  const NodeId maps = channels_first(builder, call.tensor("input", 4));
  const TensorType type = builder.type(maps);
  const ElementType element = call.result_element();
  const bool blends = call.choice("mode", bilinear) == bilinear;
  require(is_float(element) || blends == (element != type.element), "from ", type.element,
          blends ? ", bilinear resizing gives a wider type"
                 : ", the nearest neighbour is no wider");
  const std::array axes{read_samples(call, 0, type.shape[2]), read_samples(call, 1, type.shape[3])};
  if (!blends) {
    return {channels_last(builder, pick(builder, maps, nearest(axes[0]), nearest(axes[1])))};
  }
  const bool f32_suffices =
      is_float(element) ||
      -lowest(type.element).to_integer() * axes[0].unit * axes[1].unit <= int64_t{1} << 24;
  return {channels_last(builder, f32_suffices
                                     ? builder.convert(blend_in_f32(builder, maps, axes), element)
                                     : blend_integers(builder, maps, axes, element))};
}

} // namespace

OperatorTable resize_operators() {
  return {{"RESIZE",
           {{"mode | input:0 scale offset border -> 1",
             "i8 i8, i8 i32, i16 i16, i16 i48, f16 f16, bf16 bf16, f32 f32"},
            resize}}};
}

} // namespace sennit::import::tosa
