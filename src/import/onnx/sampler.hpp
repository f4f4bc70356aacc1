// Interpolates several channels of a map at positions that an invocation has computed once.
#pragma once

#include "import/onnx/operators.hpp"
#include "ops/for_each_index.hpp"

namespace sennit::import::onnx {

/// One neighbour along one axis. One that is not `inside` counts as zero.
struct Tap {
  Expr position;
  Expr weight;
  Expr inside;
};

using Taps = std::vector<Tap>;

/// Shares the channels out among invocations. Many channels lie last, and neighbouring invocations
/// take neighbouring ones. Few stay in their planes, and one invocation takes them all.
class Channels {
public:
  explicit Channels(int64_t count, bool must_lie_last = false);

  int64_t each() const { return each_; }
  int64_t invocations() const { return invocations_; }
  /// From [N, C, ...] to the order of `place`, and back.
  NodeId arranged(Builder& builder, NodeId maps) const {
    return moved_axis(builder, maps, 1, axis(builder.shape(maps).size()));
  }
  NodeId restored(Builder& builder, NodeId maps) const {
    return moved_axis(builder, maps, axis(builder.shape(maps).size()), 1);
  }
  /// Puts the channel among the other coordinates or extents.
  template <typename List, typename Item>
  List place(List others, const Item& channel) const {
    others.insert(others.begin() + axis(others.size() + 1), channel);
    return others;
  }
  /// Of an invocation's channels.
  Expr channel(Expr first, int64_t number) const { return first + number * invocations_; }

private:
  size_t axis(size_t rank) const { return lie_last_ ? rank - 1 : 1; }

  bool lie_last_;
  int64_t each_;
  int64_t invocations_;
};

/// Reads the channels of one invocation from one image.
struct Sampler {
  const Channels& channels;
  ops::Array maps;
  Expr image;
  Expr first_channel;
  bool takes_maximum = false;

  ElementType element() const { return maps.buffer().type().element; }
  Exprs zeros() const;
  /// Adds the weighted neighbours to `sums`, or keeps the greatest.
  Exprs add(const std::vector<Taps>& axes, Exprs sums) const;
  /// `at` lacks the channel.
  void store(const ops::Array& result, const Exprs& at, const Exprs& values) const;
};

} // namespace sennit::import::onnx
