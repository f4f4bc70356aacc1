// Reductions, softmax and normalization of one row, with the lanes along it; or of several rows,
// with one in each lane.
#pragma once

#include "backend/common/rows.hpp"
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
  /// the lanes of that many vectors run along the row.
  Row(Writer& writer, Exprs at, const Lanes& across, Expr length, int vectors = 1)
      : w_(writer), at_(std::move(at)), across_(across), length_(length),
        lanes_(is_along() ? vectors * writer.lanes() : across.count) {}

  int lanes() const { return lanes_; }

  Expr reduce(graph::Reducer reducer, ElementType element, const Load& load) const;

  /// Calls `body` for each step.
  void for_each(const std::function<void(const Cursor&)>& body) const;
  /// It may pass over a NaN.
  Expr largest(const Load& load) const {
    return fold(lowest(ElementType::f32), [](Expr a, Expr b) { return select(a > b, a, b); }, load);
  }
  Expr length() const { return length_; }

private:
  using Combine = std::function<Expr(Expr, Expr)>;

  /// A result for each lane.
  Expr fold_by_lane(const Range& part, Scalar neutral, const Combine& operation,
                    const Load& load) const;
  Expr fold(Scalar neutral, const Combine& operation, const Load& load) const;
  Expr sum_in_blocks(const Load& load) const;
  bool is_along() const { return across_.count == 1; }
  int step() const { return is_along() ? lanes_ : 1; }
  Range whole() const { return {w_.index(0), length_}; }
  Exprs walk(const Range& part, const Exprs& initial,
             const std::function<Exprs(const Cursor&, const Exprs&)>& body) const;

  Writer& w_;
  Exprs at_;
  Lanes across_;
  Expr length_;
  int lanes_;
};

/// Loads each element once, and keeps it in the scratch buffer `saved` between passes.
class SavedRow final : public RowLoops {
public:
  SavedRow(Writer& writer, Row row, Row::Load load, Expr saved, Row::Store store)
      : w_(writer), row_(std::move(row)), load_(std::move(load)), saved_(saved),
        store_(std::move(store)) {}

  Expr largest() override { return row_.largest(saving(std::identity{})); }
  Expr sum(const Term& term) override;
  Expr replace_and_sum(const Term& term) override {
    return row_.reduce(graph::Reducer::sum, ElementType::f32, saving(term));
  }
  void store(const Term& term) override;
  Expr length() override { return convert(row_.length(), ElementType::f32); }
  Expr call(const kernel::Function& function, Expr x) override {
    return w_.vectorized(function, {x}, row_.lanes())[0];
  }

private:
  /// A pass that saves its terms, which are the row's elements from then on.
  Row::Load saving(const Term& term);

  Writer& w_;
  Row row_;
  Row::Load load_;
  Expr saved_;
  Row::Store store_;
};

} // namespace sennit::cpu
