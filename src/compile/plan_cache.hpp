// A model's latest programs, by body, input types and deciding values.
#pragma once

#include "base/fork.hpp"
#include "compile/compiler.hpp"

#include <condition_variable>
#include <list>

namespace sennit::pipeline {

using runtime::SharedProgram;

/// Threads may share it. Those that meet a new input together plan for it once, and other runs go
/// on meanwhile. A program finds the programs of its bodies here, so it must not run without this.
class PlanCache {
public:
  /// Plans are cheap to make again, as kernels and packed weights outlive them.
  static constexpr size_t most_plans = 256;
  /// Fewer are kept, down to `fewest_plans`, if they hold more than this for their shapes alone.
  static constexpr size_t most_bytes = size_t{64} << 20;
  static constexpr size_t fewest_plans = 16;

  /// With an observer, it is for one thread.
  explicit PlanCache(Compiler& compiler, Observer* observer = nullptr)
      : compiler_(compiler), observer_(observer) {}

  SharedProgram find(const graph::Body& body, std::span<const Tensor> inputs, Goal goal);
  /// For a body without deciding inputs.
  SharedProgram find(const graph::Body& body, const std::vector<TensorType>& inputs, Goal goal);

private:
  using Entries = std::list<std::pair<Digest, SharedProgram>>;

  /// `arguments` is called only if there is no such program yet.
  template <typename Arguments>
  SharedProgram find(const Digest& key, const graph::Body& body, Goal goal,
                     const Arguments& arguments);
  /// Null if it is absent. The caller holds the lock.
  SharedProgram look_up(const Digest& key);
  /// Null if the caller is to plan it, and to call `settle` then.
  SharedProgram find_or_claim(const Digest& key);
  /// With null if planning failed.
  void settle(const Digest& key, const SharedProgram& program);

  Compiler& compiler_;
  Observer* observer_;
  ForkSafeMutex mutex_;
  std::condition_variable_any settled_;
  /// The most recently used first.
  Entries entries_;
  std::map<Digest, Entries::iterator> by_key_;
  std::set<Digest> claimed_;
  size_t own_bytes_ = 0;
};

} // namespace sennit::pipeline
