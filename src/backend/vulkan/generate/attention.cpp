// One workgroup, for some queries of one head, with the online softmax of FlashAttention:
//
//   for each block of keys:
//     scores = queries x keys, through the prologue
//     raise each query's greatest score, and scale its sums down to match
//     add weights x values, where a weight is the exponential of a score less the greatest
//   divide by the sum of the weights, apply the epilogue, and store
//
// Weights that pass through a function must be final, so then a pass of its own finds their sum.
#include "backend/vulkan/generate/attention.hpp"

#include "backend/vulkan/generate/slabs.hpp"
#include "backend/vulkan/select/attention.hpp"
#include "base/spell.hpp"
#include "kernel/math.hpp"

#include <cmath>
#include <utility>

namespace sennit::vulkan {
namespace {

using graph::Attention;
using graph::Reducer;
using enum ElementType;

constexpr int64_t block = AttentionChoice::block;
constexpr int64_t column_lanes = AttentionChoice::column_lanes;
constexpr int64_t invocations = AttentionChoice::query_lanes * column_lanes;
/// The terms of a product that are staged at once.
constexpr int64_t slab = 16;

const kernel::Function& exp_function() {
  static const kernel::Function function = [] {
    kernel::Builder builder("exp");
    return builder.finish({kernel::exp(builder.parameter({f32}))});
  }();
  return function;
}

/// A matrix in shared memory. A spare quad in each row spreads a column over the banks.
struct Shared {
  Expr elements;
  int64_t pitch;

  Shared(Writer& writer, int64_t rows, int64_t columns)
      : elements(writer.share(f32, rows * (columns + quad))), pitch(columns + quad) {}

  Expr index(Expr row, Expr column) const { return row * pitch + column; }
};

/// One of the three operands, as the matrix of the workgroup's head.
struct Matrix {
  Access access;
  Size rows;
  Size columns;
  bool lies_along_rows;

  Matrix(Writer& writer, const memory::Storage& storage)
      : access(writer, storage), rows(storage.shape()[storage.rank() - 2]),
        columns(storage.shape().back()),
        lies_along_rows(is_contiguous(storage, storage.rank() - 1)) {}
};

class AttentionGenerator {
public:
  AttentionGenerator(Writer& writer, const graph::Node& node, const memory::Step& step,
                     const AttentionChoice& choice)
      : w_(writer), choice_(choice), own_(choice.own_queries),
        function_(node.as<Attention>()->function),
        queries_(writer, step.operands[Attention::queries].storage),
        keys_(writer, step.operands[Attention::keys].storage),
        values_(writer, step.operands[Attention::values].storage),
        prologue_(writer, input_port(node, step), Use::read),
        output_(writer, output_port(node, step), Use::write),
        // Large enough for `combine` too.
        left_(writer, quad * AttentionChoice::query_lanes, slab), right_(writer, slab, block),
        weights_(writer, choice.queries(), block) {
    Sizes grid = step.result.shape();
    grid[grid.size() - 2] = divide_up(queries_.rows, choice.queries());
    grid.back() = divide_up(values_.columns, choice.feature_blocks * block);
    w_.dispatch(volume(grid), invocations);
    const Exprs group = w_.delinearize(w_.coordinate(Coordinate::group), grid);
    head_ = part_of(group, 0, group.size() - 2);
    first_query_ = group[head_.size()] * choice.queries();
    first_feature_ = group.back() * (choice.feature_blocks * block);
    const Exprs lane = w_.delinearize(w_.coordinate(Coordinate::invocation),
                                      {AttentionChoice::query_lanes, column_lanes});
    query_lane_ = lane[0];
    column_ = lane[1] * quad;
  }

  void emit() {
    const Exprs no_sums(choice_.feature_blocks * own_, w_.as({f32, quad}, 0));
    const Exprs start = joined(Exprs(own_, w_.as({f32}, -HUGE_VAL)), Exprs(own_, w_.as({f32}, 0)));
    const Exprs state =
        for_each_block(function_ ? start : joined(start, no_sums),
                       [&](Expr key, const Exprs& so_far) { return advance(key, so_far); });
    const Exprs totals = combine(Reducer::sum, part_of(state, own_, 2 * own_));
    if (function_) {
      store(for_each_block(no_sums, [&](Expr key, const Exprs& sums) {
        return add_values(key, final_weights(key, state, totals), sums);
      }));
      return;
    }
    Exprs sums = part_of(state, 2 * own_, state.size());
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] = sums[i] * (1.0 / totals[i % own_]);
    }
    store(sums);
  }

private:
  Expr own_query(size_t i) const { return query_lane_ + i * AttentionChoice::query_lanes; }
  Run run_of(Size columns) const {
    return run_within(w_, head_.size() + 1, quad, columns, w_.number(0));
  }

  Exprs for_each_block(const Exprs& initial, const Summation::Body& body) {
    return w_.accumulate({}, keys_.columns, block, initial, body);
  }

  /// The coordinates of a quad, or else of the nearest that exists.
  Exprs nearest(Expr row, Size rows, Expr column, Size columns) const {
    return joined(head_,
                  {minimum(row, w_.number(rows) - 1), run_start_within(w_, column, quad, columns)});
  }

  /// Copies the part of a matrix that starts at a corner, with zeros beyond its edges.
  void stage(const Shared& to, const Matrix& from, Expr top, Expr left, int64_t rows) {
    const int64_t quads = to.pitch / quad - 1;
    for (const Cell& cell : deal(w_, invocations, rows, quads, from.lies_along_rows)) {
      const Expr row = top + cell.across;
      const Expr column = left + cell.along * quad;
      Exprs values =
          from.access.load(nearest(row, from.rows, column, from.columns), run_of(from.columns));
      for (int i = 0; i < quad; ++i) {
        // A block of features may lie wholly beyond the edge, and is then never stored.
        const Expr exists = w_.is_before(row, from.rows, rows) &
                            w_.is_before(column + i, from.columns, quads * quad);
        values[i] = select(exists, values[i], 0);
      }
      w_.if_then(cell.is_own, [&] {
        w_.write(to.elements, to.index(cell.across, cell.along * quad), vector_of(values));
      });
    }
  }

  /// Adds a slab of `left`, from column `first` on, times `right_`, once all have staged those.
  Exprs multiply(const Shared& left, Expr first, const Exprs& initial) {
    w_.barrier();
    const Exprs result = w_.fold(0, slab, quad, initial, [&](Expr term, Exprs sums) {
      Exprs rows;
      for (int k = 0; k < quad; ++k) {
        rows.push_back(w_.read(right_.elements, right_.index(term + k, column_), quad));
      }
      for (size_t i = 0; i < own_; ++i) {
        const Expr factors = w_.read(left.elements, left.index(own_query(i), first + term), quad);
        for (int k = 0; k < quad; ++k) {
          sums[i] = multiply_add(splat(extract(factors, k), quad), rows[k], sums[i]);
        }
      }
      return sums;
    });
    w_.barrier();
    return result;
  }

  /// Gives each invocation what all that share its queries make of their values together.
  Exprs combine(Reducer reducer, Exprs values) {
    values.resize(quad, values[0]);
    const Expr row = query_lane_ * (block + quad);
    w_.write(left_.elements, row + column_, vector_of(values));
    w_.barrier();
    const Exprs first{w_.read(left_.elements, row, quad)};
    const Expr all = w_.fold(quad, block, quad, first, [&](Expr column, const Exprs& so_far) {
      const Expr next = w_.read(left_.elements, row + column, quad);
      return Exprs{reducer == Reducer::sum ? so_far[0] + next : maximum(so_far[0], next)};
    })[0];
    w_.barrier();
    return part_of(lanes_of(all), 0, own_);
  }

  Expr key_exists(Expr first_key, int lane) const {
    return w_.is_before(first_key + column_ + lane, keys_.columns, block);
  }

  /// By query, those of the invocation's quad of keys. One that does not exist has minus infinity.
  std::vector<Exprs> scores_of(Expr first_key) {
    const Exprs zeros(own_, w_.as({f32, quad}, 0));
    const Exprs products = w_.accumulate(
        {f32, keys_.rows}, keys_.rows, slab, zeros, [&](Expr term, const Exprs& sums) {
          stage(left_, queries_, first_query_, term, choice_.queries());
          stage(right_, keys_, term, first_key, slab);
          return multiply(left_, w_.number(0), sums);
        });
    std::vector<Exprs> scores;
    for (size_t i = 0; i < own_; ++i) {
      const Exprs at =
          nearest(first_query_ + own_query(i), queries_.rows, first_key + column_, keys_.columns);
      Exprs& row =
          scores.emplace_back(prologue_.apply(lanes_of(products[i]), at, run_of(keys_.columns)));
      for (int lane = 0; lane < quad; ++lane) {
        row[lane] = select(key_exists(first_key, lane), row[lane], -HUGE_VAL);
      }
    }
    return scores;
  }

  /// While every score is minus infinity, so are these differences, rather than NaN.
  Expr weight_of(Expr score, Expr greatest) {
    return w_.call(exp_function(), {score - select(equal(greatest, -HUGE_VAL), 0, greatest)})[0];
  }

  /// The state is each query's greatest score, the sum of its weights in this invocation, and
  /// perhaps the sums of the values.
  Exprs advance(Expr first_key, Exprs state) {
    std::vector<Exprs> weights = scores_of(first_key);
    Exprs greatest = part_of(state, 0, own_);
    for (size_t i = 0; i < own_; ++i) {
      for (const Expr score : weights[i]) {
        greatest[i] = maximum(score, greatest[i]);
      }
    }
    greatest = combine(Reducer::maximum, greatest);
    for (size_t i = 0; i < own_; ++i) {
      const Expr scale = weight_of(std::exchange(state[i], greatest[i]), greatest[i]);
      for (size_t sum = own_ + i; sum < state.size(); sum += own_) {
        state[sum] = state[sum] * scale;
      }
      for (Expr& weight : weights[i]) {
        weight = weight_of(weight, greatest[i]);
        state[own_ + i] = state[own_ + i] + weight;
      }
    }
    if (function_) {
      return state;
    }
    return joined(part_of(state, 0, 2 * own_),
                  add_values(first_key, weights, part_of(state, 2 * own_, state.size())));
  }

  std::vector<Exprs> final_weights(Expr first_key, const Exprs& greatest, const Exprs& totals) {
    std::vector<Exprs> weights = scores_of(first_key);
    for (size_t i = 0; i < own_; ++i) {
      for (int lane = 0; lane < quad; ++lane) {
        const Expr share = weight_of(weights[i][lane], greatest[i]) * (1.0 / totals[i]);
        weights[i][lane] = select(key_exists(first_key, lane), w_.call(*function_, {share})[0], 0);
      }
    }
    return weights;
  }

  /// The sums are by block of features, and then by query.
  Exprs add_values(Expr first_key, const std::vector<Exprs>& weights, Exprs sums) {
    for (size_t i = 0; i < own_; ++i) {
      w_.write(weights_.elements, weights_.index(own_query(i), column_), vector_of(weights[i]));
    }
    const Expr count = minimum(w_.number(keys_.columns) - first_key, block);
    const Expr slabs = unsigned_divide(count + (slab - 1), w_.number(slab));
    for (size_t first = 0; first < sums.size(); first += own_) {
      // Each block's sums start from zero, so that errors do not pile up over many keys.
      const Exprs parts = w_.fold(0, slabs, 1, Exprs(own_, w_.as({f32, quad}, 0)),
                                  [&](Expr number, const Exprs& so_far) {
                                    stage(right_, values_, first_key + number * slab,
                                          first_feature_ + first / own_ * block, slab);
                                    return multiply(weights_, number * slab, so_far);
                                  });
      for (size_t i = 0; i < own_; ++i) {
        sums[first + i] = sums[first + i] + parts[i];
      }
    }
    return sums;
  }

  void store(const Exprs& sums) {
    for (size_t i = 0; i < sums.size(); ++i) {
      const Expr query = first_query_ + own_query(i % own_);
      const Expr feature = first_feature_ + i / own_ * block + column_;
      w_.if_then((query < w_.number(queries_.rows)) & (feature < w_.number(values_.columns)), [&] {
        output_.store(joined(head_, {query, feature}), run_of(values_.columns), lanes_of(sums[i]));
      });
    }
  }

  Writer& w_;
  AttentionChoice choice_;
  /// The queries of one invocation.
  size_t own_;
  kernel::SharedFunction function_;
  Matrix queries_;
  Matrix keys_;
  Matrix values_;
  PortAccess prologue_;
  PortAccess output_;
  /// A slab of the queries; one of the keys or of the values; and the weights of a block of keys.
  Shared left_;
  Shared right_;
  Shared weights_;

  Exprs head_;
  Expr first_query_;
  Expr first_feature_;
  Expr query_lane_;
  /// Of the invocation's quad within a block.
  Expr column_;
};

} // namespace

Kernel generate_attention(Writer& writer, const graph::Node& node, const memory::Step& step) {
  const AttentionChoice choice = choose_attention(step.result.shape());
  AttentionGenerator(writer, node, step, choice).emit();
  Kernel kernel = writer.finish_kernel("attention");
  kernel.choice = spell_fields(choice);
  return kernel;
}

} // namespace sennit::vulkan
