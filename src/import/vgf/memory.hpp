// What the resources of a VGF file hold while its segments are lowered one after another.
#pragma once

#include "graph/builder.hpp"
#include "import/vgf/container.hpp"

namespace sennit::import::vgf {

/// A resource holds a node of the graph, so nothing is moved from one segment to the next.
class Memory {
public:
  Memory(graph::Builder& builder, const std::vector<Resource>& resources)
      : builder_(builder), resources_(resources) {}

  const Resource& resource(size_t index) const { return resources_[index]; }
  /// Whether the last write to the resource's memory was of as many bytes as it has.
  bool is_filled(size_t index) const;

  /// The resource's bytes, in the type and shape in which they were written.
  graph::NodeId read_bytes(size_t index) const;
  /// The elements as the resource declares them, whichever of its aliases wrote them.
  graph::NodeId read(size_t index);
  /// `value` may have another shape and element type of the same sizes.
  void write(size_t index, graph::NodeId value);

private:
  struct Contents {
    graph::NodeId value = 0;
    size_t writer = 0;
  };

  graph::Builder& builder_;
  const std::vector<Resource>& resources_;
  /// By `Resource::memory`.
  std::map<size_t, Contents> contents_;
};

/// The same bytes, as elements of another type of the same size.
graph::NodeId reinterpret(graph::Builder& builder, graph::NodeId value, ElementType element);

} // namespace sennit::import::vgf
