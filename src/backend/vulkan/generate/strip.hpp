// The inputs that a strip of neighbouring outputs sees through its window.
#pragma once

#include "backend/vulkan/generate/writer.hpp"

#include <map>

namespace sennit::vulkan {

/// A position along one axis of an input.
struct Position {
  /// In range, whatever was asked for.
  Expr coordinate;
  /// False in the padding.
  Expr is_inside;
};

/// What tap `tap` of output `output`, which is in range, sees of `extent` inputs.
Position position_of(Writer& writer, const graph::WindowAxis& axis, Size extent, Expr output,
                     Expr tap);

/// Outputs in a row, which share the inputs that several of their taps see.
class Strip {
public:
  /// A run of channels, with padding in place.
  using Load = std::function<Exprs(const Position& column)>;
  using Add = std::function<void(int64_t output, int64_t tap, const Exprs& inputs)>;

  /// `first` is a multiple of `length`. Outputs beyond `outputs` see anything.
  Strip(Writer& writer, const graph::WindowAxis& axis, Size inputs, Size outputs, Expr first,
        int64_t length)
      : w_(writer), axis_(axis), inputs_(inputs), outputs_(outputs), first_(first),
        length_(length) {}

  /// Calls `add` for `taps` taps from `first_tap` on of each output, and loads each input once.
  void visit(Expr first_tap, int64_t taps, const Load& load, const Add& add) const;
  /// Calls `body` for each output that exists, with its number in the strip and its column.
  void for_each_output(const std::function<void(int64_t, Expr)>& body) const;

private:
  Writer& w_;
  graph::WindowAxis axis_;
  Size inputs_;
  Size outputs_;
  Expr first_;
  int64_t length_;
};

} // namespace sennit::vulkan
