#include "backend/vulkan/generate/generate.hpp"

#include "backend/common/kind.hpp"
#include "backend/vulkan/generate/attention.hpp"
#include "backend/vulkan/generate/cooperative.hpp"
#include "backend/vulkan/generate/direct.hpp"
#include "backend/vulkan/generate/lookup.hpp"
#include "backend/vulkan/generate/map.hpp"
#include "backend/vulkan/generate/rows.hpp"
#include "backend/vulkan/generate/shader.hpp"
#include "backend/vulkan/generate/tiled.hpp"
#include "backend/vulkan/generate/window.hpp"
#include "backend/vulkan/select/product.hpp"
#include "backend/vulkan/select/window.hpp"
#include "base/error.hpp"
#include "base/spell.hpp"

namespace sennit::vulkan {
namespace {

std::string describe(const Arithmetic& arithmetic) {
  if (arithmetic.has_dot) {
    return " dot";
  }
  return arithmetic.word == ElementType::f32 ? "" : text(' ', arithmetic.word);
}

/// By primitive.
struct Generator {
  Writer& writer;
  const graph::Node& node;
  const memory::Step& step;
  const std::vector<memory::Root>& roots;
  const Settings& settings;

  template <typename Emit, typename Choice>
  Kernel product(const Problem& problem, Emit emit, const Choice& choice,
                 const std::string& name) const {
    emit(writer, problem, choice);
    const std::string code = problem.compressed ? text(' ', name_of(problem.compressed->code)) : "";
    Kernel kernel = writer.finish_kernel(text(kind_of(node), ' ', name, code));
    kernel.choice = spell_fields(choice);
    return kernel;
  }

  Kernel product(const Problem& problem, const CooperativeChoice& choice) const {
    Kernel kernel = product(problem, emit_cooperative, choice,
                            text("cooperative ", choice.tile.pixels, 'x', choice.tile.outputs, ' ',
                                 choice.arithmetic.weight));
    kernel.subgroup_size = choice.subgroup;
    return kernel;
  }

  Kernel product(const Problem& problem, const TiledChoice& choice) const {
    return product(
        problem, emit_tiled, choice,
        text("tiled ", choice.tile.pixels, 'x', choice.tile.outputs, describe(choice.arithmetic)));
  }

  Kernel product(const Problem& problem, const DirectChoice& choice) const {
    return product(problem, emit_direct, choice,
                   text("direct ", choice.strip, 'x', choice.outputs, describe(choice.arithmetic)));
  }

  Kernel operator()(
      const OneOf<graph::Convolution, graph::MatrixProduct, graph::CompressedProduct> auto&) const {
    const Problem problem = make_problem(node, step, roots);
    if (is_depthwise(problem)) {
      const Arithmetic arithmetic = choose_arithmetic(problem, settings);
      return product(problem, emit_depthwise, arithmetic, "depthwise" + describe(arithmetic));
    }
    const ProductChoice choice = choose_product(problem, settings);
    Kernel kernel =
        std::visit([&](const auto& each) { return product(problem, each); }, choice.kernel);
    kernel.product = choice.key;
    return kernel;
  }

  Kernel operator()(const graph::Attention&) const {
    return generate_attention(writer, node, step);
  }
  Kernel operator()(const graph::Map& map) const {
    return generate_map(writer, map.function, step);
  }
  Kernel operator()(const graph::Shader& shader) const {
    return generate_shader(writer, shader, step);
  }
  Kernel operator()(const graph::Resize&) const { return generate_resize(writer, node, step); }
  Kernel operator()(const graph::Gather&) const { return generate_gather(writer, node, step); }
  Kernel operator()(const OneOf<graph::Reduce, graph::Softmax, graph::Normalize> auto&) const {
    return generate_rows(writer, node, step);
  }
  Kernel operator()(const graph::Pool&) const {
    emit_pool(writer, node, step);
    return writer.finish_kernel(kind_of(node));
  }

  template <typename Kind>
    requires(HasNoStep<Kind> || OneOf<Kind, graph::SeparableConvolution, graph::PartialSort>)
  Kernel operator()(const Kind&) const {
    fail_unsupported("the Vulkan back end has no kernel for ", Kind::traits.name);
  }
};

} // namespace

Kernel generate(const Part& part, const std::vector<memory::Root>& roots,
                const Settings& settings) {
  const auto& [node, step] = part;
  Writer writer(settings, roots);
  Kernel kernel = step.copy_reason
                      ? generate_map(writer, nullptr, step)
                      : std::visit(Generator{writer, node, step, roots, settings}, node.operation);
  kernel.preserves_denormals = !flushes_denormals(node);
  return kernel;
}

} // namespace sennit::vulkan
