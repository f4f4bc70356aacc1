// The memory plan, which every back end shares: root buffers, and the steps that use them.
#pragma once

#include "base/digest.hpp"
#include "base/fields.hpp"
#include "memory/storage.hpp"
#include "runtime/space.hpp"

#include <sennit/reports.hpp>

#include <string>
#include <vector>

namespace sennit::memory {

using runtime::Space;

struct Root {
  Space space = Space::arena;
  std::string name;
  ElementType element = ElementType::f32;
  int64_t size = 0;
  /// Which input or output.
  size_t index = 0;
  /// A constant's elements, and what stands for them in caches.
  Tensor contents;
  Digest identity;
  /// The first byte in the arena.
  size_t offset = 0;

  size_t bytes() const { return static_cast<size_t>(size) * size_of(element); }
};

struct Operand {
  Storage storage;
  /// The step reads element i only to make element i of its result, and before it stores that.
  bool elementwise = false;
  /// A shader changes it where it lies, so this storage is one of the step's results too.
  bool updated = false;
  SENNIT_FIELDS(storage, elementwise, updated)
};

struct Step {
  /// The graph node that the step computes or, for a copy, serves.
  uint32_t node = 0;
  /// As `Node::all_operands` lists them. A copy has one.
  std::vector<Operand> operands;
  Storage result;
  /// Set when the step copies its operand rather than computing its node.
  std::optional<std::string> copy_reason;
  /// A shader's results after the first.
  std::vector<Storage> further_results;
  SENNIT_FIELDS(node, operands, result, copy_reason, further_results)

  /// `result`, then `further_results`.
  std::vector<Storage> results() const;
};

struct Schedule {
  std::vector<Root> roots;
  std::vector<Step> steps;
  std::vector<PlacementReport> placements;
  size_t duplicated_bytes = 0;
  size_t arena_bytes = 0;
  size_t peak_live_bytes = 0;
};

std::string print(const Schedule& schedule);

} // namespace sennit::memory
