// What ONNX Runtime's quantizer and optimizer write, in terms of the operators that they replace.
#include "import/onnx/operators.hpp"
#include "import/onnx/quantized_inputs.hpp"

namespace sennit::import::onnx {
namespace {

/// Passes on all inputs and attributes.
Value as_standard(Call& call, std::string_view op, size_t input_count) {
  Arguments inputs;
  for (size_t index = 0; index < input_count; ++index) {
    inputs.push_back(call.has_input(index) ? std::optional(call.packed_input(index))
                                           : std::nullopt);
  }
  return call.delegate(op, inputs);
}

Value plus_input(Call& call, const Value& value, size_t index) {
  return call.has_input(index) ? call.invoke("Add", {value, call.held_input(index)}) : value;
}

Lowering alias(const char* op) {
  return [=](Call& call) { return call.give({as_standard(call, op, call.input_count())}); };
}

NodeIds quantized_like_input(Call& call, const Value& result, size_t index) {
  return quantized_result(call, result, index, element_of(call.builder(), call.input(0)));
}

/// Each operand comes with its scale and zero point, and those of the result follow.
Lowering quantized(const char* op, size_t operands) {
  return [=](Call& call) {
    Arguments inputs;
    for (size_t i = 0; i < operands; ++i) {
      inputs.emplace_back(quantized_input(call, 3 * i));
    }
    return quantized_like_input(call, call.delegate(op, inputs), 3 * operands);
  };
}

Lowering quantized_pool(const char* op) {
  return [=](Call& call) {
    Builder& builder = call.builder();
    Value input = quantized_input(call, 0);
    const size_t rank = builder.shape(input.node).size();
    require(rank >= 3 && builder.shape(input.quantization->scale).empty(),
            "expected maps with one scale");
    const size_t channels = call.flag("channels_last") ? rank - 1 : 1;
    input.node = moved_axis(builder, input.node, channels, 1);
    const NodeId result = quantized_like_input(call, call.delegate(op, {input}), 3)[0];
    return NodeIds{moved_axis(builder, result, 1, channels)};
  };
}

NodeIds quantized_concat(Call& call) {
  Arguments inputs{quantized_input(call, 2)};
  for (size_t index = 5; index < call.input_count(); index += 3) {
    inputs.emplace_back(quantized_input(call, index));
  }
  return quantized_result(call, call.delegate("Concat", inputs), 0,
                          element_of(call.builder(), call.input(2)));
}

NodeIds quantized_softmax(Call& call) {
  Builder& builder = call.builder();
  const NodeId input = quantized_input(call, 0).as(builder, ElementType::f32);
  const Sizes shape = builder.shape(input);
  const size_t axis = resolve_axis(call.integer("axis", -1), shape.size());
  const Sizes merged = joined(part_of(shape, 0, axis), {count_of(shape, axis, shape.size())});
  const bool spans_rest = required(call.attribute<int64_t>("opset"), "opset") < 13;
  const NodeId shares = builder.softmax(builder.reshape(input, spans_rest ? merged : shape), axis);
  return quantized_like_input(call, Value::of(builder, builder.reshape(shares, shape)), 3);
}

NodeIds quantized_gemm(Call& call) {
  Builder& builder = call.builder();
  const Value rows = quantized_input(call, 0);
  const Value weights = quantized_input(call, 3, call.flag("transB") ? 0 : 1);
  std::optional<Value> bias = product_bias(call, 6, rows, weights);
  if (bias) {
    bias->node = scaled(builder, bias->node, call.real("alpha", 1));
  }
  const Value result = call.delegate("Gemm", {rows, weights, bias});
  return call.has_input(7) ? quantized_like_input(call, result, 7) : call.give({result});
}

struct Integral {
  Value integers;
  NodeId scale = 0;
  std::optional<Value> zero_point;
};

Integral integral_input(Call& call, size_t integers, size_t scale, size_t zero_point) {
  return {call.held_input(integers), as_f32(call.builder(), call.input(scale)),
          call.optional_held_input(zero_point)};
}

NodeIds product_in_floats(Call& call, const Integral& a, const Integral& b, size_t bias,
                          ElementType element) {
  Builder& builder = call.builder();
  const Value sums =
      call.invoke("MatMulInteger", {a.integers, b.integers, a.zero_point, b.zero_point});
  const NodeId floats = sums.as(builder, ElementType::f32);
  const NodeId result = product_of(builder, floats, product_of(builder, a.scale, b.scale));
  return call.give({plus_input(call, {result, element}, bias)});
}

NodeIds integer_product_to_float(Call& call) {
  const Integral rows = integral_input(call, 0, 2, 4);
  require(volume(call.builder().shape(rows.scale)) == 1, "'a_scale' must be one number");
  return product_in_floats(call, rows, integral_input(call, 1, 3, 5), 6,
                           call.held_input(2).element);
}

NodeIds dynamic_quantized_product(Call& call) {
  Builder& builder = call.builder();
  const NodeIds parts = quantize_dynamically(builder, as_f32(builder, call.input(0)));
  const Integral rows{Value::of(builder, parts[0]), parts[1], Value::of(builder, parts[2])};
  return product_in_floats(call, rows, integral_input(call, 1, 2, 3), 4,
                           call.held_input(0).element);
}

NodeIds quick_gelu(Call& call) {
  return call.give(
      {call.invoke("Swish", {call.held_input(0)}, {{"alpha", call.real("alpha", 1.702F)}})});
}

Lowering biased_gelu(const char* approximation) {
  return [=](Call& call) {
    const Value biased = plus_input(call, call.held_input(0), 1);
    return call.give(
        {call.invoke("Gelu", {biased}, {{"approximate", std::string(approximation)}})});
  };
}

/// The operator that the attribute names, if there is one.
std::optional<std::string> read_activation(Call& call) {
  std::optional<std::string> op = call.attribute<std::string>("activation");
  if (op && *op != "Tanh" && !activation_operators().contains(*op)) {
    fail_unsupported("the activation '", *op, "' is not supported");
  }
  return op;
}

NodeIds fused_convolution(Call& call) {
  const Value sums = plus_input(call, as_standard(call, "Conv", 3), 3);
  const std::optional<std::string> op = read_activation(call);
  Arguments inputs{sums};
  std::vector<Attribute> attributes;
  // These are the activation's alpha and beta, or the bounds of a Clip.
  for (const float parameter :
       call.attribute<std::vector<float>>("activation_params").value_or(std::vector<float>())) {
    if (op == "Clip") {
      inputs.emplace_back(
          Value::of(call.builder(), filled(call.builder(), sums.element, parameter)));
    } else {
      attributes.push_back({attributes.empty() ? "alpha" : "beta", parameter});
    }
  }
  return call.give({op ? call.invoke(*op, inputs, attributes) : sums});
}

NodeIds fused_gemm(Call& call) {
  std::vector<Attribute> attributes;
  for (const std::string name : {"alpha", "beta", "gamma"}) {
    if (const std::optional<float> value = call.attribute<float>("activation_" + name)) {
      attributes.push_back({name, *value});
    }
  }
  const Value sums = as_standard(call, "Gemm", 3);
  const std::optional<std::string> op = read_activation(call);
  return call.give({op ? call.invoke(*op, {sums}, attributes) : sums});
}

NodeIds fused_matrix_product(Call& call) {
  Builder& builder = call.builder();
  const auto operand = [&](size_t index, const std::string& letter) {
    NodeId result = call.input(index);
    const size_t rank = builder.shape(result).size();
    if (call.flag("transBatch" + letter) && rank > 2) {
      result = moved_axis(builder, result, 0, rank - 2);
    }
    return call.flag("trans" + letter) && rank >= 2
               ? moved_axis(builder, result, rank - 1, rank - 2)
               : result;
  };
  const NodeId rows = operand(0, "A");
  require(is_float(element_of(builder, rows)), "expected floats");
  return {
      scaled(builder, matrix_product_of(builder, rows, operand(1, "B")), call.real("alpha", 1))};
}

NodeIds quantized_where(Call& call) {
  const Value result = call.invoke(
      "Where", {call.held_input(0), quantized_input(call, 1), quantized_input(call, 4)});
  return quantized_result(call, result, 7, element_of(call.builder(), call.input(1)));
}

/// ONNX Runtime also quantizes the inputs and the states in each step, which only adds errors.
NodeIds quantized_lstm(Call& call) {
  Builder& builder = call.builder();
  Arguments inputs;
  for (size_t index = 0; index < 8; ++index) {
    inputs.push_back(call.optional_held_input(index));
  }
  for (const size_t index : {1, 2}) {
    const Size directions = require_rank(builder, call.input(index), 3, "W and R")[0];
    const auto parameter = [&](size_t which) {
      const NodeId given = call.input(6 + 2 * index + which);
      require(directions > 0 && volume(builder.shape(given)) % directions == 0,
              "expected scales and zero points for each direction");
      return builder.reshape(given, {directions, 1, volume(builder.shape(given)) / directions});
    };
    const NodeId scales = as_f32(builder, parameter(0));
    const NodeId weights = dequantize(builder, call.input(index), {scales, parameter(1)});
    inputs[index] = Value::of(builder, moved_axis(builder, weights, 1, 2));
  }
  return call.give(call.delegate_all("LSTM", inputs));
}

} // namespace

OperatorTable microsoft_operators() {
  OperatorTable table{
      {"com.microsoft.BiasGelu", biased_gelu("none")},
      {"com.microsoft.DequantizeLinear", alias("DequantizeLinear")},
      {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantized_product},
      {"com.microsoft.FastGelu", biased_gelu("tanh")},
      {"com.microsoft.FusedConv", fused_convolution},
      {"com.microsoft.FusedGemm", fused_gemm},
      {"com.microsoft.FusedMatMul", fused_matrix_product},
      {"com.microsoft.Gelu", alias("Gelu")},
      {"com.microsoft.MatMulIntegerToFloat", integer_product_to_float},
      {"com.microsoft.QGemm", quantized_gemm},
      {"com.microsoft.QLinearAdd", quantized("Add", 2)},
      {"com.microsoft.QLinearAveragePool", quantized_pool("AveragePool")},
      {"com.microsoft.QLinearConcat", quantized_concat},
      {"com.microsoft.QLinearGlobalAveragePool", quantized_pool("GlobalAveragePool")},
      {"com.microsoft.QLinearLeakyRelu", quantized("LeakyRelu", 1)},
      {"com.microsoft.QLinearMul", quantized("Mul", 2)},
      {"com.microsoft.QLinearSigmoid", quantized("Sigmoid", 1)},
      {"com.microsoft.QLinearSoftmax", quantized_softmax},
      {"com.microsoft.QuantizeLinear", alias("QuantizeLinear")},
      {"com.microsoft.QuickGelu", quick_gelu},
      {"com.microsoft.DynamicQuantizeLSTM", quantized_lstm},
      {"com.microsoft.GatherND", alias("GatherND")},
      {"com.microsoft.QLinearWhere", quantized_where},
      {"com.microsoft.TransposeMatMul", fused_matrix_product},
      {"com.microsoft.Trilu", alias("Trilu")},
  };
  for (const auto part : {block_quantized_operators, fused_attention_operators,
                          fused_normalization_operators, group_query_operators}) {
    table.merge(part());
  }
  return table;
}

} // namespace sennit::import::onnx
