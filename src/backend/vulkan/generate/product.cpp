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
  panel_.rows += arithmetic.has_dot ? 1 : 0;
  packed_ = writer.buffer(pack_weights(writer.constant_of_root(*problem.constant_weights),
                                       problem.groups, panel_, arithmetic),
                          arithmetic.packed_word());
}

Exprs Product::load_inputs(const Slice& slice, const Position& row, const Position& column,
                           Expr word, int count) const {
  const int64_t channels = problem_.channels();
  const int depth = arithmetic_.depth();
  const int length = arithmetic_.has_dot ? depth : count;
  const bool overshoots = channels % (count * depth) != 0;
  const Expr origin = slice.group * channels;
  const Expr is_inside = row.is_inside & column.is_inside;
  const Expr nothing = w_.constant({arithmetic_.word, 0});

  Exprs words;
  for (int first = 0; first < count * depth; first += length) {
    const Expr channel = word * depth + first;
    const Expr start =
        overshoots && first > 0 ? minimum(channel, (channels - 1) / length * length) : channel;
    Exprs values =
        input_.load(joined(slice.batch, {origin + start, row.coordinate, column.coordinate}),
                    run_within(problem_.channel_axis(), length, channels, origin));
    if (arithmetic_.has_dot) {
      // The weights of channels that do not exist are zero, which is enough for integers.
      const uint32_t padding = static_cast<uint8_t>(arithmetic_.zero_point) * 0x01010101U;
      words.push_back(select(is_inside, bit_cast(vector_of(values), ElementType::i32), padding));
      continue;
    }
    for (int i = 0; i < length; ++i) {
      const Expr counts = overshoots ? is_inside & (channel + i < channels) : is_inside;
      words.push_back(select(counts, as_factor(values[i], arithmetic_), nothing));
    }
  }
  return words;
}

Expr Product::load_unpacked(const Slice& slice, Expr row, Expr output) const {
  const int64_t outputs = problem_.outputs();
  const int64_t rows = problem_.taps() * panel_.rows_per_tap;
  const Exprs place =
      delinearize(rows == panel_.rows ? row : minimum(row, rows - 1),
                  {problem_.window[0].taps, problem_.window[1].taps, panel_.rows_per_tap});
  const bool is_exact = panel_.rows == problem_.taps() * problem_.channels();
  const Expr counts =
      is_exact ? w_.as(kernel::condition_type, 1) : (row < rows) & (place[2] < problem_.channels());
  const Expr origin = slice.group * outputs;
  output = slice.panel * panel_.width + output;
  const Expr first =
      outputs % panel_.width == 0 ? output : minimum(output, (outputs - 1) / quad * quad);
  Exprs batch = slice.batch;
  batch.resize(problem_.channel_axis(), w_.number(0));
  Exprs values = unpacked_->load(
      joined(batch, {origin + first, select(counts, place[2], 0), place[0], place[1]}),
      run_within(batch.size(), quad, outputs, origin));
  for (Expr& value : values) {
    value = select(counts, convert(value, arithmetic_.word), w_.constant({arithmetic_.word, 0}));
  }
  return vector_of(values);
}

Expr Product::load_weights(const Slice& slice, Expr row, Expr output) const {
  if (!packed_) {
    return load_unpacked(slice, row, output);
  }
  const Expr panel = slice.group * divide_up(problem_.outputs(), panel_.width) + slice.panel;
  const Expr index = panel * (panel_.rows * panel_.width) + row * panel_.width + output;
  return convert(w_.read(packed_, index, quad), arithmetic_.word);
}

Expr Product::initial_sums(const Slice& slice, Expr output) const {
  if (arithmetic_.has_dot && arithmetic_.zero_point != 0) {
    return load_weights(slice, w_.number(panel_.rows - 1), output);
  }
  return w_.constant({arithmetic_.sum, 0}, quad);
}

Expr Product::add(Expr sums, Expr input, Expr weights) const {
  const Expr inputs = splat(input, quad);
  if (arithmetic_.has_dot) {
    return dot(sums, bit_cast(inputs, problem_.input.element_after()),
               bit_cast(weights, arithmetic_.weight));
  }
  const auto wide = [&](Expr value) { return convert(value, arithmetic_.sum); };
  return convert(add_product(wide(sums), wide(inputs), wide(weights)), sums.type().element);
}

Expr Product::exists(const Slice& slice, Expr output) const {
  return round_up(problem_.outputs(), quad) % panel_.width == 0
             ? w_.as(kernel::condition_type, 1)
             : slice.panel * panel_.width + output < problem_.outputs();
}

void Product::store(const Slice& slice, Expr row, Expr column, Expr output, Expr sums) const {
  const int64_t outputs = problem_.outputs();
  const Expr origin = slice.group * outputs;
  output_.store(joined(slice.batch, {origin + slice.panel * panel_.width + output, row, column}),
                run_within(problem_.channel_axis(), quad, outputs, origin), lanes_of(sums));
}

} // namespace sennit::vulkan
