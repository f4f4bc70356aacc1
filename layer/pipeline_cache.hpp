// The layer's part of a pipeline cache.
//
// Its data follows the driver's, so that it starts with the header that applications check:
//
//   the driver's data | entries | the entries' length | their checksum
//
// An entry is a key and a value, each followed by its length.
#pragma once

#include <sennit/code_cache.hpp>

#include <map>
#include <mutex>

namespace sennit::layer {

class PipelineCache final : public CodeCache {
public:
  std::optional<std::string> load(const std::string& key) override;
  void save(const std::string& key, const std::string& code) override;

  /// Takes in the entries at the end of `data`, unless they are damaged, and returns what is
  /// before.
  std::string_view read_tail(std::string_view data);
  /// Empty if there are no entries.
  std::string write_tail();

private:
  std::mutex mutex_;
  std::map<std::string, std::string> entries_;
};

} // namespace sennit::layer
