#include "backend/vulkan/generate/product.hpp"

#include "base/error.hpp"

#include <limits>

namespace sennit::vulkan {

Expr as_factor(Expr input, const Arithmetic& arithmetic) {
  const Expr word = convert(input, arithmetic.word);
  return is_float(arithmetic.word) ? word : word - arithmetic.zero_point;
}

Expr add_product(Expr sum, Expr a, Expr b) {
  return is_float(sum.type().element) ? multiply_add(a, b, sum) : sum + a * b;
}

Product::Product(Writer& writer, const Problem& problem, const Arithmetic& arithmetic,
                 PanelShape panel)
    : w_(writer), problem_(problem), arithmetic_(arithmetic), panel_(panel),
      input_(writer, problem.input, Use::read), output_(writer, problem.output, Use::write) {
  if (constexpr int64_t most = std::numeric_limits<int32_t>::max(); panel.rows > most) {
    fail_resource("each sum has ", panel.rows, " terms, and Vulkan kernels count no more than ",
                  most);
  }
  if (!problem.constant_weights) {
    unpacked_.emplace(writer, problem.weights);
    return;
  }
  if (problem.compressed) {
    std::vector<graph::Constant> parameters;
    for (const ConstantView& parameter : problem.parameters) {
      parameters.push_back(writer.constant_of_root(parameter));
    }
    packed_ = writer.buffer(pack_codes(writer.constant_of_root(*problem.constant_weights),
                                       parameters, CodeLayout::of(problem), panel.width),
                            ElementType::u32);
    return;
  }
  panel_.rows += arithmetic.has_dot ? 1 : 0;
  packed_ = writer.buffer(pack_weights(writer.constant_of_root(*problem.constant_weights),
                                       problem.groups, panel_, arithmetic),
                          arithmetic.packed_word());
}

Exprs Product::load_inputs(const Slice& slice, const Position& row, const Position& column,
                           Expr word, int count, bool all_exist) const {
  const Size channels = problem_.channels();
  const int depth = arithmetic_.depth();
  const int length = arithmetic_.has_dot ? depth : count;
  const bool overshoots = !all_exist && !channels.is_always_multiple_of(count * depth);
  const Expr origin = slice.group * w_.number(channels);
  const Expr is_inside = row.is_inside & column.is_inside;
  const Expr nothing = w_.constant({arithmetic_.word, 0});

  Exprs words;
  for (int first = 0; first < count * depth; first += length) {
    const Expr channel = word * depth + first;
    const Expr start =
        overshoots && first > 0 ? run_start_within(w_, channel, length, channels) : channel;
    Exprs values =
        input_.load(joined(slice.batch, {origin + start, row.coordinate, column.coordinate}),
                    all_exist ? Run{problem_.channel_axis(), length}
                              : run_within(w_, problem_.channel_axis(), length, channels, origin));
    if (arithmetic_.has_dot) {
      // The weights of channels that do not exist are zero, which is enough for integers.
      const uint32_t padding = static_cast<uint8_t>(arithmetic_.zero_point) * 0x01010101U;
      const Expr bytes = bit_cast(vector_of(values), ElementType::i32);
      words.push_back(
          select(is_inside, arithmetic_.flips_sign ? bytes ^ 0x80808080U : bytes, padding));
      continue;
    }
    for (int i = 0; i < length; ++i) {
      const Expr counts = overshoots ? is_inside & (channel + i < w_.number(channels)) : is_inside;
      words.push_back(select(counts, as_factor(values[i], arithmetic_), nothing));
    }
  }
  return words;
}

Expr Product::load_unpacked(const Slice& slice, Expr row, Expr output) const {
  const Size outputs = problem_.outputs();
  const Size rows = problem_.taps() * panel_.rows_per_tap;
  const Exprs place =
      w_.delinearize(rows.always_equals(panel_.rows) ? row : minimum(row, w_.number(rows) - 1),
                     {problem_.window[0].taps, problem_.window[1].taps, panel_.rows_per_tap});
  const Expr counts = panel_.rows.always_equals(problem_.taps() * problem_.channels())
                          ? w_.as(kernel::condition_type, 1)
                          : (row < w_.number(rows)) & (place[2] < w_.number(problem_.channels()));
  const Expr origin = slice.group * w_.number(outputs);
  output = slice.panel * panel_.width + output;
  const Expr first = outputs.is_always_multiple_of(panel_.width)
                         ? output
                         : run_start_within(w_, output, quad, outputs);
  Exprs batch = slice.batch;
  batch.resize(problem_.channel_axis(), w_.number(0));
  Exprs values = unpacked_->load(
      joined(batch, {origin + first, select(counts, place[2], 0), place[0], place[1]}),
      run_within(w_, batch.size(), quad, outputs, origin));
  for (Expr& value : values) {
    value = select(counts, convert(value, arithmetic_.word), w_.constant({arithmetic_.word, 0}));
  }
  return vector_of(values);
}

bool Product::lies_along_channels(int count) const {
  return problem_.taps() == 1 && problem_.channels().is_always_multiple_of(count) &&
         panel_.rows.always_equals(problem_.channels()) &&
         is_contiguous(problem_.weights, problem_.channel_axis() + 1);
}

Exprs Product::load_transposed(const Slice& slice, Expr row, Expr output, int count) const {
  const Size outputs = problem_.outputs();
  Exprs batch = slice.batch;
  batch.resize(problem_.channel_axis(), w_.number(0));
  std::vector<Exprs> rows(count);
  for (int lane = 0; lane < quad; ++lane) {
    const Expr own =
        w_.held_before(slice.panel * panel_.width + output + lane, outputs, panel_.width);
    const Exprs run = unpacked_->load(
        joined(batch, {slice.group * w_.number(outputs) + own, row, w_.number(0), w_.number(0)}),
        {batch.size() + 1, count});
    for (int i = 0; i < count; ++i) {
      rows[i].push_back(convert(run[i], arithmetic_.word));
    }
  }
  Exprs weights;
  std::ranges::transform(rows, std::back_inserter(weights), vector_of);
  return weights;
}

Exprs Product::expand_codes(const Slice& slice, Expr row, Expr output, int count) const {
  using enum ElementType;
  const CodeLayout layout = CodeLayout::of(problem_);
  const int64_t channels = problem_.channels();
  // Beyond the channels, the inputs are zero.
  const Exprs place =
      w_.delinearize(panel_.rows == channels ? row : minimum(row, channels - count),
                     {channels / layout.block, layout.code_rows(), layout.codes_per_word()});
  const Expr block = slice.panel * (channels / layout.block) + place[0];
  const auto load = [&](Operand within) {
    return w_.read(packed_, (block * layout.rows() + within) * panel_.width + output, quad);
  };
  const Expr codes = load(place[1]);
  const Expr scales = bit_cast(load(layout.code_rows()), f32);
  const Expr zero_points =
      layout.has_zero_points ? bit_cast(load(layout.code_rows() + 1), f32) : Expr{};
  Exprs weights;
  for (int i = 0; i < count; ++i) {
    // The two codes of a byte may have changed places.
    const Expr shift = ((place[2] + i) * bits_of(layout.code)) ^ shift_of(layout.code, 0);
    weights.push_back(convert(layout.expand(codes >> convert(shift, u32), scales, zero_points),
                              arithmetic_.word));
  }
  return weights;
}

Exprs Product::load_weights(const Slice& slice, Expr row, Expr output, int count) const {
  if (problem_.compressed) {
    return expand_codes(slice, row, output, count);
  }
  if (!packed_ && count > 1 && lies_along_channels(count)) {
    return load_transposed(slice, row, output, count);
  }
  Exprs weights;
  for (int i = 0; i < count; ++i) {
    if (!packed_) {
      weights.push_back(load_unpacked(slice, row + i, output));
      continue;
    }
    const Expr panel = slice.group * divide_up(problem_.outputs(), panel_.width) + slice.panel;
    const Expr index = panel * (panel_.rows * panel_.width) + (row + i) * panel_.width + output;
    weights.push_back(convert(w_.read(packed_, index, quad), arithmetic_.word));
  }
  return weights;
}

Expr Product::initial_sums(const Slice& slice, Expr output) const {
  if (arithmetic_.has_dot && arithmetic_.zero_point != 0) {
    return load_weights(slice, w_.number(panel_.rows - 1), output)[0];
  }
  return w_.constant({arithmetic_.sum, 0}, quad);
}

Expr Product::add(Expr sums, Expr input, Expr weights) const {
  const Expr inputs = splat(input, quad);
  if (arithmetic_.has_dot) {
    const ElementType byte =
        arithmetic_.flips_sign ? ElementType::i8 : problem_.input.element_after();
    return dot(sums, bit_cast(inputs, byte), bit_cast(weights, arithmetic_.weight));
  }
  const auto wide = [&](Expr value) { return convert(value, arithmetic_.sum); };
  return add_product(sums, wide(inputs), wide(weights));
}

Expr Product::exists(const Slice& slice, Expr output) const {
  return round_up(problem_.outputs(), quad).is_always_multiple_of(panel_.width)
             ? w_.as(kernel::condition_type, 1)
             : slice.panel * panel_.width + output < w_.number(problem_.outputs());
}

void Product::store(const Slice& slice, Expr row, Expr column, Expr output, Expr sums) const {
  const Size outputs = problem_.outputs();
  const Expr origin = slice.group * w_.number(outputs);
  output_.store(joined(slice.batch, {origin + slice.panel * panel_.width + output, row, column}),
                run_within(w_, problem_.channel_axis(), quad, outputs, origin), lanes_of(sums));
}

} // namespace sennit::vulkan
