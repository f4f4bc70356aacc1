// What one attempt at translating a shader keeps track of.
//
// The translator runs the shader on expressions instead of numbers. It is an optimist: it takes
// every loop to be short, every variable to fit registers, and a loop to change nothing. Where that
// proves wrong, it notes a lesson, and the attempt is made again.
#pragma once

#include "import/shader/buffers.hpp"

namespace sennit::import::shader {

/// The scalars of a number or a composite. With `variable`, it is that image or tensor, or a
/// pointer into that variable, whose scalars are the indices. A buffer device address is a number.
struct Value {
  Exprs scalars;
  Id variable = 0;
};

using SharedValue = std::shared_ptr<const Value>;
using Values = std::map<Id, SharedValue>;

/// What depends on the way by which a point is reached.
struct State {
  /// The results that outlast their block, and the contents of variables that are not in memory.
  Values values;
  Facts facts;
  Stripes stripes;
};

/// One scalar of a `State`.
using Slot = std::pair<Id, size_t>;

/// A scalar that changes in a loop.
struct Carried {
  ElementType type = ElementType::f32;
  /// Whether an integer leaves the range that it starts with, downwards and upwards.
  bool falls = false;
  bool rises = false;

  bool operator==(const Carried&) const = default;
};

struct Lessons {
  /// The headers of the loops that cannot be unrolled.
  std::set<Id> rolled_loops;
  /// By header.
  std::map<Id, std::map<Slot, Carried>> carried;
  std::set<Id> variables_in_memory;
  /// Goes up with each lesson.
  int count = 0;
  /// The work of all attempts so far.
  int64_t steps = 0;
};

struct Context {
  Context(const Program& source, Lessons& learnt, std::span<const std::optional<Bound>> bounds)
      : program(source), lessons(learnt), builder(source.name),
        buffers(builder, ranges, source, bounds) {}

  /// The value of a result, a constant or a variable's pointer.
  SharedValue find(Id id);
  Exprs scalars(Id id) { return find(id)->scalars; }
  Expr scalar(Id id) { return find(id)->scalars.at(0); }
  /// Throws an invalid-input error unless the scalars are those of the result's type.
  void define(Id id, Value value);
  /// The position of the image or the tensor that `handle` stands for.
  size_t resource_of(const Value& handle, bool is_image) const;
  /// Counts work against `limits::shader_steps`, and lets it be cancelled.
  void spend(size_t steps);

  Expr integer(int64_t number) { return builder.as({ElementType::i32}, number); }
  Exprs zeros(const Type& type);

  State save();
  void restore(State state);

  const Program& program;
  Lessons& lessons;
  kernel::Builder builder;
  Ranges ranges;
  Buffers buffers;
  Values values;
  /// All other results, and constants.
  std::unordered_map<Id, SharedValue> temporaries;
  /// By variable and by the size of its scalars.
  std::map<std::pair<Id, size_t>, Expr> allocations;
  /// The invocation's index in its workgroup.
  Expr invocation;
  int subgroup_size = 1;
  /// An element function has no memory at all, and no workgroup.
  bool has_memory = true;
};

} // namespace sennit::import::shader
