#include "backend/cpu/generate/panel.hpp"

namespace sennit::cpu {

PanelSource::PanelSource(Writer& writer, const memory::Storage& storage, size_t output_axis,
                         std::optional<size_t> step_axis)
    : w_(writer), is_transposed_(step_axis && is_contiguous(storage, *step_axis)),
      access_(writer, storage, {is_transposed_ ? step_axis : output_axis}) {}

void PanelSource::stage(const Range& outputs, bool aligned, Expr steps, const Locate& locate,
                        Expr buffer, Expr index, int64_t width) const {
  const int count = w_.lanes();
  const bool in_pairs = buffer.type().element == ElementType::u32;
  const int per_word = in_pairs ? 2 : 1;
  const auto load = [&](Expr output, Expr step, const Lanes& lanes) {
    const Expr value =
        splat(access_.load(locate(outputs.begin + output, step), lanes), lanes.count);
    return convert(value, in_pairs ? ElementType::bf16 : ElementType::f32);
  };
  const auto load_word = [&](Expr output, Expr step, const Lanes& lanes) {
    if (!in_pairs) {
      return load(output, step, lanes);
    }
    const auto bits = [&](Expr at) {
      return convert(bit_cast(load(output, at, lanes), ElementType::u16), ElementType::u32);
    };
    return bits(step) |
           select(splat(step + 1 < steps, count), bits(minimum(step + 1, steps - 1)) << 16, 0);
  };
  const auto index_of = [&](Expr output, Expr step) {
    return index + step / per_word * width + output;
  };

  if (!is_transposed_) {
    w_.loop(0, steps, per_word, [&](Expr step) {
      for_lanes(w_, {w_.index(0), outputs.size()}, count, true, [&](Expr output, Lanes lanes) {
        lanes.aligned = aligned;
        w_.store(buffer, index_of(output, step), load_word(output, step, lanes));
      });
    });
    return;
  }
  w_.loop(0, outputs.size(), count, [&](Expr output) {
    for_lanes(w_, {w_.index(0), steps}, count * per_word, true, [&](Expr step, const Lanes& lanes) {
      store_transposed(w_, buffer, index_of(output, step), width, [&](int lane) {
        const Expr value = load(minimum(output + lane, outputs.size() - 1), step, lanes);
        return bit_cast(lanes.mask ? select(lanes.mask, value, 0) : value, buffer.type().element);
      });
    });
  });
}

} // namespace sennit::cpu
