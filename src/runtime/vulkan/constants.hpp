// Puts constants into device memory, each once for all plans of a model.
#pragma once

#include "runtime/vulkan/buffer.hpp"
#include "runtime/vulkan/dispatches.hpp"
#include "runtime/vulkan/for_each.hpp"

#include <map>
#include <memory>
#include <sennit/sennit.hpp>
#include <utility>
#include <vector>

namespace sennit::vulkan {

struct UploadedConstant {
  std::shared_ptr<const Buffer> block;
  size_t offset = 0;
  size_t bytes = 0;
};

/// Keeps the first plan's constants, and those of other shapes only while a program uses them. For
/// one thread at a time.
class Constants {
public:
  Constants(SharedDevice device, ForEach for_each)
      : device_(std::move(device)), for_each_(std::move(for_each)) {}

  /// One for each constant. Whatever is submitted afterwards may read them.
  std::vector<UploadedConstant> load(const std::vector<DeviceConstant>& constants,
                                     CompileStatistics& statistics);

private:
  /// Constants that share a buffer, with their offsets.
  struct Block {
    std::vector<std::pair<const DeviceConstant*, size_t>> members;
    size_t bytes = 0;
  };

  using Present = std::map<Digest, UploadedConstant>;

  std::vector<Block> gather_missing(const std::vector<DeviceConstant>& constants,
                                    const Present& present) const;
  Buffer fill(const Block& block, Memory memory) const;
  Buffer upload(const Block& block) const;

  SharedDevice device_;
  ForEach for_each_;
  std::map<Digest, std::pair<std::weak_ptr<const Buffer>, size_t>> known_;
  std::vector<UploadedConstant> first_;
};

} // namespace sennit::vulkan
