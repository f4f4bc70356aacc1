// The graph IR: a list of nodes in topological order, each giving one tensor. Its shape is known,
// if need be in terms of open sizes, except after the control flow of primitives/control.hpp.
//
// Axes are logical: feature maps are [batch, channels, rows, columns] whatever their layout in
// memory. Nothing broadcasts by itself. Arithmetic operators take f32, except where they say more.
#pragma once

#include "graph/primitives/control.hpp"
#include "graph/primitives/lookups.hpp"
#include "graph/primitives/map.hpp"
#include "graph/primitives/products.hpp"
#include "graph/primitives/reductions.hpp"
#include "graph/primitives/shader.hpp"
#include "graph/primitives/sources.hpp"
#include "graph/primitives/views.hpp"

#include <string>
#include <variant>
#include <vector>

namespace sennit::graph {

using Operation =
    std::variant<Input, Constant, SizeList, Iota, Entropy, Map, Convolution, SeparableConvolution,
                 MatrixProduct, CompressedProduct, Attention, Pool, Reduce, Softmax, Normalize,
                 PartialSort, Resize, Gather, Shader, Reshape, Transpose, Slice, Broadcast, Concat,
                 If, Loop, Call, Host, Result>;

const Traits& traits_of(const Operation& operation);

struct Node {
  Operation operation;
  NodeIds operands;
  /// Of the result, after the epilogue.
  SizedType type;
  /// The model's node that this came from. Several nodes may share a name.
  std::string name;
  /// Applied to operand 0 before any padding, unless `Traits::has_inner_prologue`. Only in
  /// `Family::kernel`, as is the next.
  FusedMap prologue;
  /// Applied to the operator's result.
  FusedMap epilogue;
  /// The names of the other nodes that were fused into this one.
  std::vector<std::string> fused;
  /// Whether only a run can tell the type, so that `type` means nothing. Only a `Call` reads it.
  bool is_open = false;
  SENNIT_FIELDS(operation, operands, type, name, prologue, epilogue, fused, is_open)

  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&operation);
  }
  template <typename... Kinds>
  bool is() const {
    return (std::holds_alternative<Kinds>(operation) || ...);
  }
  Family family() const { return traits_of(operation).family; }
  bool is_view() const { return family() == Family::view; }
  bool is_control() const { return family() == Family::control; }
  /// Whether it is a result of a shader, the first or another, in a graph without control flow.
  bool is_from_shader() const { return family() == Family::shader; }
  /// Whether its kernel can run a map on the result.
  bool can_absorb_maps() const { return family() == Family::map || family() == Family::kernel; }
  /// Whether a kernel has to make the elements.
  bool is_computed() const { return can_absorb_maps() || is_from_shader(); }
  /// Whether its type or its attributes differ between the shapes that share its plan.
  bool has_open_sizes() const;
  /// Its own, and one for each `Result` that may follow it.
  size_t result_count() const;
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
  SENNIT_FIELDS(offender, expectation)
};

struct Graph {
  std::vector<Node> nodes;
  /// `inputs[i]` is the node `Input{i}`.
  NodeIds inputs;
  NodeIds outputs;
  std::vector<Check> checks;
  SENNIT_FIELDS(nodes, inputs, outputs, checks)

  const Node& operator[](NodeId id) const { return nodes[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes.size()); }
  bool has_control_flow() const;
  bool has_open_sizes() const;
};

/// "convolution", "matrix_product" and so on.
std::string_view name_of(const Operation& operation);
using sennit::name_of;

/// As its traits say, or for a shader its attribute.
bool flushes_denormals(const Node& node);

/// That of a map, a shader or attention, and null for the other operations.
kernel::SharedFunction function_of(const Operation& operation);

/// What `node`, a view, makes of its operand's view. Fails as `View`'s own functions do.
std::optional<View> apply_view(const Node& node, const View& operand);

} // namespace sennit::graph
