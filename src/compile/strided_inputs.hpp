// Reads strided inputs where they lie. Each is taken as a view of a row-major parent, and the graph
// starts with the slices and transposes that give it back, which cost nothing:
//
//   f32[3x4] with strides (1, 6)   is   transpose(slice(f32[4x6], columns 0 to 3))
#pragma once

#include "base/digest.hpp"
#include "base/fork.hpp"
#include "graph/body.hpp"

#include <sennit/strided.hpp>

#include <set>
#include <span>

namespace sennit::pipeline {

struct ViewedInputs {
  graph::Body entry;
  /// What `entry` takes. The last row of a parent may reach past the caller's memory, so only
  /// generated code may read these, and only through the views.
  runtime::Tensors parents;
  /// Of the parents.
  std::vector<OpenAxes> open_axes;
  /// The bytes from each input's lowest address to its highest.
  runtime::Tensors footprints;
};

/// Decides for one model which inputs are worth a plan of their own. Threads may share it.
class InputViewer {
public:
  /// A smaller input is copied sooner than its plan is found.
  static constexpr std::size_t least_bytes = 4096;
  /// Crops of ever new pictures would otherwise need a new plan on every run.
  static constexpr std::size_t most_layouts_with_gaps = 8;

  /// Copies the inputs that it does not view, which without `may_view` are all the strided ones.
  ViewedInputs view(const graph::Body& entry, std::span<const StridedTensor> inputs,
                    std::vector<OpenAxes> open_axes, bool may_view);

private:
  bool admit(const Digest& layout);

  ForkSafeMutex mutex_;
  std::set<Digest> layouts_with_gaps_;
};

} // namespace sennit::pipeline
