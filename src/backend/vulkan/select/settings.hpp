// What the selection of Vulkan kernels starts from: the settings, and the descriptions that all
// back ends share.
#pragma once

#include "backend/common/problem.hpp"
#include "base/digest.hpp"
#include "runtime/vulkan/target.hpp"
#include "vectorize/options.hpp"

namespace sennit::vulkan {

using namespace backend;

/// The lanes of the widest load or store.
inline constexpr int quad = 4;

struct Settings {
  Target target;
  /// Whether products may round their operands to f16. The target has that type.
  bool f16 = false;
  vectorize::Options vectorizer;
  /// For one step whose result depends on denormals, on a device that flushes them.
  bool emulates_denormals = false;
  /// Which of a product's candidates to take, by its key. The first is the cost model's.
  std::function<size_t(const Digest& key)> pick = [](const Digest&) { return size_t{0}; };
};

} // namespace sennit::vulkan
