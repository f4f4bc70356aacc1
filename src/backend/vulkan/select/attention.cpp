#include "backend/vulkan/select/attention.hpp"

#include "backend/vulkan/select/groups.hpp"

namespace sennit::vulkan {

AttentionChoice choose_attention(const Sizes& result) {
  const int64_t queries = result[result.size() - 2].typical();
  return {lanes_for(divide_up(queries, AttentionChoice::query_lanes), quad),
          lanes_for(divide_up(result.back().typical(), AttentionChoice::block), 2)};
}

} // namespace sennit::vulkan
