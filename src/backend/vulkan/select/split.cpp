#include "backend/vulkan/select/split.hpp"

#include "backend/common/rows.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

using namespace graph;

/// For each of an operator's own operands, the axis that goes with one of the result, if any.
using Matches = std::vector<std::optional<size_t>>;

Window* window_of(Node& node) {
  if (auto* convolution = std::get_if<Convolution>(&node.operation)) {
    return &convolution->window;
  }
  auto* pool = std::get_if<Pool>(&node.operation);
  return pool != nullptr ? &pool->window : nullptr;
}

/// None if the result cannot be divided along the axis.
std::optional<Matches> match_axis(const Part& part, size_t axis) {
  const Node& node = part.node;
  const size_t rank = part.step.result.rank();
  if (part.step.copy_reason || node.is<Map>()) {
    return Matches(part.step.operands.size(), axis);
  }
  if (const auto* convolution = node.as<Convolution>()) {
    if (axis != 1) {
      return Matches{axis, std::nullopt};
    }
    return convolution->groups == 1 ? std::optional(Matches{std::nullopt, 0}) : std::nullopt;
  }
  if (node.is<MatrixProduct>()) {
    return Matches{axis != rank - 1 ? std::optional(axis) : std::nullopt,
                   axis != rank - 2 ? std::optional(axis) : std::nullopt};
  }
  if (node.is<CompressedProduct>() && axis != rank - 1) {
    Matches matches(node.operands.size());
    matches[CompressedProduct::rows] = axis;
    return matches;
  }
  if (node.is<Attention>()) {
    const auto unless = [&](bool is_summed) {
      return is_summed ? std::nullopt : std::optional(axis);
    };
    return Matches{unless(axis == rank - 1), unless(axis >= rank - 2), unless(axis == rank - 2)};
  }
  if (node.is<Pool>() || (node.is<Resize>() && axis < 2) ||
      (node.is<Reduce, Softmax, Normalize>() && axis != backend::row_axis(node))) {
    Matches matches(node.operands.size());
    matches[0] = axis;
    return matches;
  }
  return std::nullopt;
}

struct Span {
  int64_t start = 0;
  int64_t count = 0;
};

/// The inputs that the outputs see, for which it sets the padding.
Span clip_window(WindowAxis& axis, Span outputs, int64_t inputs) {
  const int64_t first = input_position(axis, outputs.start, 0);
  const int64_t end = input_position(axis, outputs.start + outputs.count - 1, axis.taps - 1) + 1;
  axis.pad_before = std::max<int64_t>(0, -first);
  axis.pad_after = std::max<int64_t>(0, end - inputs);
  return {first + axis.pad_before, end - axis.pad_after - first - axis.pad_before};
}

std::optional<Part> restrict(Part part, size_t axis, const Matches& matches, Span outputs) {
  bool is_possible = true;
  const auto slice = [&](memory::Storage& storage, std::optional<size_t> along, Span span) {
    if (along) {
      const auto sliced =
          span.count > 0 ? storage.sliced(*along, span.start, span.count) : std::nullopt;
      is_possible = is_possible && sliced;
      storage = sliced.value_or(storage);
    }
  };
  std::vector<memory::Operand>& operands = part.step.operands;
  Span inputs = outputs;
  if (Window* window = part.step.copy_reason ? nullptr : window_of(part.node);
      window != nullptr && axis >= 2) {
    inputs = clip_window((*window)[axis - 2], outputs, operands[0].storage.shape()[axis]);
  }
  const size_t before_epilogue = matches.size() + part.node.prologue.operands.size();
  for (size_t i = 0; i < operands.size(); ++i) {
    if (i >= before_epilogue) {
      slice(operands[i].storage, axis, outputs);
    } else {
      slice(operands[i].storage, matches[i < matches.size() ? i : 0], inputs);
    }
  }
  slice(part.step.result, axis, outputs);
  return is_possible ? std::optional(std::move(part)) : std::nullopt;
}

} // namespace

std::vector<std::array<Part, 2>> find_halves(const Part& part) {
  std::vector<std::array<Part, 2>> ways;
  for (size_t axis = 0; axis < part.step.result.rank(); ++axis) {
    const int64_t extent = part.step.result.shape()[axis];
    const std::optional<Matches> matches = match_axis(part, axis);
    if (!matches || extent < 2) {
      continue;
    }
    const int64_t middle = extent / 2;
    const std::optional<Part> first = restrict(part, axis, *matches, {0, middle});
    const std::optional<Part> second = restrict(part, axis, *matches, {middle, extent - middle});
    if (first && second) {
      ways.push_back({*first, *second});
    }
  }
  return ways;
}

} // namespace sennit::vulkan
