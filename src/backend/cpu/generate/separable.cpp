// One task, for some channels of a block of outputs:
//
//   a task of the direct kernel, for the pixels that the block sees, into scratch memory
//   a task of the window kernel, from there
#include "backend/cpu/generate/separable.hpp"

#include "backend/cpu/generate/direct.hpp"
#include "backend/cpu/generate/window.hpp"

namespace sennit::cpu {
namespace {

/// The inputs that some outputs see, without the padding.
Range seen_by(const Range& outputs, const graph::WindowAxis& axis, Expr extent) {
  return {maximum(outputs.begin * axis.stride - axis.pad_before, 0),
          minimum((outputs.end - 1) * axis.stride + (axis.span() - axis.pad_before), extent)};
}

} // namespace

void emit_separable(Writer& w, const SeparableProblem& problem, const SeparableChoice& choice) {
  const auto& [first, second] = problem;
  const DirectChoice& pointwise = choice.pointwise;
  const int64_t width = pointwise.tile.width();
  const int64_t strip = choose_strip(second.window[1], second.columns());
  const int64_t panel_count = divide_up(first.outputs(), width);
  const Range panels = w.share(panel_count, pointwise.panel_parts);
  const Range columns = w.share(second.columns(), choice.column_parts, strip);
  const Range rows = w.share(second.rows(), choice.row_parts);
  const Expr image = w.each(first.batch()[0]);
  const Range channels{panels.begin * width,
                       minimum(panels.end * width, w.argument(first.outputs()))};
  const Range strips{minimum(columns.begin, columns.end - strip), columns.end};
  const Block block{{image},
                    w.index(0),
                    seen_by(rows, second.window[0], w.argument(first.rows())),
                    seen_by(strips, second.window[1], w.argument(first.columns()))};

  const int64_t pixel_stride = divide_up(panel_count, pointwise.panel_parts) * width;
  const int64_t row_stride = pointwise.block_columns * pixel_stride;
  View view;
  for (const int64_t stride : {int64_t{0}, int64_t{1}, row_stride, pixel_stride}) {
    view.axes.push_back({{first.output.shape()[view.rank()], stride}});
  }
  const Walk walk{1, 3};
  const Access between(w, w.scratch(ElementType::f32, pointwise.block_rows * row_stride), view,
                       {image, channels.begin, block.rows.begin, block.columns.begin}, walk);

  emit_direct_task(w, first, pointwise, {panels, block, {w, first.output, {1}, between}});
  emit_window_task(
      w, depthwise_fold(second), depthwise_filters(w, second, 0),
      {image, channels, rows, columns, {w, second.input, walk, between}, {w, second.output, {1}}});
}

} // namespace sennit::cpu
