#include "memory/half_storage.hpp"

#include "graph/integer_uses.hpp"

#include <algorithm>
#include <ranges>

namespace sennit::memory {
namespace {

/// A root is narrowed if some step wants that, and none bars it.
class Votes {
public:
  explicit Votes(size_t roots) : is_wanted_(roots), is_barred_(roots) {}

  void want(const Storage& storage) { mark(is_wanted_, storage); }
  void bar(const Storage& storage) { mark(is_barred_, storage); }

  void bar_all(const Step& step) {
    bar_operands(step);
    for (const Storage& result : step.results()) {
      bar(result);
    }
  }

  void bar_operands(const Step& step) {
    for (const Operand& operand : step.operands) {
      bar(operand.storage);
    }
  }

  bool favour(RootId id) const { return is_wanted_[id] && !is_barred_[id]; }

  void narrow(std::vector<Root>& roots, ElementType element) const {
    for (RootId id = 0; id < roots.size(); ++id) {
      Root& root = roots[id];
      if (root.space == runtime::Space::arena && root.element == ElementType::f32 && favour(id)) {
        root.element = element;
      }
    }
  }

private:
  static void mark(std::vector<bool>& marks, const Storage& storage) {
    for (const Piece& piece : storage.pieces) {
      marks[piece.root] = true;
    }
  }

  std::vector<bool> is_wanted_;
  std::vector<bool> is_barred_;
};

bool bears_rounding(const graph::Node& node) {
  return node.is<graph::Convolution, graph::MatrixProduct, graph::Attention, graph::Pool,
                 graph::Resize, graph::Reduce>();
}

bool applies_float_weights(const graph::Node& node, const Step& step,
                           const std::vector<Root>& roots) {
  if (!node.is<graph::Convolution, graph::MatrixProduct>()) {
    return false;
  }
  const Storage& weights = step.operands[1].storage;
  return is_float(weights.type.element) &&
         std::ranges::all_of(weights.pieces, [&](const Piece& piece) {
           return roots[piece.root].space == runtime::Space::constant;
         });
}

} // namespace

void store_in_f16(const graph::Graph& graph, Schedule& schedule) {
  Votes votes(schedule.roots.size());
  const std::vector<bool> is_exact = graph::find_integer_uses(graph);
  for (const Step& step : schedule.steps) {
    const graph::Node& node = graph[step.node];
    if (step.copy_reason) {
      continue;
    }
    const bool is_product = node.is<graph::Convolution, graph::MatrixProduct>();
    if (is_product && is_exact[step.node]) {
      votes.bar(step.result);
    } else if (is_product) {
      votes.want(step.operands[0].storage);
      votes.want(step.operands[1].storage);
      votes.want(step.result);
    } else if (node.is<graph::Softmax>()) {
      votes.bar(step.operands[0].storage);
    } else if (node.is<graph::Shader>()) {
      votes.bar_all(step);
    }
  }
  votes.narrow(schedule.roots, ElementType::f16);
}

void store_in_bf16(const graph::Graph& graph, Schedule& schedule) {
  Votes votes(schedule.roots.size());
  const std::vector<bool> is_exact = graph::find_integer_uses(graph);
  const auto is_favoured = [&](const Piece& piece) { return votes.favour(piece.root); };
  // Backwards, so that a pool knows about its result.
  for (const Step& step : std::views::reverse(schedule.steps)) {
    const graph::Node& node = graph[step.node];
    if (node.is<graph::Shader>()) {
      votes.bar_all(step);
    } else if (step.copy_reason || is_exact[step.node] || !bears_rounding(node)) {
      votes.bar_operands(step);
    } else if (node.is<graph::Attention>()) {
      for (size_t i = 0; i < node.operands.size(); ++i) {
        votes.want(step.operands[i].storage);
      }
    } else if (applies_float_weights(node, step, schedule.roots) ||
               (node.is<graph::Pool>() && std::ranges::all_of(step.result.pieces, is_favoured))) {
      votes.want(step.operands[0].storage);
    }
  }
  votes.narrow(schedule.roots, ElementType::bf16);
}

} // namespace sennit::memory
