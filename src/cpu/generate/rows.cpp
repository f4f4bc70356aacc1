#include "cpu/generate/rows.hpp"

#include "base/text.hpp"
#include "cpu/generate/reducer.hpp"
#include "cpu/generate/sweep.hpp"
#include "kernel/math.hpp"
#include "vectorize/vectorize.hpp"

namespace sennit::cpu {
namespace {

using graph::Reducer;

const kernel::Function& exp_function() {
  static const kernel::Function function = [] {
    kernel::Builder builder("exp");
    return builder.finish({kernel::exp(builder.parameter({ElementType::f32}))});
  }();
  return function;
}

/// The elements of one row, with the lanes along it; or of several rows, with one in each lane.
/// The operators are written once against this.
class Row {
public:
  /// One step along the row.
  struct Cursor {
    Exprs at;
    Lanes lanes;
    /// Into a scratch buffer that holds the row.
    Expr slot;
  };
  using Term = std::function<Expr(const Cursor&)>;

  Row(Writer& writer, Exprs at, const Lanes& across, Expr length)
      : w_(writer), at_(std::move(at)), across_(across), length_(length) {}

  Expr reduce(Reducer reducer, ElementType element, const Term& term) const {
    const Expr identity = w_.constant(identity_of(reducer, element), w_.lanes());
    const Expr result = walk({identity}, [&](const Cursor& cursor, const Exprs& so_far) {
      const Expr value = term(cursor);
      const bool is_partial = is_along() && cursor.lanes.mask;
      return Exprs{combine(reducer, so_far[0],
                           is_partial ? select(cursor.lanes.mask, value, identity) : value)};
    })[0];
    return is_along() ? reduce_lanes(result, [&](Expr a, Expr b) { return combine(reducer, a, b); })
                      : result;
  }

  void for_each(const std::function<void(const Cursor&)>& body) const {
    walk({}, [&](const Cursor& cursor, const Exprs&) {
      body(cursor);
      return Exprs{};
    });
  }

  Expr length() const { return convert(length_, ElementType::f32); }

private:
  bool is_along() const { return across_.count == 1; }

  Exprs walk(const Exprs& initial,
             const std::function<Exprs(const Cursor&, const Exprs&)>& body) const {
    return fold_lanes(w_, {w_.index(0), length_}, is_along() ? w_.lanes() : 1, true, initial,
                      [&](Expr i, const Lanes& along, const Exprs& carried) {
                        return body(
                            {extended(at_, {i}), is_along() ? along : across_, i * across_.count},
                            carried);
                      });
  }

  Writer& w_;
  Exprs at_;
  Lanes across_;
  Expr length_;
};

/// The passes of softmax and normalization after the first find their values in `saved`.
class Passes {
public:
  Passes(Writer& writer, const PortAccess& input, const PortAccess& output, Expr saved)
      : w_(writer), input_(input), output_(output), saved_(saved) {}

  void softmax(const Row& row) const {
    const Expr largest = first_pass(row, Reducer::maximum);
    const Expr sum = row.reduce(Reducer::sum, ElementType::f32, [&](const Row::Cursor& cursor) {
      const Exprs shifted{recall(cursor) - largest};
      return save(cursor, vectorize::inline_vectorized(w_, exp_function(), shifted, w_.lanes())[0]);
    });
    const Expr scale = 1.0 / sum;
    last_pass(row, [&](Expr value) { return value * scale; });
  }

  void normalize(const Row& row, float epsilon) const {
    const Expr mean = first_pass(row, Reducer::sum) / row.length();
    const Expr squares = row.reduce(Reducer::sum, ElementType::f32, [&](const Row::Cursor& cursor) {
      const Expr deviation = recall(cursor) - mean;
      return deviation * deviation;
    });
    const Expr scale = 1.0 / square_root(squares / row.length() + epsilon);
    last_pass(row, [&](Expr value) { return (value - mean) * scale; });
  }

private:
  Expr save(const Row::Cursor& cursor, Expr value) const {
    w_.store(saved_, cursor.slot, value);
    return value;
  }

  Expr recall(const Row::Cursor& cursor) const { return w_.load(saved_, cursor.slot, w_.lanes()); }

  Expr first_pass(const Row& row, Reducer reducer) const {
    return row.reduce(reducer, ElementType::f32, [&](const Row::Cursor& cursor) {
      return save(cursor, input_.load(cursor.at, cursor.lanes));
    });
  }

  void last_pass(const Row& row, const std::function<Expr(Expr)>& finish) const {
    row.for_each([&](const Row::Cursor& cursor) {
      output_.store(cursor.at, cursor.lanes, finish(recall(cursor)));
    });
  }

  Writer& w_;
  const PortAccess& input_;
  const PortAccess& output_;
  Expr saved_;
};

size_t axis_of(const graph::Node& node) {
  if (const auto* reduce = node.as<graph::Reduce>()) {
    return reduce->axis;
  }
  return node.is<graph::Softmax>() ? node.as<graph::Softmax>()->axis
                                   : node.as<graph::Normalize>()->axis;
}

} // namespace

Kernel generate_rows(Writer& writer, const graph::Node& node, const plan::Step& step) {
  Port input = input_port(node, step);
  Port output = output_port(node, step);
  const Storages all = input.storages() + output.storages();
  Axes order = identity_order(input.shape().size());
  std::swap(order[axis_of(node)], order.back());
  transpose(all, order);
  simplify_axes(all, 1);

  const Shape outer(input.shape().begin(), input.shape().end() - 1);
  const int64_t length = input.shape().back();
  const bool is_across =
      is_contiguous(input.storage, outer.size() - 1) && !is_contiguous(input.storage, outer.size());
  const int rows_at_once = is_across ? writer.lanes() : 1;
  const Walk walk{is_across ? outer.size() - 1 : outer.size()};
  const PortAccess source(writer, input, walk);
  const PortAccess sink(writer, output, walk);
  const auto* reduce = node.as<graph::Reduce>();
  const Expr saved =
      reduce != nullptr ? Expr{} : writer.scratch(ElementType::f32, length * rows_at_once);
  const Passes passes(writer, source, sink, saved);
  const Expr row_length = writer.argument(length);
  const ElementType element = input.element_after();

  const auto emit_row = [&](const Exprs& at, const Lanes& lanes) {
    const Row row(writer, at, lanes, row_length);
    if (reduce != nullptr) {
      const Expr result = row.reduce(reduce->reducer, element, [&](const Row::Cursor& cursor) {
        return source.load(cursor.at, cursor.lanes);
      });
      sink.store(extended(at, {writer.index(0)}), lanes, result);
    } else if (const auto* normalize = node.as<graph::Normalize>()) {
      passes.normalize(row, normalize->epsilon);
    } else {
      passes.softmax(row);
    }
  };
  sweep(writer, outer, identity_order(outer.size()), rows_at_once,
        length * (reduce != nullptr ? 1 : 4), emit_row);
  return writer.finish_kernel(reduce != nullptr ? text("reduce ", name_of(reduce->reducer))
                                                : std::string(name_of(node.operation)));
}

} // namespace sennit::cpu
