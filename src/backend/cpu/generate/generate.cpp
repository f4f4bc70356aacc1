#include "backend/cpu/generate/generate.hpp"

#include "backend/common/kind.hpp"
#include "backend/cpu/generate/attention.hpp"
#include "backend/cpu/generate/direct.hpp"
#include "backend/cpu/generate/lookup.hpp"
#include "backend/cpu/generate/map.hpp"
#include "backend/cpu/generate/packing.hpp"
#include "backend/cpu/generate/partial_sort.hpp"
#include "backend/cpu/generate/rows.hpp"
#include "backend/cpu/generate/separable.hpp"
#include "backend/cpu/generate/shader.hpp"
#include "backend/cpu/generate/staged_window.hpp"
#include "backend/cpu/generate/thin.hpp"
#include "backend/cpu/generate/window.hpp"
#include "backend/cpu/generate/winograd.hpp"
#include "backend/cpu/long_tasks.hpp"
#include "base/error.hpp"

namespace sennit::cpu {
namespace {

/// By algorithm, and for a plain one by primitive.
struct Generator {
  Writer& writer;
  const graph::Node& node;
  const memory::Step& step;
  const std::vector<memory::Root>& roots;
  const vectorize::Options& vectorizer;

  template <typename Emit, typename... Choice>
  Kernel product(Emit emit, const Choice&... choice) const {
    const Problem problem = make_problem(node, step, roots);
    emit(writer, problem, choice...);
    return writer.finish_kernel();
  }

  Kernel operator()(const DepthwiseChoice&) const { return product(emit_depthwise); }
  Kernel operator()(const StagedWindowChoice& choice) const {
    if (node.is<graph::Convolution>()) {
      return product(emit_staged_depthwise, choice);
    }
    emit_staged_window(writer, pool_fold(node, step), choice);
    return writer.finish_kernel();
  }
  Kernel operator()(const ThinChoice& choice) const { return product(emit_thin, choice.direct); }
  Kernel operator()(const DirectChoice& choice) const { return product(emit_direct, choice); }
  Kernel operator()(const WinogradChoice& choice) const { return product(emit_winograd, choice); }
  Kernel operator()(const SeparableChoice& choice) const {
    emit_separable(writer, {node, step, roots}, choice);
    return writer.finish_kernel();
  }
  Kernel operator()(const AttentionChoice& choice) const {
    return generate_attention(writer, node, step, choice);
  }
  Kernel operator()(const PlainChoice&) const {
    return step.copy_reason ? generate_map(writer, nullptr, step)
                            : std::visit(*this, node.operation);
  }

  Kernel operator()(const graph::Map& map) const {
    return generate_map(writer, map.function.get(), step);
  }
  Kernel operator()(const graph::Shader& shader) const {
    return generate_shader(writer, shader, step, vectorizer);
  }
  Kernel operator()(const graph::Resize&) const { return generate_resize(writer, node, step); }
  Kernel operator()(const graph::Gather&) const { return generate_gather(writer, node, step); }
  Kernel operator()(const OneOf<graph::Reduce, graph::Softmax, graph::Normalize> auto&) const {
    return generate_rows(writer, node, step);
  }
  Kernel operator()(const graph::PartialSort&) const {
    emit_partial_sort(writer, node, step);
    return writer.finish_kernel();
  }
  Kernel operator()(const graph::Pool&) const {
    emit_window(writer, pool_fold(node, step));
    return writer.finish_kernel();
  }

  template <typename Kind>
    requires(HasNoStep<Kind> ||
             OneOf<Kind, graph::Convolution, graph::SeparableConvolution, graph::MatrixProduct,
                   graph::CompressedProduct, graph::Attention>)
  Kernel operator()(const Kind&) const {
    fail_internal("there is no plain kernel for ", Kind::traits.name);
  }
};

} // namespace

Kernel generate(const Signature& signature, const Algorithm& algorithm, const Target& target,
                const vectorize::Options& vectorizer) {
  Writer writer(target, signature.roots, vectorizer);
  Kernel kernel = std::visit(
      Generator{writer, signature.node, signature.step, signature.roots, vectorizer}, algorithm);
  if (!signature.step.copy_reason) {
    kernel.polling = choose_polling(signature, kernel);
    kernel.flushes_denormals = flushes_denormals(signature.node);
  }
  return kernel;
}

} // namespace sennit::cpu
