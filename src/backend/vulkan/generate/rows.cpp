// A row belongs to one invocation, or to a workgroup whose invocations take turns along it. Softmax
// and normalization read it three times, of which two come from the cache.
#include "backend/vulkan/generate/rows.hpp"

#include "backend/common/kind.hpp"
#include "backend/common/rows.hpp"
#include "backend/vulkan/generate/sweep.hpp"
#include "backend/vulkan/generate/workgroup.hpp"
#include "backend/vulkan/select/rows.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

using graph::Reducer;

class RowGenerator final : public RowLoops {
public:
  RowGenerator(Writer& writer, const Port& input, const Port& output)
      : w_(writer), shape_(input.shape()), element_(input.element_after()),
        choice_(choose_rows(input.storage, writer.target())), run_{shape_.size() - 1, choice_.run},
        input_(writer, input, Use::read), output_(writer, output, Use::write) {}

  void for_each_row(const std::function<void()>& body) {
    const Sizes outer(shape_.begin(), shape_.end() - 1);
    const auto start = [&](Expr row) {
      at_ = w_.delinearize(row, outer);
      body();
    };
    if (choice_.team == 1) {
      member_ = w_.number(0);
      for_each_invocation(w_, volume(outer), start);
    } else {
      member_ = w_.coordinate(Coordinate::invocation);
      w_.dispatch(volume(outer), choice_.team);
      start(w_.coordinate(Coordinate::group));
    }
  }

  void reduce(Reducer reducer) {
    const Expr total = fold(reducer, std::identity{});
    w_.if_then(equal(member_, 0), [&] { output_.store(joined(at_, {w_.number(0)}), {}, {total}); });
  }

  Expr largest() override { return fold(Reducer::maximum, std::identity{}); }
  Expr sum(const Term& term) override { return fold(Reducer::sum, term); }
  Expr length() override { return convert(w_.number(shape_.back()), ElementType::f32); }
  Expr call(const kernel::Function& function, Expr x) override { return w_.call(function, {x})[0]; }

  Expr replace_and_sum(const Term& term) override {
    replacement_ = [before = replacement_, term](Expr x) { return term(before(x)); };
    return sum(std::identity{});
  }

  void store(const Term& term) override {
    walk({}, w_.number(0), [&](const Exprs& at, const Run& run, Expr unused) {
      Exprs values = input_.load(at, run);
      std::ranges::transform(values, values.begin(), [&](Expr x) { return term(replacement_(x)); });
      output_.store(at, run, values);
      return unused;
    });
  }

private:
  /// Visits this invocation's runs of the row, carrying one value.
  Expr walk(const Summation& summation, Expr initial,
            const std::function<Expr(const Exprs& at, const Run& run, Expr carried)>& body) {
    const Size length = shape_.back();
    const bool has_tail = !length.is_always_multiple_of(run_.count);
    const Size whole = has_tail ? length / run_.count * run_.count : length;
    const int64_t round = choice_.team * run_.count;
    const Exprs after_runs =
        w_.accumulate(summation, whole, round, {initial}, [&](Expr start, const Exprs& carried) {
          const Expr position = start + member_ * run_.count;
          const auto visit = [&] { return Exprs{body(joined(at_, {position}), run_, carried[0])}; };
          return w_.if_else(w_.is_before(position, whole, round), visit, [&] { return carried; });
        });
    const auto visit_one = [&](Expr position, const Exprs& carried) {
      return Exprs{body(joined(at_, {position}), {run_.axis}, carried[0])};
    };
    return has_tail ? w_.fold(w_.number(whole), w_.number(length), 1, after_runs, visit_one)[0]
                    : after_runs[0];
  }

  Expr fold(Reducer reducer, const Term& term) {
    const auto add_run = [&](const Exprs& at, const Run& run, Expr so_far) {
      for (const Expr value : input_.load(at, run)) {
        so_far = combine(reducer, so_far, term(replacement_(value)));
      }
      return so_far;
    };
    const Summation summation(element_, reducer == Reducer::sum ? shape_.back() : Size(0));
    const Expr own = walk(summation, w_.constant(identity_of(reducer, element_)), add_run);
    return choice_.team == 1 ? own : reduce_workgroup(w_, choice_.team, reducer, own);
  }

  Writer& w_;
  Sizes shape_;
  ElementType element_;
  RowChoice choice_;
  Run run_;
  PortAccess input_;
  PortAccess output_;
  /// The row's coordinates, and this invocation's place among those that share it.
  Exprs at_;
  Expr member_;
  /// An invocation has no room for its part of the row, so each pass applies this again.
  Term replacement_ = std::identity{};
};

} // namespace

Kernel generate_rows(Writer& writer, const graph::Node& node, const memory::Step& step) {
  const auto [input, output] = row_ports(node, step);
  RowGenerator generator(writer, input, output);
  generator.for_each_row([&] {
    if (const auto* reduce = node.as<graph::Reduce>()) {
      generator.reduce(reduce->reducer);
    } else if (const auto* normalize = node.as<graph::Normalize>()) {
      emit_normalize(generator, normalize->epsilon);
    } else {
      emit_softmax(generator);
    }
  });
  return writer.finish_kernel(kind_of(node));
}

} // namespace sennit::vulkan
