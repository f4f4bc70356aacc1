// What every primitive is made of. Each is a struct in `primitives/` with its attributes, its
// `traits`, and its type rule `infer`.
//
// A rule throws an invalid-input error for operands that do not fit, and an unsupported one for
// element types that the primitive lacks.
#pragma once

#include "base/error.hpp"
#include "base/hasher.hpp"
#include "base/size.hpp"
#include "base/view.hpp"
#include "kernel/text.hpp"

namespace sennit::graph {

/// The position of a node in its graph.
using NodeId = uint32_t;
using NodeIds = std::vector<NodeId>;

enum class Family : std::uint8_t {
  source, ///< Has no operands.
  map,
  kernel, ///< Has a kernel of its own, which can run a prologue and an epilogue.
  shader, ///< Brings its own code.
  view,
  concat,
  control, ///< Runs between two stages.
};

struct Traits {
  /// In the text form.
  std::string_view name;
  Family family = Family::kernel;
  /// Whether denormal floats count as zero in it and in its fused maps. They would make a product a
  /// hundred times slower.
  bool flushes_denormals = false;
  /// Whether the prologue applies between two products, and not to operand 0.
  bool has_inner_prologue = false;
};

/// Absent for an open value: one whose type only a run can tell.
using OpenType = std::optional<SizedType>;

struct FusedMap;
struct Graph;
struct Node;

/// A node's operands, as its type rule sees them.
class Operands {
public:
  Operands(const Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  const Graph& graph() const { return graph_; }
  const Node& node() const { return node_; }
  size_t size() const;
  const Node& producer(size_t position) const;
  /// The type after the prologue, if that applies to this operand.
  SizedType operator[](size_t position) const;
  std::vector<SizedType> all() const;
  /// The node's own type, for what its operands leave undecided.
  const SizedType& declared() const;
  /// What a prologue or an epilogue makes of a tensor.
  SizedType after(const FusedMap& map, const SizedType& passing) const;
  bool is_f32(size_t position) const { return (*this)[position].element == ElementType::f32; }

  template <typename... Parts>
  void expect(bool condition, const Parts&... expected) const {
    if (!condition) {
      refuse(text(expected...));
    }
  }
  [[noreturn]] void refuse(const std::string& expected) const;
  void expect_count(size_t count) const;
  /// Refuses the operands' element types unless `condition` holds.
  void support(bool condition) const;
  /// The type of the only operand, which must have that axis.
  SizedType only_with_axis(size_t axis) const;

private:
  const Graph& graph_;
  const Node& node_;
};

/// Whether repeating the axes of extent 1 can turn one shape into the other.
bool repeats_to(const Sizes& from, const Sizes& to);

/// Throws an invalid-input error unless `type` has that axis.
void require_axis(const SizedType& type, size_t axis);

inline bool is_empty(const SizedType& type) {
  return volume(type.shape) == 0;
}

} // namespace sennit::graph
