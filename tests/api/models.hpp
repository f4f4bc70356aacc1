// Small ONNX models for the tests of the public API.
#pragma once

#include "support/tensors.hpp"

#include <sennit/sennit.hpp>

namespace sennit::test {

/// `graph` is made of the messages of support/onnx.hpp, and leads from "x" to "y".
Model model_from(const std::string& graph);

/// The node `output`, which is named so too.
std::string layer(const std::string& op, const std::vector<std::string>& inputs,
                  const std::string& output, const std::string& attributes = "");
/// With its weights, and padded by half its taps.
std::string convolution(const std::string& input, const std::string& output, int64_t channels,
                        int64_t outputs, int64_t taps, int64_t stride = 1);
/// Gathers from a table of 5, at the places that `input` holds.
std::string look_up(const std::string& input, const std::string& output);

/// From "x" [batch x 3 x ? x ?] to "features" and "y", through the usual layers of a detector.
Model network();

inline Tensor image(int64_t batch, int64_t rows, int64_t columns, uint32_t seed = 0) {
  return varied({f32, {batch, 3, rows, columns}}, seed);
}

} // namespace sennit::test
