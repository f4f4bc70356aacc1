// Chooses how an attention is shared out among workgroups.
#pragma once

#include "backend/vulkan/select/settings.hpp"

namespace sennit::vulkan {

struct AttentionChoice {
  /// A workgroup's invocations. Each takes a quad of a block of keys, and of a block of features.
  static constexpr int64_t query_lanes = 8;
  static constexpr int64_t column_lanes = 16;
  static constexpr int64_t block = column_lanes * quad;

  /// Of one invocation.
  int64_t own_queries = 1;
  /// The blocks of features that a workgroup sums. Others compute the same scores again.
  int64_t feature_blocks = 1;
  SENNIT_FIELDS(own_queries, feature_blocks)

  int64_t queries() const { return own_queries * query_lanes; }
};

/// For a result of [heads..., queries, features].
AttentionChoice choose_attention(const Sizes& result);

} // namespace sennit::vulkan
