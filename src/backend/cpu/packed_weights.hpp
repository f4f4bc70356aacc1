// A model's packed weights, which last as long as any program holds them.
#pragma once

#include "backend/cpu/generate/kernel.hpp"

#include <map>

namespace sennit::cpu {

class PackedWeights {
public:
  /// By `Packing::key`.
  using Held = std::map<Digest, std::shared_ptr<const std::byte>>;

  /// All that exist now.
  Held hold() const;
  /// Adds to `held` the packings that it lacks, which come in the order of their use.
  void pack(const std::vector<Packing>& packings, Held& held, int threads);

private:
  std::map<Digest, std::weak_ptr<const std::byte>> packed_;
};

} // namespace sennit::cpu
