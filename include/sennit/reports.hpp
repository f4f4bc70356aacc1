// What Sennit tells about models, plans, runs and devices, as plain data.
#pragma once

#include <sennit/tensor.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sennit {

/// One axis of a declared shape: a size, or an open size that may have a name.
struct Dimension {
  std::optional<std::int64_t> size;
  std::string symbol;
};

struct DescriptorBinding {
  std::uint32_t set = 0;
  std::uint32_t binding = 0;
};

/// An input, output or graph constant as the model declares it.
struct SENNIT_API TensorInfo {
  std::string name;
  ElementType element = ElementType::f32;
  /// Absent when not even the rank is declared.
  std::optional<std::vector<Dimension>> shape;
  std::optional<DescriptorBinding> binding;

  /// The shape, if every size is declared.
  std::optional<Shape> fixed_shape() const;
};

/// Such as "f32[batch x 3 x ? x ?]", or "f32[1x3x8x8]" when every size is declared.
SENNIT_API std::string to_string(const TensorInfo& info);

/// A resource of a compute shader.
struct BindingInfo {
  std::string name;
  DescriptorBinding binding;
  /// "storage buffer", "uniform buffer", "tensor", "storage image" or "sampled image".
  std::string kind;
  /// What it holds, such as "f32[]" or "rgba8".
  std::string type;
  bool is_writable = false;
};

/// A specialization constant or a push constant.
struct ParameterInfo {
  std::string name;
  /// The specialization id, or the member's index.
  std::uint32_t id = 0;
  std::string type;
  /// Empty if there is none.
  std::string default_value;
};

struct ModelInfo {
  /// "onnx", "spirv-graph", "tosa", "vgf", "shader" or "chain".
  std::string format;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// The graph constants whose values the caller must give, by id.
  std::map<std::uint32_t, TensorInfo> constants;
  std::vector<std::string> entry_points;
  std::map<std::string, std::string> metadata;
  /// How often each operator occurs.
  std::map<std::string, std::int64_t> operators;
  std::vector<std::string> unsupported_operators;
  std::vector<BindingInfo> bindings;
  std::vector<ParameterInfo> specialization_constants;
  std::vector<ParameterInfo> push_constants;
  /// ONNX inputs that an initializer gives a value. `Model::with_inputs` lets the caller give
  /// another.
  std::vector<TensorInfo> defaults;
};

/// One launch of one kernel.
struct StepReport {
  /// The model's node that the step is built around.
  std::string node;
  /// The operator and its algorithm, such as "convolution 3x3".
  std::string kind;
  /// The model's other nodes that run inside this step.
  std::vector<std::string> fused;
  TensorType result;
  /// The order of the result's axes in memory: "channels-last", "blocked16", "row-major", ...
  std::string layout;
  /// Steps with equal names share their machine code.
  std::string kernel;
  double flops = 0;
  /// Indices into `Explanation::buffers`.
  std::vector<std::size_t> reads;
  std::vector<std::size_t> writes;
};

/// A block of memory that holds one tensor or, after placement, several.
struct BufferReport {
  std::string name;
  /// "arena", "input", "output" or "constant".
  std::string space;
  std::size_t bytes = 0;
  /// For the arena: where the buffer starts, and the first and last step that need it.
  std::size_t offset = 0;
  std::size_t first_step = 0;
  std::size_t last_step = 0;
};

/// What became of one operand of a concat, or of one part of a split or slice.
struct PlacementReport {
  std::string node;
  /// "concat" or "split".
  std::string kind;
  std::string operand;
  /// "in place", "read in pieces", "stored twice", "view" or "copied".
  std::string outcome;
  std::string reason;
  std::size_t bytes = 0;
};

/// A step that only moves elements.
struct CopyReport {
  std::string node;
  std::size_t bytes = 0;
  std::string reason;
};

/// A size that may differ from run to run. Axes of equal extent share one.
struct OpenSizeReport {
  /// Such as "tokens.shape[1]", or "start[0]" for an element of an input.
  std::string name;
  std::int64_t value = 0;
  /// What needed the very number, so that each new one is planned anew. Empty if nothing did.
  std::string pinned_by;

  bool operator==(const OpenSizeReport&) const = default;
};

struct Explanation {
  std::string target;
  std::vector<StepReport> steps;
  std::vector<BufferReport> buffers;
  std::vector<PlacementReport> placements;
  std::vector<CopyReport> copies;
  std::size_t duplicated_bytes = 0;
  std::size_t arena_bytes = 0;
  /// The largest sum of arena buffers that are live at once: no arena can be smaller.
  std::size_t peak_live_bytes = 0;
  std::size_t constant_bytes = 0;
  /// With shaders: the selects and the and/or operations that predication adds to them.
  std::optional<std::int64_t> selects;
  std::optional<std::int64_t> mask_ops;
  std::vector<OpenSizeReport> open_sizes;
  /// What other shapes must meet to share the plan, such as "16 <= tokens.shape[1] <= 63".
  std::vector<std::string> guards;
};

/// When one step of a profiled run began, counted from the run's start, and how long it took.
struct StepTime {
  double start_ms = 0;
  double duration_ms = 0;
};

/// The work that a compiled model has done over all its plans.
struct CompileStatistics {
  std::int64_t plans = 0;
  /// Kernels that went through the code generator, and those found in the disk cache instead.
  std::int64_t kernels_compiled = 0;
  std::int64_t kernels_loaded = 0;
  std::int64_t constants_packed = 0;
};

/// How far a compiled result is from the plain evaluator's.
struct Difference {
  std::string node;
  /// The L2 norm of the difference over that of the expected values; infinite if NaNs or
  /// infinities do not match.
  double relative_error = 0;
};

struct CheckReport {
  std::vector<Difference> outputs;
  /// The earliest node past the tolerance. Absent when every output is within it.
  std::optional<Difference> first_difference;
};

struct DeviceInfo {
  /// What `CompileOptions::device` takes.
  std::string id;
  std::string name;
  std::vector<std::string> features;
  int threads = 0;
};

} // namespace sennit
