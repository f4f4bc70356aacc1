#include "backend/cpu/packed_weights.hpp"

#include "base/allocation.hpp"
#include "base/arithmetic.hpp"
#include "base/denormals.hpp"
#include "base/file_pages.hpp"
#include "base/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <deque>

namespace sennit::cpu {
namespace {

void release_source(const Packing& packing) {
  for (const Tensor& source : packing.sources) {
    release_file_pages({source.data(), source.bytes()});
  }
}

} // namespace

PackedWeights::Held PackedWeights::hold() const {
  Held held;
  for (const auto& [key, weak] : packed_) {
    if (std::shared_ptr<const std::byte> data = weak.lock()) {
      held.emplace_hint(held.end(), key, std::move(data));
    }
  }
  return held;
}

void PackedWeights::pack(const std::vector<Packing>& packings, Held& held, int threads) {
  std::erase_if(packed_, [](const auto& entry) { return entry.second.expired(); });
  struct Part {
    const Packing* packing;
    size_t offset;
    int64_t index;
    std::atomic<int64_t>* unfinished;
  };
  // One block, in the order of use: it gets huge pages, and prefetching runs on into the next step.
  std::map<Digest, size_t> offsets;
  std::vector<const Packing*> missing;
  int64_t bytes = 0;
  for (const bool is_rarely_read : {false, true}) {
    for (const Packing& packing : packings) {
      if (packing.is_rarely_read == is_rarely_read && !held.contains(packing.key) &&
          offsets.try_emplace(packing.key, bytes).second) {
        missing.push_back(&packing);
        bytes = checked_add(bytes, round_up(packing.bytes, cache_line_bytes));
      }
    }
  }
  if (missing.empty()) {
    return;
  }
  // This comes first, so that the memory limit bounds the number of parts too.
  const std::shared_ptr<std::byte> block = allocate(bytes);

  std::vector<Part> parts;
  std::deque<std::atomic<int64_t>> unfinished;
  for (const Packing* packing : missing) {
    unfinished.emplace_back(packing->parts);
    const size_t offset = offsets.at(packing->key);
    for (int64_t index = 0; index < packing->parts; ++index) {
      parts.push_back({packing, offset, index, &unfinished.back()});
    }
  }
  parallel_for(parts.size(), threads, [&](size_t i, int) {
    const DenormalMode flush(true);
    const Part& part = parts[i];
    part.packing->fill(block.get() + part.offset, part.index);
    if (--*part.unfinished == 0) {
      release_source(*part.packing);
    }
  });
  // Reading one tensor maps the ends of its neighbours in the file again.
  std::ranges::for_each(packings, release_source);
  for (const auto& [key, offset] : offsets) {
    packed_[key] = held[key] = {block, block.get() + offset};
  }
}

} // namespace sennit::cpu
