// Each operator as plain loops over dense tensors.
#include "evaluate/evaluate.hpp"

#include "base/denormals.hpp"
#include "base/error.hpp"
#include "base/stop.hpp"
#include "base/tape.hpp"
#include "evaluate/control.hpp"
#include "evaluate/fold.hpp"
#include "evaluate/sums.hpp"
#include "graph/compressed.hpp"
#include "graph/types.hpp"
#include "kernel/interpret.hpp"
#include "runtime/offenders.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sennit::graph {
namespace {

using Tensors = std::vector<Tensor>;

Scalar element_at(const Tensor& tensor, int64_t index) {
  return Scalar::load(tensor.element(), tensor.data(), index);
}

/// Copies `count` consecutive elements.
void copy_elements(const Tensor& from, int64_t from_index, const Tensor& to, int64_t to_index,
                   int64_t count) {
  const auto size = static_cast<int64_t>(size_of(from.element()));
  std::copy_n(from.data() + from_index * size, count * size, to.data() + to_index * size);
}

/// A shape seen as [outer, extent, inner] around one axis.
struct AroundAxis {
  AroundAxis(const Shape& shape, size_t axis) : extent(shape[axis]) {
    for (size_t other = 0; other < shape.size(); ++other) {
      outer *= other < axis ? shape[other] : 1;
      inner *= other > axis ? shape[other] : 1;
    }
  }

  /// The number of lines that run along the axis.
  int64_t lines() const { return outer * inner; }
  int64_t index(int64_t line, int64_t position) const {
    return (line / inner * extent + position) * inner + line % inner;
  }

  int64_t outer = 1;
  int64_t extent;
  int64_t inner = 1;
};

/// Calls `visit(index, map, row, column)` for each element of [N, C, H, W]; `map` counts N x C.
template <typename Visit>
void for_each_pixel(const Shape& shape, Visit visit) {
  int64_t index = 0;
  for (int64_t map = 0; map < shape[0] * shape[1]; ++map) {
    for (int64_t row = 0; row < shape[2]; ++row) {
      for (int64_t column = 0; column < shape[3]; ++column) {
        throw_if_stopped();
        visit(index++, map, row, column);
      }
    }
  }
}

int64_t pixel_index(const Tensor& maps, int64_t map, int64_t row, int64_t column) {
  return (map * maps.shape()[2] + row) * maps.shape()[3] + column;
}

/// Reduces floats in f64, and integers with wrap-around.
class Accumulator {
public:
  Accumulator(Reducer reducer, ElementType element)
      : reducer_(reducer), element_(element),
        total_(identity_of(reducer, is_float(element) ? ElementType::f64 : element)) {}

  void add(Scalar value) {
    value = value.converted(total_.type);
    if (reducer_ == Reducer::minimum || reducer_ == Reducer::maximum) {
      const bool wins = reducer_ == Reducer::minimum ? less(value, total_) : less(total_, value);
      total_ = wins || std::isnan(value.to_double()) ? value : total_;
    } else if (is_float(element_)) {
      total_ = Scalar::from_double(total_.type, combine(total_.to_double(), value.to_double()));
    } else {
      total_ =
          Scalar::from_integer(element_, static_cast<int64_t>(combine(total_.bits, value.bits)));
    }
  }

  Scalar result() const { return total_.converted(element_); }

private:
  template <typename Number>
  Number combine(Number a, Number b) const {
    return reducer_ == Reducer::sum ? a + b : a * b;
  }

  static bool less(Scalar a, Scalar b) {
    if (is_float(a.type)) {
      return a.to_double() < b.to_double();
    }
    return is_signed(a.type) ? a.to_integer() < b.to_integer() : a.bits < b.bits;
  }

  Reducer reducer_;
  ElementType element_;
  Scalar total_;
};

/// Replaces each line of an f32 tensor along `axis` by what `transform` makes of it in f64.
template <typename Transform>
Tensor transform_lines(const Tensor& input, size_t axis, Transform transform) {
  Tensor result(input.type());
  const std::span<float> to = result.values<float>();
  const AroundAxis around(input.shape(), axis);
  CountedVector<double> values(around.extent);
  for (int64_t line = 0; line < around.lines(); ++line) {
    throw_if_stopped();
    for (int64_t i = 0; i < around.extent; ++i) {
      values[i] = float_at(input, around.index(line, i));
    }
    transform(values);
    for (int64_t i = 0; i < around.extent; ++i) {
      to[around.index(line, i)] = static_cast<float>(values[i]);
    }
  }
  return result;
}

double sum_of(const CountedVector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

Tensor softmax_along(const Tensor& input, size_t axis) {
  return transform_lines(input, axis, [](CountedVector<double>& values) {
    const double largest = std::ranges::max(values);
    for (double& value : values) {
      value = std::exp(value - largest);
    }
    const double sum = sum_of(values);
    for (double& value : values) {
      value /= sum;
    }
  });
}

/// Applies a prologue or an epilogue, if there is one.
Tensor through(const FusedMap& map, const Tensor& passing, std::span<const Tensor> others) {
  if (!map) {
    return passing;
  }
  Tensors operands{passing};
  operands.insert(operands.end(), others.begin(), others.end());
  return kernel::interpret_elements(*map.function, operands, passing.shape());
}

/// The operators with their prologues but without epilogues, for results that are not empty.
class Operators {
public:
  Operators(const Node& node, std::span<const Tensor> all)
      : node_(node), operands_(all.begin(), all.begin() + std::ssize(node.operands)),
        prologue_operands_(all.subspan(operands_.size(), node.prologue.operands.size())),
        shape_(node.type.shape) {
    if (node.prologue && !traits_of(node.operation).has_inner_prologue) {
      operands_[0] = through(node.prologue, operands_[0], prologue_operands_);
    }
  }

  Tensor operator()(const Input&) const { fail_internal("an input cannot be evaluated"); }
  Tensor operator()(const Constant& constant) const { return constant.dense(); }

  Tensor operator()(const Entropy&) const { return Tensor(node_.type); }

  Tensor operator()(const SizeList& list) const {
    Tensor result(node_.type);
    for (int64_t i = 0; i < std::ssize(list.values); ++i) {
      Scalar::from_integer(result.element(), list.values[i]).store(result.data(), i);
    }
    return result;
  }

  Tensor operator()(const Iota&) const {
    Tensor result(node_.type);
    for (int64_t i = 0, count = result.size(); i < count; ++i) {
      Scalar::from_integer(result.element(), i).store(result.data(), i);
    }
    return result;
  }

  Tensor operator()(const Map& map) const {
    return kernel::interpret_elements(*map.function, operands_, shape_);
  }

  Tensor operator()(const Convolution& convolution) const {
    return convolve(convolution, input(), operands_[Convolution::weights], shape_);
  }

  Tensor operator()(const SeparableConvolution& separable) const {
    Shape shape = input().shape();
    shape[1] = shape_[1];
    const Tensor sums =
        convolve({Window(2)}, input(), operands_[SeparableConvolution::weights], shape);
    return convolve({separable.window, shape[1]}, through(node_.prologue, sums, prologue_operands_),
                    operands_[SeparableConvolution::filters], shape_);
  }

  Tensor operator()(const MatrixProduct& product) const {
    return multiply_matrices(product, input(), operands_[MatrixProduct::right]);
  }

  Tensor operator()(const CompressedProduct& product) const {
    Builder builder(uncached_folder());
    NodeIds inputs{builder.input(input().type())};
    Tensors values{input()};
    for (const Tensor& operand : std::span(operands_).subspan(1)) {
      inputs.push_back(builder.input(operand.type()));
      values.push_back(operand);
    }
    return evaluate(builder.finish({spell_out(builder, product, inputs)}), values)[0];
  }

  Tensor operator()(const Attention& attention) const {
    const Tensor scores =
        through(node_.prologue, multiply_matrices({}, input(), operands_[Attention::keys]),
                prologue_operands_);
    return multiply_matrices(
        {}, through({attention.function, {}}, softmax_along(scores, shape_.size() - 1), {}),
        operands_[Attention::values]);
  }

  Tensor operator()(const Pool& pool) const {
    Tensor result = blank();
    const WindowAxis& rows = pool.window[0];
    const WindowAxis& columns = pool.window[1];
    for_each_pixel(shape_, [&](int64_t index, int64_t map, int64_t row, int64_t column) {
      Accumulator accumulator(pool.reducer, result.element());
      const int64_t row_end = taps_before(rows, row, input().shape()[2]);
      const int64_t column_end = taps_before(columns, column, input().shape()[3]);
      for (int64_t i = taps_before(rows, row, 0); i < row_end; ++i) {
        for (int64_t j = taps_before(columns, column, 0); j < column_end; ++j) {
          const int64_t y = input_position(rows, row, i);
          const int64_t x = input_position(columns, column, j);
          accumulator.add(element_at(input(), pixel_index(input(), map, y, x)));
        }
      }
      accumulator.result().store(result.data(), index);
    });
    return result;
  }

  Tensor operator()(const Reduce& reduce) const {
    Tensor result = blank();
    const AroundAxis around(input().shape(), reduce.axis);
    for (int64_t line = 0; line < around.lines(); ++line) {
      throw_if_stopped();
      Accumulator accumulator(reduce.reducer, result.element());
      for (int64_t i = 0; i < around.extent; ++i) {
        accumulator.add(element_at(input(), around.index(line, i)));
      }
      accumulator.result().store(result.data(), line);
    }
    return result;
  }

  Tensor operator()(const Softmax& softmax) const { return softmax_along(input(), softmax.axis); }

  Tensor operator()(const Normalize& normalize) const {
    return transform_lines(input(), normalize.axis, [&](CountedVector<double>& values) {
      const auto count = static_cast<double>(values.size());
      const double mean = sum_of(values) / count;
      double squares = 0;
      for (double& value : values) {
        value -= mean;
        squares += value * value;
      }
      const double deviation = std::sqrt(squares / count + normalize.epsilon);
      for (double& value : values) {
        value /= deviation;
      }
    });
  }

  Tensor operator()(const PartialSort& sort) const {
    Tensor result(ElementType::i64, shape_);
    const AroundAxis around(input().shape(), input().shape().size() - 1);
    CountedVector<std::pair<uint64_t, int64_t>> entries(around.extent);
    for (int64_t line = 0; line < around.lines(); ++line) {
      throw_if_stopped();
      for (int64_t i = 0; i < around.extent; ++i) {
        const Scalar key = Scalar::load(input().element(), input().data(), around.index(line, i));
        entries[i] = {static_cast<uint64_t>(key.to_integer()) - lowest(key.type).to_integer(), i};
      }
      std::ranges::sort(entries);
      for (int64_t i = 0; i < sort.count; ++i) {
        result.values<int64_t>()[line * sort.count + i] = entries[i].second;
      }
    }
    return result;
  }

  Tensor operator()(const Resize&) const {
    return operands_.size() == 3 ? pick_pixels() : blend_pixels();
  }

  Tensor operator()(const Gather& gather) const {
    Tensor result = blank();
    const AroundAxis around(input().shape(), gather.axis);
    const int64_t count = operands_[Gather::indices].size();
    for (int64_t outer = 0; outer < around.outer; ++outer) {
      throw_if_stopped();
      for (int64_t i = 0; i < count; ++i) {
        const int64_t index = element_at(operands_[Gather::indices], i).to_integer();
        const int64_t position =
            std::clamp<int64_t>(index < 0 ? index + around.extent : index, 0, around.extent - 1);
        copy_elements(input(), (outer * around.extent + position) * around.inner, result,
                      (outer * count + i) * around.inner, around.inner);
      }
    }
    return result;
  }

  Tensor operator()(const Shader& shader) const { return evaluate(shader, operands_)[0]; }

  template <typename Kind>
    requires(Kind::traits.family == Family::view)
  Tensor operator()(const Kind& kind) const {
    const std::optional<View> view = kind.apply(View::dense(input().shape()), shape_);
    if (!view) {
      fail_internal("cannot apply a ", Kind::traits.name, " to a dense ", input().type());
    }
    return Constant{input(), *view, {}}.dense();
  }

  template <typename Kind>
    requires(Kind::traits.family == Family::control || std::is_same_v<Kind, Result>)
  Tensor operator()(const Kind&) const {
    fail_internal("a ", Kind::traits.name, " cannot be evaluated outside its graph");
  }

  Tensor operator()(const Concat& concat) const {
    Tensor result = blank();
    const AroundAxis around(shape_, concat.axis);
    int64_t next = 0;
    for (int64_t outer = 0; outer < around.outer; ++outer) {
      throw_if_stopped();
      for (const Tensor& operand : operands_) {
        const int64_t count = operand.shape()[concat.axis] * around.inner;
        copy_elements(operand, outer * count, result, next, count);
        next += count;
      }
    }
    return result;
  }

private:
  const Tensor& input() const { return operands_[0]; }
  Tensor blank() const { return {input().element(), shape_}; }

  Tensor pick_pixels() const {
    Tensor result = blank();
    const std::span<int32_t> rows = operands_[Resize::row_indices].values<int32_t>();
    const std::span<int32_t> columns = operands_[Resize::column_indices].values<int32_t>();
    for_each_pixel(shape_, [&](int64_t index, int64_t map, int64_t row, int64_t column) {
      copy_elements(input(), pixel_index(input(), map, rows[row], columns[column]), result, index,
                    1);
    });
    return result;
  }

  Tensor blend_pixels() const {
    Tensor result = blank();
    const std::span<float> to = result.values<float>();
    const std::span<int32_t> rows = operands_[Resize::row_indices].values<int32_t>();
    const std::span<int32_t> columns = operands_[Resize::column_indices].values<int32_t>();
    const CountedVector<double> row_weights = to_doubles(operands_[Resize::row_weights]);
    const CountedVector<double> column_weights = to_doubles(operands_[Resize::column_weights]);
    const int64_t row_taps = operands_[Resize::row_indices].shape()[1];
    const int64_t column_taps = operands_[Resize::column_indices].shape()[1];
    for_each_pixel(shape_, [&](int64_t index, int64_t map, int64_t row, int64_t column) {
      double sum = 0;
      for (int64_t i = row * row_taps; i < (row + 1) * row_taps; ++i) {
        for (int64_t j = column * column_taps; j < (column + 1) * column_taps; ++j) {
          sum += row_weights[i] * column_weights[j] *
                 float_at(input(), pixel_index(input(), map, rows[i], columns[j]));
        }
      }
      to[index] = static_cast<float>(sum);
    });
    return result;
  }

  const Node& node_;
  Tensors operands_;
  std::span<const Tensor> prologue_operands_;
  Shape shape_;
};

/// For each node, the last node that reads it. Outputs are read after all nodes.
NodeIds last_readers(const Graph& graph) {
  NodeIds readers(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId operand : graph[id].all_operands()) {
      readers[operand] = id;
    }
  }
  for (const NodeId output : graph.outputs) {
    readers[output] = graph.size();
  }
  for (const Check& check : graph.checks) {
    readers[check.offender] = graph.size();
  }
  return readers;
}

} // namespace

std::vector<Tensor> evaluate(const Shader& shader, const std::vector<Tensor>& operands) {
  std::vector<Tensor> results;
  for (const auto& [type, initial] : shader.outputs) {
    results.push_back(initial ? operands[*initial].clone() : Tensor(type));
  }
  std::vector<kernel::Argument> arguments;
  arguments.reserve(shader.arguments.size() + shader.buffers.size());
  for (const int64_t argument : shader.arguments) {
    arguments.emplace_back(Scalar::from_integer(ElementType::i64, argument));
  }
  for (const size_t buffer : shader.buffers) {
    arguments.emplace_back(buffer < operands.size() ? operands[buffer]
                                                    : results[buffer - operands.size()]);
  }
  const DenormalMode mode(shader.flushes_denormals);
  kernel::interpret_workgroups(*shader.function,
                               {shader.groups[0], shader.groups[1], shader.groups[2]},
                               shader.group_size, arguments);
  return results;
}

Tensor evaluate(const Node& node, const std::vector<Tensor>& operands) {
  throw_if_stopped();
  const size_t expected = node.all_operands().size();
  ensure(operands.size() == expected, "expected ", expected, " operands, got ", operands.size());
  if (is_empty(node.type)) {
    return Tensor(node.type);
  }
  const DenormalMode mode(flushes_denormals(node));
  const std::span<const Tensor> all(operands);
  const Tensor result = std::visit(Operators(node, all), node.operation);
  return through(node.epilogue, result, all.last(node.epilogue.operands.size()));
}

std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs) {
  require(inputs.size() == graph.inputs.size(), "expected ", graph.inputs.size(), " inputs, got ",
          inputs.size());
  Tensors values(graph.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorType& type = graph[graph.inputs[i]].type;
    require(inputs[i].type() == type, "input ", i, ": expected ", type, ", got ", inputs[i].type());
    values[graph.inputs[i]] = inputs[i];
  }
  // A broadcast constant is as large as a feature map once dense, so it is made for each reader.
  const auto values_of = [&](const NodeIds& ids) {
    Tensors found;
    for (const NodeId id : ids) {
      const auto* constant = graph[id].as<Constant>();
      found.push_back(constant != nullptr ? constant->dense() : values[id]);
    }
    return found;
  };
  const NodeIds last_reader = last_readers(graph);
  Tensors results;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].is<Input, Constant>()) {
      continue;
    }
    const NodeIds operands = graph[id].all_operands();
    if (const auto* shader = graph[id].as<Shader>(); shader != nullptr || graph[id].is_control()) {
      results = shader != nullptr ? evaluate(*shader, values_of(operands))
                                  : evaluate_control(graph[id], values_of(operands));
      values[id] = results.empty() ? Tensor() : results[0];
    } else if (const auto* result = graph[id].as<Result>()) {
      values[id] = results[result->index];
    } else {
      values[id] = evaluate(graph[id], values_of(operands));
    }
    for (const NodeId operand : operands) {
      if (last_reader[operand] == id) {
        values[operand] = {};
      }
    }
  }
  for (const Check& check : graph.checks) {
    runtime::require_no_offender(values_of({check.offender})[0], check.expectation,
                                 SizeScope::values());
  }
  return values_of(graph.outputs);
}

} // namespace sennit::graph
