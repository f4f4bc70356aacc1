#include "backend/vulkan/generate/generate.hpp"

#include "backend/common/kind.hpp"
#include "backend/vulkan/generate/direct.hpp"
#include "backend/vulkan/generate/lookup.hpp"
#include "backend/vulkan/generate/map.hpp"
#include "backend/vulkan/generate/rows.hpp"
#include "backend/vulkan/generate/shader.hpp"
#include "backend/vulkan/generate/tiled.hpp"
#include "backend/vulkan/generate/window.hpp"
#include "backend/vulkan/select/window.hpp"
#include "base/error.hpp"

namespace sennit::vulkan {
namespace {

std::string describe(const Arithmetic& arithmetic) {
  if (arithmetic.has_dot) {
    return " dot";
  }
  return arithmetic.word == ElementType::f32 ? "" : text(' ', arithmetic.word);
}

/// Returns the kernel's name.
std::string emit_product(Writer& writer, const Problem& problem, const Settings& settings) {
  if (is_depthwise(problem)) {
    const Arithmetic arithmetic = choose_arithmetic(problem, settings);
    emit_depthwise(writer, problem, arithmetic);
    return "depthwise" + describe(arithmetic);
  }
  if (const std::optional<TiledChoice> choice = choose_tiled(problem, settings)) {
    emit_tiled(writer, problem, *choice);
    return text("tiled ", choice->tile.pixels, 'x', choice->tile.outputs,
                describe(choice->arithmetic));
  }
  const DirectChoice choice = choose_direct(problem, settings);
  emit_direct(writer, problem, choice);
  return text("direct ", choice.strip, 'x', choice.outputs, describe(choice.arithmetic));
}

Kernel generate_step(const graph::Node& node, const plan::Step& step,
                     const std::vector<plan::Root>& roots, const Settings& settings) {
  Writer writer(settings, roots);
  if (step.copy_reason) {
    return generate_map(writer, nullptr, step);
  }
  if (const auto* map = node.as<graph::Map>()) {
    return generate_map(writer, map->function, step);
  }
  if (node.is<graph::Convolution, graph::MatrixProduct>()) {
    const Problem problem = make_problem(node, step, roots);
    const std::string name = emit_product(writer, problem, settings);
    return writer.finish_kernel(text(kind_of(node), ' ', name), problem.flops());
  }
  if (node.is<graph::Pool>()) {
    emit_pool(writer, node, step);
    return writer.finish_kernel(kind_of(node));
  }
  if (node.is<graph::Reduce, graph::Softmax, graph::Normalize>()) {
    return generate_rows(writer, node, step);
  }
  if (node.is<graph::Resize>()) {
    return generate_resize(writer, node, step);
  }
  if (node.is<graph::Gather>()) {
    return generate_gather(writer, node, step);
  }
  if (const auto* shader = node.as<graph::Shader>()) {
    return generate_shader(writer, *shader, step);
  }
  fail_unsupported("the Vulkan back end has no kernel for ", name_of(node.operation));
}

} // namespace

Kernel generate(const Part& part, const std::vector<plan::Root>& roots, const Settings& settings) {
  const auto& [node, step] = part;
  Kernel kernel = generate_step(node, step, roots, settings);
  kernel.preserves_denormals = !flushes_denormals(node);
  return kernel;
}

} // namespace sennit::vulkan
