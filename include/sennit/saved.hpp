// What goes into a saved model, and what its file tells about itself.
#pragma once

#include <sennit/tensor.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace sennit {

/// Both ends count.
struct SizeRange {
  std::int64_t least = 0;
  std::int64_t most = least;

  bool operator==(const SizeRange&) const = default;
};

using ShapeRange = std::vector<SizeRange>;

struct TypeRange {
  ElementType element = ElementType::f32;
  ShapeRange shape;

  bool operator==(const TypeRange&) const = default;
};

/// Such as "f32[1x3x32..1280x32..1280]".
SENNIT_API std::string to_string(const TypeRange& range);

struct SaveOptions {
  /// Names as in `CompileOptions::target`. None means the compiled model's own.
  std::vector<std::string> targets;
  /// Each entry gives, by name, the shapes of inputs that occur together. It may leave out an input
  /// whose sizes are fixed, or have the names of sizes that it gives for another.
  std::vector<std::map<std::string, ShapeRange>> shapes;
  /// The inputs of runs that the file must serve. Their shapes are saved too. A model needs them if
  /// it computes a shape from its data, other than as a count or a single integer.
  std::vector<std::vector<Tensor>> examples;
  /// The numbers of threads to divide the work for. Any number can run the file, and takes the
  /// next above, or else the highest. None means 1, 4, 16 and the compiled model's own.
  std::vector<int> threads;
  /// Bounds a size or a number of rounds that the model computes from its data.
  std::int64_t largest_size = 4096;
};

struct SavedTarget {
  std::string name;
  /// What the CPU must have.
  std::vector<std::string> features;
  std::int64_t plans = 0;
};

struct SavedInfo {
  /// Of the file's format.
  std::int64_t version = 0;
  std::size_t bytes = 0;
  std::vector<SavedTarget> targets;
  std::vector<int> threads;
  /// Each entry has a range for every input. A run must lie within one entry.
  std::vector<std::vector<TypeRange>> shapes;
  /// For people: the runs within those ranges that have no plan.
  std::vector<std::string> gaps;
};

} // namespace sennit
