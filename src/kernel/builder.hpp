// Writing kernel IR as if it were the code itself.
//
//   Builder b("leaky_relu");
//   const Expr x = b.parameter({ElementType::f32});
//   const Expr y = b.branch(x < 0, [&] { return x * 0.1; }, [&] { return x; });
//   Function function = b.finish({y});
#pragma once

#include "base/size.hpp"
#include "kernel/ir.hpp"

#include <array>
#include <concepts>
#include <functional>
#include <optional>
#include <span>

namespace sennit::kernel {

class Builder;

/// A value together with the builder that operators on it append to. Default-constructed, it
/// stands for "none", such as no mask.
struct Expr {
  Builder* builder = nullptr;
  Value value;

  explicit operator bool() const { return builder != nullptr; }
  Type type() const;
};

using Exprs = std::vector<Expr>;

/// An `Expr`, or a C++ number that takes the type of the operand next to it.
class Operand {
public:
  Operand(Expr expr) : expr_(expr) {}
  Operand(std::integral auto number)
      : number_(Scalar::from_integer(ElementType::i64, static_cast<int64_t>(number))) {}
  /// As a part of the code, an open size is pinned.
  Operand(std::same_as<Size> auto size) : Operand(static_cast<int64_t>(size)) {}
  Operand(std::floating_point auto number)
      : number_(Scalar::from_double(ElementType::f64, number)) {}

  Expr expr() const { return expr_; }
  Scalar number() const { return number_; }

private:
  Expr expr_;
  Scalar number_;
};

/// A way out of a finished block, whose target is yet to be started.
struct Edge {
  BlockId source = 0;
  /// Which of the terminator's targets it is.
  size_t side = 0;
};

/// Appends instructions, and on the way splats scalars that meet vectors, folds constants and
/// exact identities (integer x + 0, x * 1, x * 0, x / 1; a select or an if on a constant; a mask
/// that is all true), and moves the constant of an integer sum outwards: (x + 2) * 4 + y becomes
/// (x * 4 + y) + 8, which back ends turn into a displacement. What was computed already is not
/// computed again, and constants go to the top of the function, so they can be used anywhere.
class Builder {
public:
  explicit Builder(std::string name);
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// Adds a parameter to the function. This may happen at any point, inside loops too.
  Expr parameter(Type type);
  /// Yields `results`, removes unused instructions and numbers the values in order, so that
  /// functions that were built alike are equal.
  Function finish(const Exprs& results = {});

  Type type_of(Value value) const;
  /// The value of every lane, if it is a constant.
  std::optional<Scalar> constant_of(Expr expr) const;
  /// What computed `expr`, if its result depends on nothing but its operands.
  std::optional<Op> op_of(Expr expr) const;
  /// An operand of the instruction that computed `expr`, or none if that was no `op`.
  Expr operand_of(Expr expr, Op op, size_t position);

  Expr constant(Scalar scalar, int lanes = 1);
  /// A number as a constant of `type`, or an `Expr` of that element type splat to its lanes.
  Expr as(Type type, Operand operand);
  Expr index(Operand operand) { return as(index_type, operand); }
  Expr lane_index(Type type);

  /// Any lane-wise operation from `add` to `select`.
  Expr apply(Op op, const std::vector<Operand>& operands);
  /// Appends an operation that depends on nothing but its operands, without simplifying it, unless
  /// its result is at hand already.
  Expr compute(Op op, Type result, std::span<const Expr> operands);
  /// Appends an instruction without regions or blocks as it is. Returns none if `result` is absent.
  Expr emit(Op op, std::optional<Type> result, const Exprs& operands,
            std::vector<int64_t> immediates = {});

  Expr load(Expr buffer, Operand index, int lanes = 1, Expr mask = {});
  void store(Expr buffer, Operand index, Expr value, Expr mask = {});
  Expr gather(Expr buffer, Expr indices, Expr mask = {});
  void scatter(Expr buffer, Expr indices, Expr value, Expr mask = {});
  void prefetch(Expr buffer, Operand index, int cache_level);
  /// May be called at any point, like `parameter`.
  Expr allocate(AddressSpace space, ElementType element, int64_t count);
  Expr atomic(Atomic kind, Expr buffer, Expr index, Expr value, Expr mask = {});
  Expr compare_exchange(Expr buffer, Expr index, Expr expected, Expr value, Expr mask = {});
  void barrier();
  Expr subgroup_reduce(Op op, Expr value);

  /// A counted loop that carries values. With constant bounds that give no or one iteration, no
  /// loop is made.
  Exprs loop(Operand begin, Operand end, Operand step, const Exprs& initial,
             const std::function<Exprs(Expr counter, const Exprs& carried)>& body);
  void loop(Operand begin, Operand end, Operand step, const std::function<void(Expr)>& body);
  /// A loop that runs at least once. `body` returns whether to go on, and then the next values.
  Exprs repeat(const Exprs& initial, const std::function<Exprs(const Exprs& carried)>& body);
  /// A structured if, for a condition that all lanes share.
  Exprs if_else(Expr condition, const std::function<Exprs()>& if_true,
                const std::function<Exprs()>& if_false);
  void if_then(Expr condition, const std::function<void()>& body);
  /// A free branch whose sides meet in a phi: the `if` of an element function.
  Expr branch(Expr condition, const std::function<Expr()>& if_true,
              const std::function<Expr()>& if_false);

  // Branches of any shape: end a block with `jump` or `fork`, and then start the next one.
  Edge jump();
  /// Returns the edges for true and for false.
  std::array<Edge, 2> fork(Expr condition);
  /// Returns the edge for any other value, and then one for each case. Several may be given to one
  /// `start_block`, and `phi` must then get equal values for them.
  std::vector<Edge> switch_on(Expr selector, const std::vector<int64_t>& cases);
  void start_block(const std::vector<Edge>& incoming);
  /// Follows `start_block`, with a value for each of its edges.
  Expr phi(const std::vector<Edge>& incoming, const Exprs& values);

  /// Repeats an instruction of `source` that has no regions or blocks on other operands, and
  /// simplifies it. Lane-wise operations take their lanes from those operands.
  Expr replay(const Function& source, const Instruction& instruction, const Exprs& operands);
  /// Copies the body of `callee` here, branches and all, and returns what it yields.
  Exprs inline_call(const Function& callee, const Exprs& arguments);

private:
  struct State;
  std::unique_ptr<State> state_;
};

// At least one operand of each of these must be an `Expr`.
Expr operator+(Operand a, Operand b);
Expr operator-(Operand a, Operand b);
Expr operator*(Operand a, Operand b);
Expr operator/(Operand a, Operand b);
Expr operator%(Operand a, Operand b);
Expr operator&(Operand a, Operand b);
Expr operator|(Operand a, Operand b);
Expr operator^(Operand a, Operand b);
Expr operator<<(Expr a, Operand b);
Expr operator>>(Expr a, Operand b);
Expr operator<(Operand a, Operand b);
Expr operator<=(Operand a, Operand b);
Expr operator>(Operand a, Operand b);
Expr operator>=(Operand a, Operand b);
Expr operator-(Expr a);
Expr operator~(Expr a);
Expr equal(Operand a, Operand b);
Expr not_equal(Operand a, Operand b);
Expr minimum(Operand a, Operand b);
Expr maximum(Operand a, Operand b);
Expr multiply_add(Operand a, Operand b, Operand c);
Expr exact_multiply_add(Operand a, Operand b, Operand c);
Expr select(Expr condition, Operand if_true, Operand if_false);
Expr absolute(Expr a);
Expr square_root(Expr a);
Expr floor(Expr a);
Expr ceiling(Expr a);
Expr round_even(Expr a);
Expr convert(Expr a, ElementType element);
/// The lanes change as the element sizes demand.
Expr bit_cast(Expr a, ElementType element);
Expr lookup(Expr index, std::vector<int64_t> table);
/// Returns `a` if it has these lanes already.
Expr splat(Expr a, int lanes);
Expr shuffle(Expr a, Expr b, std::vector<int64_t> lanes);
Expr extract(Expr a, int lane);
Expr any(Expr mask);
Expr first_true(Expr mask);
Expr true_bits(Expr mask);
Expr pick(Expr a, Expr lanes);
Expr dot(Expr sums, Expr a, Expr b);
Expr saturating_dot(Expr a, Expr b);

} // namespace sennit::kernel
