// Chooses the kernels of products by timing their candidates on the device, and remembers that.
#pragma once

#include "backend/vulkan/select/settings.hpp"
#include "runtime/vulkan/program.hpp"

namespace sennit::vulkan {

class Tuner {
public:
  /// `store` may be null.
  Tuner(SharedDevice device, std::shared_ptr<ObjectStore> store, ForEach for_each)
      : device_(std::move(device)), store_(std::move(store)), for_each_(std::move(for_each)) {}

  /// For `Settings::pick`: the fastest candidate if the product was ever timed, or else the first.
  size_t pick(const Digest& product);
  /// Times each product of the schedule that this tuner has not timed yet.
  void tune(const graph::Graph& graph, const memory::Schedule& schedule, Settings settings);

private:
  Digest entry_of(const Digest& product) const;
  /// The milliseconds of each such product, with the candidates that the settings pick.
  std::map<Digest, double> time(const graph::Graph& graph, const memory::Schedule& schedule,
                                const Settings& settings) const;

  SharedDevice device_;
  std::shared_ptr<ObjectStore> store_;
  ForEach for_each_;
  std::map<Digest, size_t> fastest_;
  /// What the store said of the others.
  std::map<Digest, size_t> stored_;
};

} // namespace sennit::vulkan
