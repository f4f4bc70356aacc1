#include "cpu/generate/panel.hpp"

namespace sennit::cpu {

PanelSource::PanelSource(Writer& writer, const plan::Storage& storage, size_t output_axis,
                         std::optional<size_t> step_axis)
    : w_(writer), is_turned_(step_axis && is_contiguous(storage, *step_axis)),
      access_(writer, storage, {is_turned_ ? step_axis : output_axis}) {}

void PanelSource::stage(const Range& outputs, bool aligned, Expr steps, const Locate& locate,
                        Expr buffer, Expr index, int64_t width) const {
  const auto load = [&](Expr output, Expr step, const Lanes& lanes) {
    return convert(splat(access_.load(locate(outputs.begin + output, step), lanes), lanes.count),
                   ElementType::f32);
  };
  const int count = w_.lanes();
  if (!is_turned_) {
    w_.loop(0, steps, 1, [&](Expr step) {
      for_lanes(w_, {w_.index(0), outputs.size()}, count, true, [&](Expr output, Lanes lanes) {
        lanes.aligned = aligned;
        w_.store(buffer, index + step * width + output, load(output, step, lanes));
      });
    });
    return;
  }
  w_.loop(0, outputs.size(), count, [&](Expr output) {
    for_lanes(w_, {w_.index(0), steps}, count, true, [&](Expr step, const Lanes& lanes) {
      store_turned(w_, buffer, index + step * width + output, width, [&](int lane) {
        return load(minimum(output + lane, outputs.size() - 1), step, lanes);
      });
    });
  });
}

} // namespace sennit::cpu
