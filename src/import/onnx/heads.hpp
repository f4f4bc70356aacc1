// The parts that the attention operators share. Tensors by heads are [batch, heads, time, width],
// and scores are [batch, heads, queries, keys].
#pragma once

#include "import/onnx/call.hpp"

namespace sennit::import::onnx {

/// By heads.
struct Projections {
  NodeId queries = 0;
  NodeId keys = 0;
  NodeId values = 0;
};

int64_t head_count(Call& call, std::string_view name = "num_heads");
/// For ONNX Runtime's operators, where zero stands for the default.
std::optional<float> read_scale(Call& call);
/// In f32.
NodeId float_input(Call& call, size_t index);

/// From [batch, time, heads * width].
NodeId split_heads(Builder& builder, NodeId input, int64_t heads);
NodeId join_heads(Builder& builder, NodeId input);
/// An input by heads, in f32 or f64. One with three axes is divided as the attribute `heads` says.
NodeId heads_input(Call& call, size_t index, std::string_view heads);
/// Repeats each head, to make `count` of them.
NodeId shared_heads(Builder& builder, NodeId input, Size count);
/// Appends to the input at `index`, if there is one.
NodeId after_past(Call& call, size_t index, NodeId present);

/// The scale defaults to the inverse root of the width.
NodeId scores_of(Builder& builder, NodeId queries, NodeId keys, std::optional<float> scale);
/// With the heads joined.
NodeId weighted_values(Builder& builder, NodeId shares, NodeId values);
/// Unchanged unless `cap` is positive.
NodeId soft_capped(Builder& builder, NodeId scores, float cap);
/// Minus infinity where it is not allowed, and elsewhere `bias` or zero.
NodeId masked(Builder& builder, NodeId is_allowed, std::optional<NodeId> bias);
/// Whether a key lies at most `left` before a query and `right` after it, where -1 is no bound.
/// `offset` says where among the keys the first query lies.
NodeId in_window(Builder& builder, const Sizes& scores, NodeId offset, int64_t left, int64_t right);

struct Rotation {
  /// [batch or 1, time, half of the features that rotate]
  NodeId cosines = 0;
  NodeId sines = 0;
  bool is_interleaved = false;
};

NodeId rotated(Builder& builder, NodeId input, const Rotation& rotation);

} // namespace sennit::import::onnx
