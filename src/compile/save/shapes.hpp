// The ranges of shapes that a model is saved for.
#pragma once

#include "compile/save/path_search.hpp"

#include <sennit/reports.hpp>
#include <sennit/saved.hpp>

namespace sennit::pipeline {

/// A range for each input.
using InputRanges = std::vector<TypeRange>;

/// Those of the options, completed from what the model declares, and then those of the examples.
/// Throws for a size that stays open, and for a shape that the model does not take.
std::vector<InputRanges> resolve_shapes(const ModelInfo& model, const SaveOptions& options);

/// The inputs as the file declares them: a size is fixed if only one is saved.
std::vector<TensorInfo> narrow_inputs(std::vector<TensorInfo> inputs,
                                      std::span<const InputRanges> shapes);

/// Has a path choose the inputs' shapes. Axes of different inputs are equal if the model gives them
/// one name, and they have one range.
class ShapeChooser {
public:
  ShapeChooser(const ModelInfo& model, const InputRanges& ranges);

  std::vector<TensorType> choose(Path& path) const;

private:
  /// With the position in `variables_` in place of each extent.
  std::vector<TensorType> types_;
  std::vector<SizeRange> variables_;
};

} // namespace sennit::pipeline
