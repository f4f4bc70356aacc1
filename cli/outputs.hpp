// Matching -o to a model's outputs, and writing them.
#pragma once

#include "table.hpp"

#include <sennit/reports.hpp>

namespace sennit::cli {

struct Output {
  std::string name;
  std::vector<std::string> files;
  Tensor tensor;
  /// Whether it is a shader's image, whose channels come last however few rows it has.
  bool is_image = false;
};

/// In the model's order, still without tensors: a mistake in `words` shows before anything runs.
std::vector<Output> assign_files(const ModelInfo& model, const std::vector<std::string>& words);
/// Gives each output its tensor, and writes its files.
void write_outputs(std::vector<Output>& outputs, const std::vector<Tensor>& tensors);
Table output_table(const std::vector<Output>& outputs);

} // namespace sennit::cli
