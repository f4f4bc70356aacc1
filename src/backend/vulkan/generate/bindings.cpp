#include "backend/vulkan/generate/bindings.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <utility>

namespace sennit::vulkan {
namespace {

using Bytes = Range<Size>;

/// A range that holds several of the kernel's buffers.
struct Cluster {
  Bytes range;
  std::vector<size_t> members;
};

Size end_of(const Bytes& range) {
  return range.offset + range.bytes;
}

Bytes aligned(Bytes range, const Target& target) {
  const Size lead = range.offset % std::max(target.buffer_alignment, widest_access);
  range.offset -= lead;
  range.bytes = round_up(lead + range.bytes, word_bytes);
  return range;
}

/// Joins neighbours in one buffer, the closest first, while they overlap or there are too many.
std::vector<Cluster> find_clusters(const std::vector<Bytes>& buffers, const Target& target) {
  std::vector<Cluster> clusters;
  for (size_t i = 0; i < buffers.size(); ++i) {
    clusters.push_back({buffers[i], {i}});
  }
  std::ranges::stable_sort(clusters, [](const Cluster& a, const Cluster& b) {
    const auto holder = [](const Bytes& range) { return std::pair(range.space, range.index); };
    return holder(a.range) == holder(b.range) ? a.range.offset < b.range.offset
                                              : holder(a.range) < holder(b.range);
  });
  const auto joined = [&](size_t i) {
    Bytes range = clusters[i - 1].range;
    range.bytes = max(end_of(range), end_of(clusters[i].range)) - range.offset;
    range.is_written = range.is_written || clusters[i].range.is_written;
    return range;
  };
  while (true) {
    size_t best = 0;
    Size least_gap = std::ssize(clusters) > target.most_buffers ? target.largest_buffer() : 0;
    for (size_t i = 1; i < clusters.size(); ++i) {
      const Bytes& before = clusters[i - 1].range;
      const Bytes& after = clusters[i].range;
      const Size gap = after.offset - end_of(before);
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
                              std::vector<Bytes>& buffers) {
  std::string keys = "joined";
  std::vector<size_t> offsets{0};
  for (const DeviceConstant& constant : constants) {
    keys += constant.key.hex();
    offsets.push_back(offsets.back() + round_up(constant.bytes, widest_access));
  }
  for (Bytes& buffer : buffers) {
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

Size bound_bytes(const Range<Size>& range, const Target& target) {
  return aligned(range, target).bytes;
}

Bindings bind_buffers(const Kernel& kernel, const Target& target) {
  Bindings result{{kernel.group_size}, {}, kernel.constants, kernel.arguments};
  std::vector<Bytes> buffers(kernel.buffers.size());
  std::ranges::transform(kernel.buffers, buffers.begin(), &KernelBuffer::range);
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
    const Bytes& bound = result.ranges.emplace_back(aligned(range, target));
    for (const size_t i : members) {
      buffers[i].offset -= bound.offset;
      layout.buffers[i] = {.binding = binding,
                           .alignment = kernel.buffers[i].alignment,
                           .is_written = bound.is_written};
    }
  }
  // Open offsets need a push constant, and the others take one only to share their shader.
  for (const bool open : {true, false}) {
    for (size_t i = 0; i < buffers.size(); ++i) {
      if (buffers[i].offset.is_open() != open) {
        continue;
      }
      if ((std::ssize(result.arguments) + 2) * word_bytes <= target.push_constant_bytes) {
        result.arguments.push_back(buffers[i].offset);
        layout.buffers[i].push_word = result.arguments.size();
      } else {
        layout.buffers[i].offset = static_cast<int64_t>(buffers[i].offset);
      }
    }
  }
  layout.push_words = 1 + result.arguments.size();
  layout.shares_buffers = kernel.shares_buffers;
  layout.is_coherent = kernel.is_coherent;
  layout.preserves_denormals = kernel.preserves_denormals;
  return result;
}

} // namespace sennit::vulkan
