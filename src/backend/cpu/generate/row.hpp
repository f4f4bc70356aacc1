// Reductions, softmax and normalization of one row, with the lanes along it; or of several rows,
// with one in each lane.
#pragma once

#include "backend/cpu/generate/access.hpp"

namespace sennit::cpu {

class Row {
public:
  /// One step along the row.
  struct Cursor {
    Exprs at;
    Lanes lanes;
    /// Into a scratch buffer that holds the row.
    Expr slot;
  };
  using Load = std::function<Expr(const Cursor&)>;
  using Store = std::function<void(const Cursor&, Expr)>;

  /// `at` lacks the coordinate along the row, which comes last. With a single lane in `across`,
  /// the lanes run along the row.
  Row(Writer& writer, Exprs at, const Lanes& across, Expr length)
      : w_(writer), at_(std::move(at)), across_(across), length_(length) {}

  Expr reduce(graph::Reducer reducer, ElementType element, const Load& load) const;

  // These load each element once, and keep it in the scratch buffer `saved` between passes.
  void softmax(const Load& load, Expr saved, bool flushes_denormals, const Store& store) const;
  void normalize(const Load& load, Expr saved, float epsilon, const Store& store) const;

private:
  using Combine = std::function<Expr(Expr, Expr)>;

  /// A result for each lane.
  Expr fold_by_lane(const Range& part, Scalar neutral, const Combine& operation,
                    const Load& load) const;
  Expr fold(Scalar neutral, const Combine& operation, const Load& load) const;
  Expr sum_in_blocks(const Load& load) const;
  bool is_along() const { return across_.count == 1; }
  int step() const { return is_along() ? w_.lanes() : 1; }
  Range whole() const { return {w_.index(0), length_}; }
  Exprs walk(const Range& part, const Exprs& initial,
             const std::function<Exprs(const Cursor&, const Exprs&)>& body) const;
  Load saving(Load load, Expr saved) const;
  Expr recall(Expr saved, const Cursor& cursor) const;
  void finish(Expr saved, const std::function<Expr(Expr)>& result, const Store& store) const;

  Writer& w_;
  Exprs at_;
  Lanes across_;
  Expr length_;
};

} // namespace sennit::cpu
