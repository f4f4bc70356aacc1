#include "backend/common/problem.hpp"

#include <algorithm>

namespace sennit::backend {
namespace {

using memory::Storage;

void swap_last_axes(const Storages& storages) {
  Axes order = identity_order(storages[0]->rank());
  std::swap(order[order.size() - 2], order.back());
  transpose(storages, order);
}

Problem from_convolution(const graph::Node& node, const memory::Step& step) {
  const auto& convolution = *node.as<graph::Convolution>();
  Problem problem{input_port(node, step), output_port(node, step),
                  step.operands[graph::Convolution::weights].storage};
  problem.is_convolution = true;
  problem.window = convolution.window;
  problem.groups = convolution.groups;
  problem.exact_sum = convolution.exact_sum;
  problem.input_zero_point = convolution.input_zero_point;
  regroup({&problem.weights}, 0, 0, {1});
  return problem;
}

Problem from_matrix_product(const graph::Node& node, const memory::Step& step) {
  Problem problem{input_port(node, step), output_port(node, step),
                  step.operands[graph::MatrixProduct::right].storage};
  problem.window.resize(2);
  problem.input_zero_point = node.as<graph::MatrixProduct>()->input_zero_point;
  const size_t rows = step.result.rank() - 2;
  const bool can_swap = !node.prologue && problem.weights.type.element == ElementType::f32;
  if (can_swap && is_contiguous(step.result, rows)) {
    // Vectors run along the result's rows: compute the transposed product.
    std::swap(problem.input.storage, problem.weights);
  } else {
    swap_last_axes(problem.input.storages() + problem.output.storages() +
                   Storages{&problem.weights});
  }
  regroup(problem.input.storages() + problem.output.storages(), rows + 1, 0, {1});
  regroup({&problem.weights}, rows + 2, 0, {1, 1});
  return problem;
}

Problem from_compressed_product(const graph::Node& node, const memory::Step& step) {
  Problem problem{input_port(node, step), output_port(node, step),
                  step.operands[graph::CompressedProduct::codes].storage};
  problem.window.resize(2);
  problem.compressed = *node.as<graph::CompressedProduct>();
  swap_last_axes(problem.input.storages() + problem.output.storages());
  regroup(problem.input.storages() + problem.output.storages(), step.result.rank() - 1, 0, {1});
  regroup({&problem.weights}, 2, 0, {1, 1});
  for (size_t i = graph::CompressedProduct::scales; i < node.operands.size(); ++i) {
    const memory::Piece& piece = step.operands[i].storage.pieces[0];
    problem.parameters.push_back({piece.root, piece.view});
    problem.parameters.back().view.axes.resize(4);
  }
  return problem;
}

std::optional<ConstantView> find_constant(const Storage& weights,
                                          const std::vector<memory::Root>& roots) {
  const memory::Root& root = roots[weights.pieces[0].root];
  if (!weights.is_whole() || root.space != runtime::Space::constant) {
    return std::nullopt;
  }
  View view = weights.pieces[0].view;
  for (; view.rank() > 4; view.axes.erase(view.axes.begin())) {
    if (view.axes[0].size() > 1 || view.step(0) != 0) {
      return std::nullopt;
    }
  }
  // Weights of f32 can be read while the kernel runs. Others are pinned when they are packed.
  if (view.is_open() && weights.type.element == ElementType::f32) {
    return std::nullopt;
  }
  return ConstantView{weights.pieces[0].root, view};
}

void consult_roots(Problem& problem, const std::vector<memory::Root>& roots) {
  problem.constant_weights = find_constant(problem.weights, roots);
  problem.stored_input = roots[problem.input.storage.pieces[0].root].element;
  problem.stored_weights = roots[problem.weights.pieces[0].root].element;
}

/// A single tap with a stride reads a slice of the input.
void absorb_strides(Problem& problem) {
  for (size_t i = 0; i < 2; ++i) {
    graph::WindowAxis& axis = problem.window[i];
    if (axis.taps != 1 || axis.is_padded()) {
      continue;
    }
    const size_t spatial = problem.row_axis() + i;
    Port thinned = problem.input;
    const bool sliced = std::ranges::all_of(thinned.storages(), [&](Storage* storage) {
      const auto slice = storage->sliced(spatial, 0, problem.output.shape()[spatial], axis.stride);
      *storage = slice.value_or(*storage);
      return slice.has_value();
    });
    if (sliced) {
      problem.input = thinned;
      axis = {};
    }
  }
}

/// Pointwise, all pixels are alike, and one long row of them divides best into tiles and tasks.
void flatten_pixels(Problem& problem) {
  const Storages all = problem.input.storages() + problem.output.storages();
  const auto merge_rows = [&] {
    return regroup(all, problem.row_axis(), 2, {1, problem.rows() * problem.columns()});
  };
  if (!merge_rows() || !problem.constant_weights) {
    return;
  }
  for (size_t axis = problem.channel_axis(); axis-- > 0;) {
    Axes order = identity_order(problem.input.shape().size());
    std::swap(order[axis], order[problem.row_axis()]);
    transpose(all, order);
    if (!merge_rows()) {
      return;
    }
  }
}

} // namespace

bool is_planar(const Storage& storage) {
  return !is_contiguous(storage, storage.rank() - 3) && is_contiguous(storage, storage.rank() - 1);
}

Problem make_problem(const graph::Node& node, const memory::Step& step,
                     const std::vector<memory::Root>& roots) {
  Problem problem = node.is<graph::Convolution>()     ? from_convolution(node, step)
                    : node.is<graph::MatrixProduct>() ? from_matrix_product(node, step)
                                                      : from_compressed_product(node, step);
  consult_roots(problem, roots);
  absorb_strides(problem);
  if (problem.window[0].is_pointwise() && problem.window[1].is_pointwise()) {
    flatten_pixels(problem);
  }
  return problem;
}

SeparableProblem::SeparableProblem(const graph::Node& node, const memory::Step& step,
                                   const std::vector<memory::Root>& roots) {
  using Separable = graph::SeparableConvolution;
  const Storage& input = step.operands[Separable::input].storage;
  Sizes shape = input.shape();
  shape[1] = step.result.shape()[1];
  Port between = input_port(node, step);
  between.storage = Storage::whole(ElementType::f32, step.result.pieces[0].root,
                                   View::dense(shape, {0, 2, 3, 1}));
  pointwise = {{input}, between, step.operands[Separable::weights].storage};
  pointwise.window.resize(2);
  depthwise = {
      {between.storage}, output_port(node, step), step.operands[Separable::filters].storage};
  depthwise.window = node.as<Separable>()->window;
  depthwise.groups = shape[1];
  for (Problem* half : {&pointwise, &depthwise}) {
    half->is_convolution = true;
    regroup({&half->weights}, 0, 0, {1});
    consult_roots(*half, roots);
  }
}

} // namespace sennit::backend
