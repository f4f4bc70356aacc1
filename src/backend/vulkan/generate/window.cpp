// One invocation, for a run of channels of a strip of neighbouring outputs:
//
//   for each row of taps:
//     load each input of the strip once, and add it to every output that sees it
//   apply the epilogue, and store
#include "backend/vulkan/generate/window.hpp"

#include "backend/common/window_fold.hpp"
#include "backend/vulkan/generate/packing.hpp"
#include "backend/vulkan/generate/product.hpp"
#include "backend/vulkan/generate/sweep.hpp"
#include "backend/vulkan/select/window.hpp"

namespace sennit::vulkan {
namespace {

/// What a convolution has beyond a pool.
struct Filters {
  /// Applied to each input.
  std::function<Expr(Expr)> as_factor = std::identity{};
  /// The weights for a run of channels.
  std::function<Exprs(Expr channel, Expr tap, int count)> load = [](Expr, Expr, int count) {
    return Exprs(count);
  };
};

class WindowGenerator {
public:
  WindowGenerator(Writer& writer, const WindowFold& fold, const Filters& filters)
      : w_(writer), fold_(fold), filters_(filters), rows_(fold.window[0]), columns_(fold.window[1]),
        input_shape_(fold.input.shape()), shape_(fold.output.shape()),
        choice_(choose_window(columns_, fold.input.storage, shape_)),
        input_(writer, fold.input, Use::read), output_(writer, fold.output, Use::write) {}

  void emit() {
    Sizes strips = shape_;
    strips[3] = divide_up(shape_[3], choice_.strip);
    const Axes order = choice_.is_planar ? Axes{0, 1, 2, 3} : Axes{0, 2, 3, 1};
    sweep(w_, strips, order, choice_.is_planar ? 1 : quad, [&](const Exprs& at, const Run& along) {
      const Run run{1, along.count};
      const Strip strip(w_, columns_, input_shape_[3], shape_[3], at[3] * choice_.strip,
                        choice_.strip);
      const Exprs results = reduce(at, run, strip);
      strip.for_each_output([&](int64_t i, Expr column) {
        const auto first = results.begin() + i * run.count;
        output_.store({at[0], at[1], at[2], column}, run, {first, first + run.count});
      });
    });
  }

private:
  Exprs reduce(const Exprs& at, const Run& run, const Strip& strip) {
    const Expr identity = w_.constant(fold_.identity);
    const Exprs initial(choice_.strip * run.count, identity);
    return w_.accumulate(
        fold_.summation, rows_.taps, 1, initial, [&](Expr row_tap, const Exprs& above) {
          const Position row = position_of(w_, rows_, input_shape_[2], at[2], row_tap);
          const auto load = [&](const Position& column) {
            Exprs values = input_.load({at[0], at[1], row.coordinate, column.coordinate}, run);
            for (Expr& value : values) {
              value = select(row.is_inside & column.is_inside, filters_.as_factor(value), identity);
            }
            return values;
          };
          return w_.accumulate(
              fold_.summation, columns_.taps, choice_.taps, above,
              [&](Expr column_tap, Exprs sums) {
                std::vector<Exprs> weights;
                for (int64_t tap = 0; tap < choice_.taps; ++tap) {
                  weights.push_back(
                      filters_.load(at[1], row_tap * columns_.taps + column_tap + tap, run.count));
                }
                strip.visit(column_tap, choice_.taps, load,
                            [&](int64_t i, int64_t tap, const Exprs& in) {
                              for (int lane = 0; lane < run.count; ++lane) {
                                Expr& sum = sums[i * run.count + lane];
                                sum = fold_.add(sum, in[lane], weights[tap][lane]);
                              }
                            });
                return sums;
              });
        });
  }

  Writer& w_;
  const WindowFold& fold_;
  const Filters& filters_;
  graph::WindowAxis rows_;
  graph::WindowAxis columns_;
  Sizes input_shape_;
  Sizes shape_;
  WindowChoice choice_;
  PortAccess input_;
  PortAccess output_;
};

} // namespace

void emit_pool(Writer& writer, const graph::Node& node, const memory::Step& step) {
  WindowGenerator(writer, pool_fold(node, step), {}).emit();
}

void emit_depthwise(Writer& writer, const Problem& problem, const Arithmetic& arithmetic) {
  const PanelShape panel{round_up(problem.groups, quad), 1, problem.taps()};
  const Expr weights = writer.buffer(
      pack_weights(writer.constant_of_root(*problem.constant_weights), 1, panel, arithmetic),
      arithmetic.packed_word());
  const auto load_weights = [&](Expr channel, Expr tap, int count) {
    return lanes_of(
        convert(writer.read(weights, tap * panel.width + channel, count), arithmetic.sum));
  };
  const auto to_factor = [&](Expr value) { return as_factor(value, arithmetic); };
  const WindowFold fold{problem.input,       problem.output, problem.window,
                        {arithmetic.sum, 0}, add_product,    problem.summation()};
  WindowGenerator(writer, fold, {to_factor, load_weights}).emit();
}

} // namespace sennit::vulkan
