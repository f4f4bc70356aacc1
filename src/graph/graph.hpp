// The graph IR: a list of nodes in topological order, each giving one tensor of a known shape.
//
// Axes are logical: feature maps are [batch, channels, rows, columns] whatever their layout in
// memory. Nothing broadcasts by itself. Arithmetic operators take f32, except where they say more.
#pragma once

#include "base/digest.hpp"
#include "base/view.hpp"
#include "graph/window.hpp"
#include "kernel/ir.hpp"

#include <array>
#include <string>
#include <variant>
#include <vector>

namespace sennit::graph {

/// The position of a node in its graph.
using NodeId = uint32_t;
using NodeIds = std::vector<NodeId>;

struct Input {
  size_t index = 0;
};

/// Elements of `storage`, picked by `view`, so that slicing or transposing weights moves nothing.
struct Constant {
  Tensor storage;
  View view;
  /// Stands for the contents of `storage`: it keys what is folded or packed from them.
  Digest identity;

  /// Identified by hashing the elements.
  static Constant of(const Tensor& tensor);
  /// With a new identity and no hashing: for weights, which a model wraps once and keeps.
  static Constant unique(const Tensor& tensor);

  /// The elements in row-major order, shared with `storage` if they lie so already.
  Tensor dense() const;
  /// Stands for these elements in this shape. Only a few elements are ever hashed.
  Digest key() const;
};

/// Applies an element function to operands that all have the result's shape. Any types.
struct Map {
  kernel::SharedFunction function;
};

/// (input [N, C, H, W], weights [O, C / groups, rows, columns]), padded with zeros. The weights may
/// be any float type.
///
/// The integer form takes an input of u8 or i8 and constant weights of i8 or i16, less their own
/// zero point. It sums (x - input_zero_point) * w into i32, and padding adds nothing.
struct Convolution {
  Window window;
  int64_t groups = 1;
  /// Whether an output's error must be bounded by its own products alone, which rules out Winograd.
  bool exact_sum = false;
  /// A value of the input's type, and 0 for floats.
  int64_t input_zero_point = 0;
};

/// (a [..., M, K], b [..., K, N]) with equal leading axes. `b` may be any float type. There is an
/// integer form like that of `Convolution`, with `b` as the weights.
struct MatrixProduct {
  int64_t input_zero_point = 0;
};

/// (queries [..., M, D], keys [..., D, N], values [..., N, E]) with equal leading axes, giving
/// softmax(queries x keys) x values, with the softmax along N. The node's prologue applies to the
/// scores [..., M, N] ahead of the softmax, and not to the queries; its operands have that shape.
struct Attention {};

/// `minimum` and `maximum` give NaN if any element is NaN.
enum class Reducer : std::uint8_t { sum, product, minimum, maximum };

/// Reduces the windows of [N, C, H, W]. Padding takes no part. f32, f64 or integers.
struct Pool {
  Window window;
  Reducer reducer = Reducer::maximum;
};

/// Reduces one axis to extent 1. f32, f64 or integers.
struct Reduce {
  size_t axis = 0;
  Reducer reducer = Reducer::sum;
};

struct Softmax {
  size_t axis = 0;
};

/// (x - mean) / sqrt(variance + epsilon) along one axis.
struct Normalize {
  size_t axis = 0;
  float epsilon = 0;
};

/// Resamples the last two axes of [N, C, H, W] by tables, which hold every mode and coordinate
/// rule. (input, row indices, column indices) picks elements of any type; the indices are i32
/// constants of [outputs, 1], all in range. With (..., row weights, column weights), all four
/// tables are [outputs, taps], and the result is the weighted sum.
struct Resize {};

/// (data, integer indices): the indices' axes replace `axis`. A negative index counts from the end,
/// and one out of range is clamped. Any type.
struct Gather {
  size_t axis = 0;
};

/// Runs a scalar function once for each invocation of a grid of workgroups: a user's compute
/// shader, or an operator that nothing else expresses. The node is its first result.
///
/// The function takes the workgroup's x, y and z and then the invocation's within it, all as i32;
/// an i64 for each of `arguments`; and a buffer for each of `buffers`. It sees tensors as row-major
/// bytes, under any element type, and must itself keep within them.
struct Shader {
  struct Output {
    TensorType type;
    /// The operand whose elements it starts with, which serves nothing else. Without one, the
    /// function writes them all.
    std::optional<size_t> initial;
  };

  kernel::SharedFunction function;
  std::array<int64_t, 3> groups{1, 1, 1};
  std::array<int64_t, 3> group_size{1, 1, 1};
  /// Numbers that the code does not depend on, such as sizes.
  std::vector<int64_t> arguments;
  /// Positions among the operands, which are only read, followed by `outputs`.
  std::vector<size_t> buffers;
  std::vector<Output> outputs;
  /// Whether denormal floats count as zero, as Vulkan allows a user's shader.
  bool flushes_denormals = false;
  /// Whether a workgroup may read what another has stored, so that no cache may hold a stale copy.
  bool is_coherent = false;
};

/// (shader): one of its results after the first. These follow their shader directly, in order.
struct Result {
  size_t index = 1;
};

// The rest only rearrange elements, of any type. The node's type gives the new shape.

struct Reshape {};

/// Axis i of the result is axis `permutation[i]` of the operand.
struct Transpose {
  Axes permutation;
};

/// Element i along `axis` is the operand's element `start + i * step`.
struct Slice {
  size_t axis = 0;
  int64_t start = 0;
  int64_t step = 1;
};

/// Repeats axes of extent 1. The rank stays.
struct Broadcast {};

/// Padding is a concat too, with broadcast constants as its outer operands.
struct Concat {
  size_t axis = 0;
};

using Operation = std::variant<Input, Constant, Map, Convolution, MatrixProduct, Attention, Pool,
                               Reduce, Softmax, Normalize, Resize, Gather, Shader, Result, Reshape,
                               Transpose, Slice, Broadcast, Concat>;

/// A map that runs inside another operator. Its function takes the element that passes through,
/// then one element of each of `operands`, which have the shape of the tensor that passes through.
struct FusedMap {
  kernel::SharedFunction function;
  NodeIds operands;

  explicit operator bool() const { return function != nullptr; }
};

struct Node {
  Operation operation;
  NodeIds operands;
  /// Of the result, after the epilogue.
  TensorType type;
  /// The model's node that this came from. Several nodes may share a name.
  std::string name;
  /// Applied to operand 0 before any padding, or to the scores of an `Attention`. Only from
  /// `Convolution` to `Gather`, as is the next.
  FusedMap prologue;
  /// Applied to the operator's result.
  FusedMap epilogue;
  /// The names of the other nodes that were fused into this one.
  std::vector<std::string> fused;

  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&operation);
  }
  template <typename... Kinds>
  bool is() const {
    return (std::holds_alternative<Kinds>(operation) || ...);
  }
  bool is_view() const { return is<Reshape, Transpose, Slice, Broadcast>(); }
  /// Whether a kernel has to make the elements.
  bool is_computed() const { return !is_view() && !is<Input, Constant, Concat>(); }
  /// Whether it is a result of a shader, the first or another.
  bool is_from_shader() const { return is<Shader, Result>(); }
  /// Whether its kernel can run a map on the result.
  bool can_absorb_maps() const { return is_computed() && !is_from_shader(); }
  /// `operands`, then the prologue's, then the epilogue's.
  NodeIds all_operands() const;
  /// Replaces each of `all_operands()` by its entry in `new_ids`.
  void renumber(const NodeIds& new_ids);
};

/// A rule that the data of every run must keep: see checks.hpp.
struct Check {
  /// A scalar that holds an element which breaks the rule, if there is any.
  NodeId offender = 0;
  std::string expectation;
};

struct Graph {
  std::vector<Node> nodes;
  /// `inputs[i]` is the node `Input{i}`.
  NodeIds inputs;
  NodeIds outputs;
  std::vector<Check> checks;

  const Node& operator[](NodeId id) const { return nodes[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes.size()); }
};

/// "convolution", "matrix_product" and so on.
std::string_view name_of(const Operation& operation);
std::string_view name_of(Reducer reducer);
/// The value that reducing nothing gives.
Scalar identity_of(Reducer reducer, ElementType element);

/// Whether denormal floats count as zero in the node and in its fused maps. They do in products,
/// which they would make a hundred times slower, and in users' shaders.
bool flushes_denormals(const Node& node);

/// What `node`, a view, makes of its operand's view. Fails as `View`'s own functions do.
std::optional<View> apply_view(const Node& node, const View& operand);

} // namespace sennit::graph
