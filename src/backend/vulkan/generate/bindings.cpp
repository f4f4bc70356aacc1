#include "backend/vulkan/generate/bindings.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <utility>

namespace sennit::vulkan {
namespace {

/// A range that holds several of the kernel's buffers.
struct Cluster {
  BufferRange range;
  std::vector<size_t> members;
};

size_t end_of(const BufferRange& range) {
  return range.offset + range.bytes;
}

BufferRange aligned(BufferRange range, const Target& target) {
  const size_t lead = range.offset % std::max(target.buffer_alignment, widest_access);
  range.offset -= lead;
  range.bytes = round_up(lead + range.bytes, word_bytes);
  return range;
}

/// Joins neighbours in one buffer, the closest first, while they overlap or there are too many.
std::vector<Cluster> find_clusters(const std::vector<BufferRange>& buffers, const Target& target) {
  std::vector<Cluster> clusters;
  for (size_t i = 0; i < buffers.size(); ++i) {
    clusters.push_back({buffers[i], {i}});
  }
  std::ranges::sort(clusters, {}, [](const Cluster& cluster) {
    return std::tuple(cluster.range.space, cluster.range.index, cluster.range.offset);
  });
  const auto joined = [&](size_t i) {
    BufferRange range = clusters[i - 1].range;
    range.bytes = std::max(end_of(range), end_of(clusters[i].range)) - range.offset;
    range.is_written = range.is_written || clusters[i].range.is_written;
    return range;
  };
  while (true) {
    size_t best = 0;
    int64_t least_gap =
        std::ssize(clusters) > target.most_buffers ? std::numeric_limits<int64_t>::max() : 0;
    for (size_t i = 1; i < clusters.size(); ++i) {
      const BufferRange& before = clusters[i - 1].range;
      const BufferRange& after = clusters[i].range;
      const auto gap = static_cast<int64_t>(after.offset - end_of(before));
      if (before.space == after.space && before.index == after.index && gap < least_gap &&
          bound_bytes(joined(i), target) <= target.largest_buffer()) {
        best = i;
        least_gap = gap;
      }
    }
    if (best == 0) {
      break;
    }
    clusters[best - 1].range = joined(best);
    std::ranges::copy(clusters[best].members, std::back_inserter(clusters[best - 1].members));
    clusters.erase(clusters.begin() + best);
  }
  // In the order of the code, so that equal kernels make equal shaders.
  std::ranges::sort(clusters, {},
                    [](const Cluster& cluster) { return std::ranges::min(cluster.members); });
  return clusters;
}

/// Lays the constants end to end, and points the buffers into that.
DeviceConstant join_constants(const std::vector<DeviceConstant>& constants,
                              std::vector<BufferRange>& buffers) {
  std::string keys = "joined";
  std::vector<size_t> offsets{0};
  for (const DeviceConstant& constant : constants) {
    keys += constant.key.hex();
    offsets.push_back(offsets.back() + round_up(constant.bytes, widest_access));
  }
  for (BufferRange& buffer : buffers) {
    if (buffer.space == Space::constant) {
      buffer.offset += offsets[std::exchange(buffer.index, 0)];
    }
  }
  return {Digest::of(keys), offsets.back(), [constants, offsets](std::byte* destination) {
            for (size_t i = 0; i < constants.size(); ++i) {
              constants[i].fill(destination + offsets[i]);
            }
          }};
}

} // namespace

int64_t bound_bytes(const BufferRange& range, const Target& target) {
  return static_cast<int64_t>(aligned(range, target).bytes);
}

Bindings bind_buffers(const Kernel& kernel, const Target& target) {
  Bindings result{{kernel.group_size}, {}, kernel.constants};
  std::vector<BufferRange> buffers = kernel.buffers;
  std::vector<Cluster> clusters = find_clusters(buffers, target);
  if (std::ssize(clusters) > target.most_buffers && kernel.constants.size() > 1) {
    result.constants = {join_constants(kernel.constants, buffers)};
    clusters = find_clusters(buffers, target);
  }
  if (std::ssize(clusters) > target.most_buffers) {
    fail_resource("it needs ", clusters.size(), " buffers, and '", target.name, "' allows ",
                  target.most_buffers, " (maxPerStageDescriptorStorageBuffers)");
  }

  ShaderLayout& layout = result.layout;
  layout.buffers.resize(buffers.size());
  for (const auto& [range, members] : clusters) {
    const auto binding = static_cast<uint32_t>(result.ranges.size());
    const BufferRange& bound = result.ranges.emplace_back(aligned(range, target));
    for (const size_t i : members) {
      const auto offset = static_cast<uint32_t>(buffers[i].offset - bound.offset);
      layout.buffers[i] = {binding, offset, std::nullopt, bound.is_written};
    }
  }
  for (BufferLayout& buffer : layout.buffers) {
    if ((layout.push_words + 1) * word_bytes <= target.push_constant_bytes) {
      buffer.push_word = layout.push_words++;
      result.push_constants.push_back(buffer.offset);
    }
  }
  layout.shares_buffers = kernel.shares_buffers;
  layout.is_coherent = kernel.is_coherent;
  layout.preserves_denormals = kernel.preserves_denormals;
  return result;
}

} // namespace sennit::vulkan
