// Matching -i, -c and --shape to what a model declares, and making up what is missing.
#pragma once

#include "arguments.hpp"
#include "table.hpp"

namespace sennit::cli {

/// What to do about an input or a graph constant that the command line does not give.
enum class Missing {
  refuse,
  randomize,
  invent, ///< Also a shader's workgroup counts, push constants and sizes.
};

struct Input {
  std::string name;
  TensorType type;
  /// Absent when no file gives it. Its values are then random, and made only if a run needs them.
  std::optional<Tensor> tensor;
  /// The file and what was done to it, or "random".
  std::string source;
};

/// In the model's order.
std::vector<Input> read_inputs(const ModelInfo& model, const Arguments& arguments, Missing missing);
std::map<std::uint32_t, Tensor> read_constants(const ModelInfo& model, const Arguments& arguments,
                                               Missing missing);

/// The one tensor in a file, or the one named as `declared` if it holds several. A picture is
/// fitted to `declared`.
Input read_input(const std::string& file, const TensorInfo& declared,
                 const io::ImageOptions& options = {});

std::vector<TensorType> types_of(const std::vector<Input>& inputs);
/// Random floats are uniform from 0 to 1 and other types 0 or 1, the same on every run.
std::vector<Tensor> tensors_of(const std::vector<Input>& inputs);
Table input_table(const std::vector<Input>& inputs);

} // namespace sennit::cli
