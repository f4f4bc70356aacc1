// Loads models from strings, lowers them, and catches what they throw.
#pragma once

#include "base/error.hpp"
#include "evaluate/evaluate.hpp"
#include "evaluate/fold.hpp"
#include "graph/verify.hpp"
#include "import/load.hpp"

#include <gtest/gtest.h>

#include <numeric>

namespace sennit::import {

using Floats = std::vector<float>;

inline std::unique_ptr<Source> load_string(const std::string& content,
                                           const std::string& entry_point = "") {
  return load(std::as_bytes(std::span(content)), {entry_point}).source;
}

inline graph::Graph lower(const Source& source, const std::vector<TensorType>& types,
                          const GraphConstants& constants = {}) {
  graph::Builder builder{graph::uncached_folder()};
  graph::NodeIds inputs;
  for (const TensorType& type : types) {
    inputs.push_back(builder.input(type));
  }
  graph::Graph graph = builder.finish(source.lower(builder, inputs, constants));
  graph::verify(graph);
  return graph;
}

/// 1, 2, 3, ...
inline Tensor counting(const Shape& shape) {
  Tensor tensor(ElementType::f32, shape);
  std::iota(tensor.values<float>().begin(), tensor.values<float>().end(), 1.0F);
  return tensor;
}

inline Floats floats_of(const Tensor& tensor) {
  Floats floats;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    floats.push_back(
        static_cast<float>(Scalar::load(tensor.element(), tensor.data(), i).to_double()));
  }
  return floats;
}

inline testing::AssertionResult fails(ErrorKind kind, std::string_view cause,
                                      const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string_view(error.what()).find(cause) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "expected '" << cause << "', but got an error of kind "
                                       << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "expected '" << cause << "', but nothing was thrown";
}

} // namespace sennit::import
