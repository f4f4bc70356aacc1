#include "api/models.hpp"

#include "support/onnx.hpp"

#include <cmath>

namespace sennit::test {
namespace {

using namespace onnx;

Model load(const std::string& bytes) {
  return Model::from_bytes(std::as_bytes(std::span(bytes)), "net.onnx");
}

std::string integers(const std::string& name, size_t count, int64_t value) {
  std::string values;
  for (size_t i = 0; i < count; ++i) {
    values += field(8, value);
  }
  return attribute(name, 7, values);
}

std::string window(int64_t taps, int64_t stride) {
  return integers("kernel_shape", 2, taps) + integers("pads", 4, taps / 2) +
         integers("strides", 2, stride);
}

} // namespace

Model model_from(const std::string& graph) {
  return load(model(graph));
}

std::string layer(const std::string& op, const std::vector<std::string>& inputs,
                  const std::string& output, const std::string& attributes) {
  return node(op, inputs, output, field(3, output) + attributes);
}

std::string convolution(const std::string& input, const std::string& output, int64_t channels,
                        int64_t outputs, int64_t taps, int64_t stride) {
  const Tensor weights =
      varied({f32, {outputs, channels, taps, taps}}, taps, 1 / std::sqrt(channels * taps * taps));
  return field(5, raw_tensor(output + ".weights", weights)) +
         layer("Conv", {input, output + ".weights"}, output, window(taps, stride));
}

std::string look_up(const std::string& input, const std::string& output) {
  return field(5, raw_tensor("table", varied({f32, {5}}, 0))) +
         layer("Cast", {input}, "places", attribute("to", 2, field(3, 6))) +
         layer("Gather", {"table", "places"}, output);
}

Model network() {
  const std::string channel_axis = attribute("axis", 2, field(3, 1));
  const std::string layers =
      convolution("x", "stem", 3, 32, 3, 2) + layer("Relu", {"stem"}, "a") +
      convolution("a", "down", 32, 64, 3, 2) + layer("Sigmoid", {"down"}, "gate") +
      layer("Mul", {"down", "gate"}, "b") + convolution("b", "inner", 64, 64, 3) +
      layer("Add", {"inner", "b"}, "c") + layer("MaxPool", {"c"}, "d", window(3, 1)) +
      layer("Concat", {"b", "c", "d"}, "joined", channel_axis) +
      convolution("joined", "features", 192, 20, 1) +
      layer("GlobalAveragePool", {"features"}, "mean") +
      layer("Softmax", {"mean"}, "y", channel_axis);
  const std::string open = field(1, "");
  const std::string shape = field(1, field(2, "batch")) + field(1, field(1, 3)) + open + open;
  return load(model_of(layers + field(11, floats_named("x", shape)) +
                       field(12, floats_named("features")) + field(12, floats_named("y"))));
}

} // namespace sennit::test
