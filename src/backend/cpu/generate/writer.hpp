// Writes the code of one kernel, and collects the values that its launch will pass.
#pragma once

#include "backend/cpu/generate/kernel.hpp"

#include "backend/common/expressions.hpp"
#include "backend/cpu/target.hpp"
#include "memory/schedule.hpp"
#include "vectorize/options.hpp"

namespace sennit::cpu {

using namespace backend;

struct Range {
  Expr begin;
  Expr end;

  Expr size() const { return end - begin; }
};

class Writer : public kernel::Builder {
public:
  Writer(const Target& target, const std::vector<memory::Root>& roots,
         const vectorize::Options& vectorizer);

  Kernel finish_kernel();

  const Target& target() const { return target_; }
  int lanes() const { return target_.lanes; }
  const memory::Root& root(memory::RootId id) const { return roots_[id]; }

  /// A number that the code does not depend on.
  Expr argument(Size value);
  /// A number that is part of the code, unless it is open.
  Expr fixed(Size value) { return value.is_open() ? argument(value) : index(value); }
  /// A count that is part of the code only if it is so small that its loop should be unrolled or
  /// vanish. Layers that differ in larger counts share one kernel.
  Expr count(Size value, int64_t largest_fixed = 1) {
    return !value.is_open() && value <= largest_fixed ? index(value) : argument(value);
  }
  /// Points at the first element of the piece.
  Expr buffer(const memory::Piece& piece);
  /// Memory that a task has to itself, with a vector to spare at its end.
  Expr scratch(ElementType element, Size count);
  /// The same memory, as elements of another type.
  Expr reinterpret(Expr buffer, ElementType element);
  Expr table(int64_t count, const std::function<int64_t(int64_t)>& entry);
  Expr packed(Recipe recipe, ElementType element);

  /// Multiplies the number of tasks by `count`, and gives this task's index among those. The
  /// first call's index changes fastest from one task to the next.
  Expr each(Size count);
  /// Likewise for several axes, of which the last changes fastest.
  Exprs each_of(const Sizes& extents);
  /// Likewise, with one of `parts` even shares of [0, `extent`), in whole multiples of `grain`.
  Range share(Size extent, Size parts, int64_t grain = 1);

  /// Runs a scalar function in each lane, as `vectorize::inline_vectorized` describes.
  Exprs vectorized(const kernel::Function& function, const Exprs& arguments, int lanes,
                   Expr mask = {});

  void loop_over(const Range& range, const std::function<void(Expr)>& body) {
    loop(range.begin, range.end, 1, body);
  }
  /// An `if_else` that yields nothing. No condition stands for true.
  void either(Expr condition, const std::function<void()>& if_true,
              const std::function<void()>& if_false);

private:
  Expr bind(BufferSource source, ElementType element);

  const Target& target_;
  const std::vector<memory::Root>& roots_;
  vectorize::Options vectorizer_;
  Kernel kernel_;
  Exprs buffers_;
  /// The digits of the task's number that `each` has not handed out yet.
  Expr task_;
};

} // namespace sennit::cpu
