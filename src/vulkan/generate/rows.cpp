// A row belongs to one invocation, or to a workgroup whose invocations take turns along it. Softmax
// and normalization read it three times, of which two come from the cache.
#include "vulkan/generate/rows.hpp"

#include "codegen/kind.hpp"
#include "codegen/rows.hpp"
#include "vulkan/generate/sweep.hpp"
#include "vulkan/generate/workgroup.hpp"
#include "vulkan/select/rows.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

using graph::Reducer;
using Term = std::function<Expr(Expr)>;

class RowGenerator {
public:
  RowGenerator(Writer& writer, const Port& input, const Port& output)
      : w_(writer), shape_(input.shape()), element_(input.element_after()),
        choice_(choose_rows(input.storage, writer.target())), run_{shape_.size() - 1, choice_.run},
        input_(writer, input, Use::read), output_(writer, output, Use::write) {}

  void for_each_row(const std::function<void()>& body) {
    const Shape outer(shape_.begin(), shape_.end() - 1);
    const auto start = [&](Expr row) {
      at_ = digits_of(row, outer);
      body();
    };
    if (choice_.team == 1) {
      member_ = w_.number(0);
      for_each_invocation(w_, element_count(outer), start);
    } else {
      member_ = w_.coordinate(Coordinate::invocation);
      w_.dispatch(element_count(outer), choice_.team);
      start(w_.coordinate(Coordinate::group));
    }
  }

  void reduce(Reducer reducer) {
    const Expr total = fold(reducer, std::identity{});
    w_.if_then(equal(member_, 0),
               [&] { output_.store(extended(at_, {w_.number(0)}), {}, {total}); });
  }

  void softmax() {
    const Expr largest = fold(Reducer::maximum, std::identity{});
    const Term exponential = [&](Expr x) { return w_.call(exp_function(), {x - largest})[0]; };
    const Expr scale = 1.0 / fold(Reducer::sum, exponential);
    store_each([&](Expr x) { return exponential(x) * scale; });
  }

  void normalize(float epsilon) {
    const Expr mean = fold(Reducer::sum, std::identity{}) / shape_.back();
    const Expr squares = fold(Reducer::sum, [&](Expr x) { return (x - mean) * (x - mean); });
    const Expr scale = 1.0 / square_root(squares / shape_.back() + epsilon);
    store_each([&](Expr x) { return (x - mean) * scale; });
  }

private:
  /// Visits this invocation's runs of the row.
  Exprs walk(const Exprs& initial, const std::function<Exprs(const Exprs&, const Exprs&)>& body) {
    const int64_t length = shape_.back();
    const int64_t round = choice_.team * run_.count;
    return w_.fold(0, length, round, initial, [&](Expr start, const Exprs& carried) {
      const Expr position = start + member_ * run_.count;
      const auto visit = [&] { return body(extended(at_, {position}), carried); };
      return length % round == 0 ? visit()
                                 : w_.if_else(position < length, visit, [&] { return carried; });
    });
  }

  Expr fold(Reducer reducer, const Term& term) {
    const auto add_run = [&](const Exprs& at, Exprs so_far) {
      for (const Expr value : input_.load(at, run_)) {
        so_far[0] = combine(reducer, so_far[0], term(value));
      }
      return so_far;
    };
    const Expr own = walk({w_.constant(identity_of(reducer, element_))}, add_run)[0];
    return choice_.team == 1 ? own : reduce_workgroup(w_, choice_.team, reducer, own);
  }

  void store_each(const Term& term) {
    walk({}, [&](const Exprs& at, const Exprs&) {
      Exprs values = input_.load(at, run_);
      std::ranges::transform(values, values.begin(), term);
      output_.store(at, run_, values);
      return Exprs{};
    });
  }

  Writer& w_;
  Shape shape_;
  ElementType element_;
  RowChoice choice_;
  Run run_;
  PortAccess input_;
  PortAccess output_;
  /// The row's coordinates, and this invocation's place among those that share it.
  Exprs at_;
  Expr member_;
};

} // namespace

Kernel generate_rows(Writer& writer, const graph::Node& node, const plan::Step& step) {
  const auto [input, output] = row_ports(node, step);
  RowGenerator generator(writer, input, output);
  generator.for_each_row([&] {
    if (const auto* reduce = node.as<graph::Reduce>()) {
      generator.reduce(reduce->reducer);
    } else if (const auto* normalize = node.as<graph::Normalize>()) {
      generator.normalize(normalize->epsilon);
    } else {
      generator.softmax();
    }
  });
  return writer.finish_kernel(kind_of(node));
}

} // namespace sennit::vulkan
