// A model's latest stages, by routine, input types and deciding values.
#pragma once

#include "base/fork.hpp"
#include "compile/stage.hpp"

#include <condition_variable>
#include <list>

namespace sennit::api {

using SharedStage = std::shared_ptr<const Stage>;

/// Threads may share it. Those that meet a new stage together plan it once, and runs of other
/// stages go on meanwhile.
class StageCache {
public:
  /// Stages are cheap to make again, as kernels and packed weights outlive them.
  static constexpr size_t most_stages = 256;
  /// Fewer are kept, down to `fewest_stages`, if they hold more than this for their shapes alone.
  static constexpr size_t most_bytes = size_t{64} << 20;
  static constexpr size_t fewest_stages = 16;

  explicit StageCache(Compiler& compiler) : compiler_(compiler) {}

  SharedStage find(const Routine& routine, std::span<const Tensor> inputs, Effort effort);
  /// For a routine without deciding inputs.
  SharedStage find(const Routine& routine, const std::vector<TensorType>& inputs, Effort effort);

private:
  using Entries = std::list<std::pair<Digest, SharedStage>>;

  template <typename Lower>
  SharedStage find_or_plan(const Digest& key, const Lower& lower, Effort effort);
  /// Null if it is absent. The caller holds the lock.
  SharedStage look_up(const Digest& key);
  /// Null if the caller is to plan it, and to call `settle` then.
  SharedStage find_or_claim(const Digest& key);
  /// With null if planning failed.
  void settle(const Digest& key, const SharedStage& stage);

  Compiler& compiler_;
  ForkSafeMutex mutex_;
  std::condition_variable_any settled_;
  /// The most recently used first.
  Entries entries_;
  std::map<Digest, Entries::iterator> by_key_;
  std::set<Digest> claimed_;
  size_t own_bytes_ = 0;
};

} // namespace sennit::api
