#include "backend/vulkan/select/rows.hpp"

#include "backend/vulkan/select/groups.hpp"

#include <algorithm>

namespace sennit::vulkan {

RowChoice choose_rows(const memory::Storage& input, const Target& target) {
  const int64_t length = input.shape().back().typical();
  if (length <= 16) {
    return {};
  }
  const int64_t rows = volume(part_of(input.shape(), 0, input.rank() - 1)).typical();
  const bool lies_along = is_contiguous(input, input.rank() - 1);
  const int run = lies_along ? static_cast<int>(alignment_of(input.shape().back(), quad)) : 1;
  // Accesses coalesce if invocations go the way that the elements lie, which a CPU cares little
  // about. A long row is shared in any case, which also keeps the rounding errors of its sum small.
  const bool has_enough_rows = rows >= (target.is_cpu ? target.subgroup_size : few_invocations);
  if ((target.is_cpu || !lies_along) && has_enough_rows && length <= 1024) {
    return {1, target.is_cpu && lies_along && input.shape().back().is_open() ? quad : run};
  }
  // Each takes a few runs, so that combining them is a small part of the work.
  const int64_t runs_each = target.is_cpu ? 64 : 4;
  const int64_t wanted =
      std::max<int64_t>(divide_up(length / run, runs_each), target.subgroup_size);
  const int64_t most = std::min<int64_t>(rows < 64 ? 1024 : 256, target.largest_group());
  return {lanes_for(wanted, most), run};
}

} // namespace sennit::vulkan
