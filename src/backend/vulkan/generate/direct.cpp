// One invocation, for a strip of neighbouring pixels and a panel of outputs:
//
//   for each row of taps, and each few words of channels:
//     load each input of the strip once, and add its products to every pixel that sees it
//   apply the epilogue, and store
//
// Where a workgroup shares one panel, its weights are at uniform addresses.
#include "backend/vulkan/generate/direct.hpp"

#include "backend/vulkan/generate/product.hpp"

namespace sennit::vulkan {
namespace {

class DirectGenerator {
public:
  DirectGenerator(Writer& writer, const Problem& problem, const DirectChoice& choice)
      : w_(writer), problem_(problem), choice_(choice), rows_(problem.window[0]),
        columns_(problem.window[1]), words_(choice.arithmetic.words(problem.channels())),
        quads_(choice.outputs / quad), product_(writer, problem, choice.arithmetic,
                                                {choice.outputs, words_, problem.taps() * words_}) {
  }

  void emit() {
    const Expr exists = locate();
    const Strip strip(w_, columns_, problem_.input.shape().back(), problem_.columns(), column_,
                      choice_.strip);
    const Exprs sums = add_shares(accumulate(strip));
    w_.if_then(exists, [&] { store(strip, sums); });
  }

private:
  /// Finds the invocation's tile, or for a spare one the last, and returns whether to store it.
  Expr locate() {
    const Sizes matrices = divide_batch(problem_).matrices;
    const Sizes strips = strips_of(problem_, choice_.strip);
    const Sizes panels{problem_.groups, divide_up(problem_.outputs(), choice_.outputs)};
    const Sizes grid{volume(matrices), divide_up(volume(panels), choice_.panel_lanes),
                     divide_up(volume(strips), choice_.strip_lanes)};
    const Sizes lanes{choice_.strip_lanes, choice_.panel_lanes, choice_.shares};
    w_.dispatch(volume(grid), volume(lanes));
    const Exprs group = w_.delinearize(w_.coordinate(Coordinate::group), grid);
    const Exprs lane = w_.delinearize(w_.coordinate(Coordinate::invocation), lanes);

    share_ = lane[2];
    Expr exists = equal(share_, 0);
    const auto pick = [&](const Sizes& shape, Expr block, int64_t size, Expr member) {
      const Size count = volume(shape);
      const Expr number = block * size + member;
      exists = exists & w_.is_before(number, count, size);
      return w_.delinearize(w_.held_before(number, count, size), shape);
    };
    const Exprs panel = pick(panels, group[1], choice_.panel_lanes, lane[1]);
    const Exprs strip = pick(strips, group[2], choice_.strip_lanes, lane[0]);
    slice_ = {joined(w_.delinearize(group[0], matrices), {strip.begin(), strip.end() - 2}),
              panel[0], panel[1]};
    row_ = strip[strip.size() - 2];
    column_ = strip.back() * choice_.strip;
    return exists;
  }

  /// By pixel, and then by quad of outputs.
  Exprs accumulate(const Strip& strip) {
    Exprs initial;
    for (int64_t i = 0; i < choice_.strip * quads_; ++i) {
      initial.push_back(i < quads_ ? select(equal(share_, 0),
                                            product_.initial_sums(slice_, w_.number(i * quad)), 0)
                                   : initial[i - quads_]);
    }
    const Sizes chunks{rows_.taps, columns_.taps / choice_.taps};
    return w_.accumulate(problem_.summation(), volume(chunks), 1, initial,
                         [&](Expr chunk, const Exprs& sums) {
                           const Exprs tap = w_.delinearize(chunk, chunks);
                           return add_tap(strip, tap[0], tap[1] * choice_.taps, sums);
                         });
  }

  /// Words that do not fill a round come last, one by one.
  Exprs add_tap(const Strip& strip, Expr row_tap, Expr column_tap, const Exprs& before) {
    const int64_t round = choice_.shares * choice_.words;
    const bool has_tail = !words_.is_always_multiple_of(round);
    const Size whole = has_tail ? words_ / round * round : words_;
    const auto add = [&](int count) {
      return [&, count](Expr word, const Exprs& sums) {
        return add_words(strip, row_tap, column_tap, {word + share_ * count, count, has_tail},
                         sums);
      };
    };
    const Exprs sums =
        w_.accumulate(problem_.summation(), whole, round, before, add(choice_.words));
    return has_tail ? w_.fold(w_.number(whole), w_.number(words_), 1, sums, add(1)) : sums;
  }

  struct Words {
    Expr first;
    int count = 1;
    /// Whether they are known to hold no channel beyond the last.
    bool all_exist = false;
  };

  Exprs add_words(const Strip& strip, Expr row_tap, Expr column_tap, const Words& taken,
                  Exprs sums) {
    const Position row =
        position_of(w_, rows_, problem_.input.shape()[problem_.row_axis()], row_, row_tap);
    std::vector<Exprs> inputs(choice_.strip);
    strip.visit(
        column_tap, choice_.taps,
        [&](const Position& column) {
          return product_.load_inputs(slice_, row, column, taken.first, taken.count,
                                      taken.all_exist);
        },
        [&](int64_t pixel, int64_t, const Exprs& words) {
          inputs[pixel] = joined(inputs[pixel], words);
        });

    const Expr first_row = (row_tap * columns_.taps + column_tap) * w_.number(words_) + taken.first;
    for (int64_t q = 0; q < quads_; ++q) {
      Exprs weights;
      for (int64_t tap = 0; tap < choice_.taps; ++tap) {
        append(weights, product_.load_weights(slice_, first_row + w_.number(tap * words_),
                                              w_.number(q * quad), taken.count));
      }
      // A sum gets all its products in a row, so that a spilled one is moved only once.
      for (int64_t pixel = 0; pixel < choice_.strip; ++pixel) {
        Expr& sum = sums[pixel * quads_ + q];
        for (size_t i = 0; i < weights.size(); ++i) {
          sum = product_.add(sum, inputs[pixel][i], weights[i]);
        }
      }
    }
    return sums;
  }

  /// Where several invocations share a tile's channels, the first gets the sums of all.
  Exprs add_shares(const Exprs& own) {
    if (choice_.shares == 1) {
      return own;
    }
    const int64_t invocations = choice_.strip_lanes * choice_.panel_lanes * choice_.shares;
    const Expr shared = w_.share(choice_.arithmetic.sum, std::ssize(own) * invocations * quad);
    const Expr self = w_.coordinate(Coordinate::invocation);
    for (size_t i = 0; i < own.size(); ++i) {
      w_.write(shared, (self + i * invocations) * quad, own[i]);
    }
    w_.barrier();
    const auto gather = [&] {
      return w_.fold(1, choice_.shares, 1, own, [&](Expr distance, Exprs sums) {
        for (size_t i = 0; i < sums.size(); ++i) {
          sums[i] = sums[i] + w_.read(shared, (self + distance + i * invocations) * quad, quad);
        }
        return sums;
      });
    };
    return w_.if_else(equal(share_, 0), gather, [&] { return own; });
  }

  /// A loop over the quads keeps the code of the epilogue short. Registers cannot be indexed, so
  /// selects pick the sums.
  void store(const Strip& strip, const Exprs& sums) {
    w_.fold(0, quads_, 1, {}, [&](Expr q, const Exprs&) {
      w_.if_then(product_.exists(slice_, q * quad), [&] {
        strip.for_each_output([&](int64_t pixel, Expr column) {
          Expr picked = sums[pixel * quads_];
          for (int64_t other = 1; other < quads_; ++other) {
            picked = select(equal(q, other), sums[pixel * quads_ + other], picked);
          }
          product_.store(slice_, row_, column, q * quad, picked);
        });
      });
      return Exprs{};
    });
  }

  Writer& w_;
  const Problem& problem_;
  DirectChoice choice_;
  graph::WindowAxis rows_;
  graph::WindowAxis columns_;
  /// Of one tap.
  Size words_;
  int64_t quads_;
  Product product_;
  // The tile's corner, and which share of its channels the invocation takes.
  Slice slice_;
  Expr row_;
  Expr column_;
  Expr share_;
};

} // namespace

void emit_direct(Writer& writer, const Problem& problem, const DirectChoice& choice) {
  DirectGenerator(writer, problem, choice).emit();
}

} // namespace sennit::vulkan
