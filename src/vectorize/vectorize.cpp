#include "vectorize/vectorize.hpp"

#include "base/error.hpp"
#include "kernel/text.hpp"
#include "vectorize/vectorizer.hpp"

namespace sennit::vectorize {

using namespace kernel;

namespace {

/// Checks that `expr` has `type`, in one lane or in all.
void check_argument(const Function& function, Expr expr, Type type, int lanes) {
  const Type actual = expr.type();
  const bool fits = type.is_buffer() ? actual.is_buffer() && actual.element == type.element
                                     : actual == type || actual == type.with_lanes(lanes);
  ensure(fits, "expected ", type, " for ", lanes, " lanes of ", function.name, ", got ", actual);
}

void check_call(const Function& function, const Exprs& arguments, int lanes, Expr mask) {
  for (const Type type : function.types) {
    if (type.lanes != 1) {
      fail_unsupported("cannot vectorize ", function.name, ", which uses the vector type ", type);
    }
  }
  const std::vector<Value>& parameters = function.body.parameters;
  ensure(arguments.size() == parameters.size(), function.name, " takes ", parameters.size(),
         " arguments, got ", arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    check_argument(function, arguments[i], function.type_of(parameters[i]), lanes);
  }
  if (mask) {
    check_argument(function, mask, condition_type, lanes);
  }
}

Exprs emit(Builder& builder, const Predication& predication, const Exprs& arguments, int lanes,
           Expr mask) {
  const LaneMask all = LaneMask::all(builder);
  return Vectorizer(builder, predication, lanes).run(arguments, mask ? all.where(mask) : all);
}

/// A new parameter of `builder` that vectorizes as `argument` does.
Expr stand_in(Builder& builder, Expr argument) {
  const Type type = argument.type();
  if (const std::optional<Scalar> known = argument.builder->constant_of(argument)) {
    return builder.constant(*known, type.lanes);
  }
  const std::optional<LanePattern> pattern =
      is_vector(argument) ? find_pattern(argument) : std::nullopt;
  if (const std::optional<int64_t> stride = pattern ? pattern->stride() : std::nullopt) {
    const Expr base = builder.parameter(type.with_lanes(1));
    return base + builder.lane_index(type) * *stride;
  }
  return builder.parameter(type);
}

/// The call is emitted once more, as a function of its own.
std::string explain(const Predication& predication, const Exprs& arguments, int lanes, Expr mask) {
  const Function& before = predication.function();
  Builder builder(before.name);
  Exprs stand_ins;
  for (const Expr argument : arguments) {
    stand_ins.push_back(stand_in(builder, argument));
  }
  const Function after = builder.finish(
      emit(builder, predication, stand_ins, lanes, mask ? stand_in(builder, mask) : mask));
  const Cost cost = predication.cost();
  return text(print(before), predication.print(), "// selects: ", cost.selects,
              ", mask operations: ", cost.mask_operations, ", lanes: ", lanes, '\n', print(after));
}

} // namespace

Exprs inline_vectorized(Builder& builder, const Function& function, const Exprs& arguments,
                        int lanes, Expr mask, const Options& options) {
  check_call(function, arguments, lanes, mask);
  const Predication predication(function, options);
  if (Report* report = options.report) {
    report->selects += predication.cost().selects;
    report->mask_operations += predication.cost().mask_operations;
    const std::string entry =
        report->wants_text ? explain(predication, arguments, lanes, mask) : "";
    // An unrolled kernel makes the same call many times.
    report->text += report->text.find(entry) == std::string::npos ? entry : "";
  }
  return emit(builder, predication, arguments, lanes, mask);
}

} // namespace sennit::vectorize
