// One function per operator, from the types of its operands to the type of its result.
#include "graph/types.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "graph/shader.hpp"

#include <algorithm>

namespace sennit::graph {
namespace {

using TensorTypes = std::vector<TensorType>;

TensorTypes types_of(const Graph& graph, const NodeIds& ids) {
  TensorTypes types;
  types.reserve(ids.size());
  for (const NodeId id : ids) {
    types.push_back(graph[id].type);
  }
  return types;
}

/// What an element function makes of `operands`, which must all have `shape`.
TensorType mapped_type(const kernel::SharedFunction& function, const TensorTypes& operands,
                       const Shape& shape) {
  require(function != nullptr, "expected an element function");
  const std::vector<kernel::Value>& parameters = function->body.parameters;
  require(parameters.size() == operands.size(), "the function ", function->name, " takes ",
          parameters.size(), " elements, got ", operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    require(operands[i].shape == shape, "expected operands of shape ", shape, " for the function ",
            function->name, ", got ", operands[i]);
    require(function->type_of(parameters[i]) == kernel::Type{operands[i].element}, "parameter ", i,
            " of the function ", function->name, " does not take an element of ", operands[i]);
  }
  require(function->results().size() == 1, "expected the function ", function->name,
          " to yield 1 value, got ", function->results().size());
  const kernel::Type result = function->type_of(function->results()[0]);
  require(result == kernel::Type{result.element}, "expected the function ", function->name,
          " to yield a scalar");
  return {result.element, shape};
}

TensorType after_fused_map(const Graph& graph, const FusedMap& map, const TensorType& passing) {
  if (!map) {
    require(map.operands.empty(), "a prologue or epilogue has operands but no function");
    return passing;
  }
  TensorTypes operands = types_of(graph, map.operands);
  operands.insert(operands.begin(), passing);
  return mapped_type(map.function, operands, passing.shape);
}

void require_within_storage(const Constant& constant) {
  int64_t first = constant.view.offset;
  int64_t last = constant.view.offset;
  for (const Factors& axis : constant.view.axes) {
    for (const Factor& factor : axis) {
      int64_t& end = factor.stride < 0 ? first : last;
      end = checked_add(end, checked_multiply(factor.extent - 1, factor.stride));
    }
  }
  require(first >= 0 && last < constant.storage.size(), "the view ", constant.view,
          " reaches outside its storage of ", constant.storage.type());
}

class Rules {
public:
  Rules(const Graph& graph, const Node& node)
      : graph_(graph), node_(node), operands_(types_of(graph, node.operands)) {
    if (!operands_.empty() && !node.is<Attention>()) {
      operands_[0] = after_fused_map(graph, node.prologue, operands_[0]);
    }
  }

  TensorType operator()(const Input&) const {
    expect_operands(0);
    return node_.type;
  }

  TensorType operator()(const Constant& constant) const {
    expect_operands(0);
    TensorType type{constant.storage.element(), constant.view.shape()};
    if (!is_empty(type)) {
      require_within_storage(constant);
    }
    return type;
  }

  TensorType operator()(const Map& map) const {
    return mapped_type(map.function, operands_, node_.type.shape);
  }

  TensorType operator()(const Convolution& convolution) const {
    expect_operands(2);
    TensorType result = after_window(convolution.window);
    const Shape& weights = operands_[1].shape;
    const int64_t groups = convolution.groups;
    const int64_t channels = result.shape[1];
    expect(weights.size() == 4, "weights of rank 4");
    expect(groups > 0 && channels % groups == 0 && weights[0] % groups == 0,
           "input and output channels that divide into ", groups, " groups");
    expect(weights[1] == channels / groups, "weights for ", channels / groups,
           " channels in each of ", groups, " groups");
    expect(weights[2] == convolution.window[0].taps && weights[3] == convolution.window[1].taps,
           "weights for a window of ", convolution.window[0].taps, 'x', convolution.window[1].taps);
    result.element = element_of_sums(convolution.input_zero_point);
    result.shape[1] = weights[0];
    return result;
  }

  TensorType operator()(const MatrixProduct& product) const {
    expect_operands(2);
    Shape shape = shape_of_product(operands_[0].shape, operands_[1].shape);
    return {element_of_sums(product.input_zero_point), std::move(shape)};
  }

  TensorType operator()(const Attention&) const {
    expect_operands(3);
    const TensorType scores{ElementType::f32,
                            shape_of_product(operands_[0].shape, operands_[1].shape)};
    expect(after_fused_map(graph_, node_.prologue, scores) == scores, "a prologue that gives f32");
    support(is_f32(0) && is_f32(1) && is_f32(2));
    return {ElementType::f32, shape_of_product(scores.shape, operands_[2].shape)};
  }

  TensorType operator()(const Pool& pool) const {
    expect_operands(1);
    support(is_reducible());
    return after_window(pool.window);
  }

  TensorType operator()(const Reduce& reduce) const {
    TensorType result = only_operand_with(reduce.axis);
    support(is_reducible());
    result.shape[reduce.axis] = 1;
    return result;
  }

  TensorType operator()(const Softmax& softmax) const { return along_f32_axis(softmax.axis); }
  TensorType operator()(const Normalize& normalize) const { return along_f32_axis(normalize.axis); }

  TensorType operator()(const Resize&) const {
    expect(operands_.size() == 3 || operands_.size() == 5, "an input and 2 or 4 tables");
    expect(operands_[0].shape.size() == 4, "an input of rank 4");
    const bool weighted = operands_.size() == 5;
    TensorType result = operands_[0];
    for (const size_t axis : {2, 3}) {
      const TensorType& indices = operands_[axis - 1];
      expect(indices.element == ElementType::i32 && indices.shape.size() == 2 &&
                 (weighted ? indices.shape[1] > 0 : indices.shape[1] == 1),
             "indices of i32[outputs x ", weighted ? "taps" : "1", ']');
      expect(!weighted || operands_[axis + 1] == TensorType{ElementType::f32, indices.shape},
             "an f32 weight for each index");
      expect_indices_below(axis - 1, result.shape[axis]);
      result.shape[axis] = indices.shape[0];
    }
    support(!weighted || is_f32(0));
    return result;
  }

  TensorType operator()(const Gather& gather) const {
    expect_operands(2);
    require_axis(operands_[0], gather.axis);
    const TensorType& indices = operands_[1];
    expect(is_integer(indices.element), "integer indices");
    TensorType result = operands_[0];
    expect(result.shape[gather.axis] > 0 || is_empty(indices), "elements along axis ", gather.axis);
    const auto place = result.shape.erase(result.shape.begin() + static_cast<int64_t>(gather.axis));
    result.shape.insert(place, indices.shape.begin(), indices.shape.end());
    return result;
  }

  TensorType operator()(const Reshape&) const {
    expect_operands(1);
    const Shape& shape = node_.type.shape;
    expect(element_count(shape) == element_count(operands_[0].shape), "as many elements as ",
           shape);
    return {operands_[0].element, shape};
  }

  TensorType operator()(const Transpose& transpose) const {
    expect_operands(1);
    Axes sorted = transpose.permutation;
    std::ranges::sort(sorted);
    if (sorted != identity_order(operands_[0].shape.size())) {
      fail_invalid("(", join(transpose.permutation), ") is not a permutation of the axes of ",
                   operands_[0]);
    }
    return {operands_[0].element, permuted(operands_[0].shape, transpose.permutation)};
  }

  TensorType operator()(const Slice& slice) const {
    TensorType result = only_operand_with(slice.axis);
    require_axis(node_.type, slice.axis);
    const int64_t count = node_.type.shape[slice.axis];
    expect(slice.step != 0, "a step other than 0");
    if (count > 0) {
      const int64_t last = checked_add(slice.start, checked_multiply(count - 1, slice.step));
      expect(std::min(slice.start, last) >= 0 &&
                 std::max(slice.start, last) < result.shape[slice.axis],
             "elements ", slice.start, " to ", last, " along axis ", slice.axis);
    }
    result.shape[slice.axis] = count;
    return result;
  }

  TensorType operator()(const Broadcast&) const {
    expect_operands(1);
    const Shape& shape = node_.type.shape;
    expect(repeats_to(operands_[0].shape, shape), "a shape that broadcasts to ", shape);
    return {operands_[0].element, shape};
  }

  TensorType operator()(const Shader& shader) const {
    check_shader(shader, operands_);
    return shader.outputs[0].type;
  }

  TensorType operator()(const Result& result) const {
    expect_operands(1);
    const auto* shader = graph_[node_.operands[0]].as<Shader>();
    if (shader == nullptr || result.index == 0 || result.index >= shader->outputs.size()) {
      refuse(text("a shader with a further result ", result.index));
    }
    return shader->outputs[result.index].type;
  }

  TensorType operator()(const Concat& concat) const {
    require(!operands_.empty(), "concat expects at least one operand");
    require_axis(operands_[0], concat.axis);
    TensorType result = operands_[0];
    int64_t total = 0;
    for (const TensorType& operand : operands_) {
      expect(operand.shape.size() == result.shape.size(), "operands of one rank");
      result.shape[concat.axis] = operand.shape[concat.axis];
      expect(operand == result, "operands that differ only along axis ", concat.axis);
      total = checked_add(total, operand.shape[concat.axis]);
    }
    result.shape[concat.axis] = total;
    return result;
  }

private:
  template <typename... Parts>
  void expect(bool condition, const Parts&... expected) const {
    if (!condition) {
      refuse(text(expected...));
    }
  }

  [[noreturn]] void refuse(const std::string& expected) const {
    fail_invalid(name_of(node_.operation), " expects ", expected, ", got ",
                 operands_.empty() ? "none" : join(operands_, " and "));
  }

  void support(bool condition) const {
    if (!condition) {
      fail_unsupported(name_of(node_.operation), " does not support the element types of ",
                       join(operands_, " and "));
    }
  }

  void expect_operands(size_t count) const {
    expect(operands_.size() == count, count, count == 1 ? " operand" : " operands");
  }

  void expect_indices_below(size_t operand, int64_t extent) const {
    const auto* table = graph_[node_.operands[operand]].as<Constant>();
    if (table == nullptr) {
      refuse("constant indices");
    }
    const Tensor indices = table->dense();
    for (const int32_t index : indices.values<int32_t>()) {
      require(index >= 0 && index < extent, "resize expects indices below ", extent, ", got ",
              index);
    }
  }

  bool is_f32(size_t operand) const { return operands_[operand].element == ElementType::f32; }

  /// Checks the input and the weights of a convolution or a matrix product.
  ElementType element_of_sums(int64_t zero_point) const {
    using enum ElementType;
    const ElementType input = operands_[0].element;
    const ElementType weights = operands_[1].element;
    if (input == f32) {
      support(is_float(weights) && size_of(weights) > 1);
      expect(zero_point == 0, "no zero point for floats");
      return f32;
    }
    support((input == u8 || input == i8) && (weights == i8 || weights == i16) &&
            graph_[node_.operands[1]].is<Constant>());
    expect(Scalar::from_integer(input, zero_point).to_integer() == zero_point,
           "an input that can hold the zero point ", zero_point);
    return i32;
  }

  Shape shape_of_product(Shape a, const Shape& b) const {
    expect(a.size() >= 2 && a.size() == b.size() && std::equal(a.begin(), a.end() - 2, b.begin()),
           "matrices with equal leading axes");
    expect(a.back() == b[b.size() - 2], "as many columns on the left as rows on the right");
    a.back() = b.back();
    return a;
  }

  bool is_reducible() const {
    const ElementType element = operands_[0].element;
    return is_f32(0) || element == ElementType::f64 || is_integer(element);
  }

  TensorType only_operand_with(size_t axis) const {
    expect_operands(1);
    require_axis(operands_[0], axis);
    return operands_[0];
  }

  TensorType along_f32_axis(size_t axis) const {
    TensorType result = only_operand_with(axis);
    support(is_f32(0));
    return result;
  }

  TensorType after_window(const Window& window) const {
    TensorType result = operands_[0];
    expect(result.shape.size() == 4 && window.size() == 2,
           "an input of rank 4 and a window of 2 axes");
    result.shape[2] = output_extent(window[0], result.shape[2]);
    result.shape[3] = output_extent(window[1], result.shape[3]);
    return result;
  }

  const Graph& graph_;
  const Node& node_;
  /// As the operator sees them: after the prologue.
  TensorTypes operands_;
};

} // namespace

TensorType infer_type(const Graph& graph, const Node& node) {
  const bool has_fused_maps = node.prologue || node.epilogue || !node.prologue.operands.empty();
  require(!has_fused_maps || (node.can_absorb_maps() && !node.is<Map>()), name_of(node.operation),
          " cannot have a prologue or an epilogue");
  TensorType result =
      after_fused_map(graph, node.epilogue, std::visit(Rules(graph, node), node.operation));
  require_within_limits(result);
  return result;
}

void require_within_limits(const TensorType& type) {
  limits::axes.check(std::ssize(type.shape));
  // This throws for a negative extent, and if the product below would overflow.
  static_cast<void>(type.bytes());
  int64_t count = 1;
  for (const int64_t extent : type.shape) {
    count *= std::max<int64_t>(extent, 1);
  }
  if (count > limits::elements.most) {
    fail_resource("out of memory: too many ", limits::elements.counted, ": ", count,
                  ", and the limit is ", limits::elements.most);
  }
}

bool repeats_to(const Shape& from, const Shape& to) {
  return std::ranges::equal(from, to, [](int64_t a, int64_t b) { return a == b || a == 1; });
}

void require_axis(const TensorType& type, size_t axis) {
  require(axis < type.shape.size(), type, " has no axis ", axis);
}

} // namespace sennit::graph
