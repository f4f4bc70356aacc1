// The memory plan, which every back end shares: root buffers, and the steps that use them.
#pragma once

#include "base/digest.hpp"
#include "base/fields.hpp"
#include "memory/storage.hpp"
#include "runtime/growth.hpp"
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
  Size size = 0;
  /// Which input or output.
  size_t index = 0;
  /// A constant's elements, and what stands for them in caches.
  Tensor contents;
  Digest identity;
  /// The first byte in the arena.
  Size offset = 0;
  /// Of an output with spare room: the part that holds the tensor.
  std::optional<View> used;

  Size bytes() const { return size * size_of(element); }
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
  /// 0 for the copy of a growth's input, when that is in place already.
  Size runs = 1;
  SENNIT_FIELDS(node, operands, result, copy_reason, further_results, runs)

  /// `result`, then `further_results`.
  std::vector<Storage> results() const;
};

/// From the first step that writes any part of a root to the last that touches it.
struct Lifetime {
  size_t first = 0;
  size_t last = 0;
};

/// Memory for one root, or for a chain of roots that each update the one before in place.
struct Slot {
  Size bytes = 0;
  Lifetime lifetime;
};

/// A `PlacementReport` in terms of open sizes.
struct Placement {
  std::string node;
  std::string kind;
  /// For `Valuation::fill`.
  std::string operand;
  std::string outcome;
  std::string reason;
  Size bytes = 0;
};

struct Schedule {
  std::vector<Root> roots;
  std::vector<Step> steps;
  std::vector<Placement> placements;
  std::vector<runtime::Growth> growths;
  /// Of the arena, in the order of their first steps.
  std::vector<Slot> slots;
  Size arena_bytes = 0;
  /// Whether it is for one of many shapes, although its sizes are not open.
  bool has_pinned_sizes = false;
  /// Whether its model takes other shapes too, whose plans should share its packed weights.
  bool has_open_model = false;
};

std::string print(const Schedule& schedule);

} // namespace sennit::memory
