#include "backend/cpu/generate/generate.hpp"

#include "backend/common/kind.hpp"
#include "backend/cpu/generate/attention.hpp"
#include "backend/cpu/generate/direct.hpp"
#include "backend/cpu/generate/lookup.hpp"
#include "backend/cpu/generate/map.hpp"
#include "backend/cpu/generate/packing.hpp"
#include "backend/cpu/generate/rows.hpp"
#include "backend/cpu/generate/shader.hpp"
#include "backend/cpu/generate/thin.hpp"
#include "backend/cpu/generate/window.hpp"
#include "backend/cpu/generate/winograd.hpp"
#include "base/error.hpp"

namespace sennit::cpu {
namespace {

std::string suffix_of(const Tile& tile) {
  return tile.arithmetic.is_f32() ? "" : text(' ', tile.arithmetic.weight);
}

Kernel generate_product(Writer& writer, const graph::Node& node, const Problem& problem,
                        const Settings& settings,
                        const std::function<bool(const Digest&)>& is_packed) {
  const std::string kind = kind_of(node);
  if (problem.is_integer() && !problem.constant_weights) {
    fail_unsupported("an integer product needs the same constant weights for the whole batch");
  }
  if (suits_depthwise(problem, settings.target)) {
    emit_depthwise(writer, problem);
    return writer.finish_kernel(kind + (problem.channels() == 1 ? " depthwise" : " grouped"),
                                problem.flops());
  }
  if (const std::optional<DirectChoice> thin = choose_thin(problem, settings)) {
    emit_thin(writer, problem, *thin);
    return writer.finish_kernel(kind + " thin", problem.flops());
  }

  const DirectChoice direct = choose_direct(problem, settings);
  const auto has_weights = [&](const std::optional<WinogradChoice>& choice) {
    const graph::Constant& weights = *problem.constant_weights;
    return is_packed(choice
                         ? pack_winograd(weights, *choice).key
                         : pack_direct(weights, problem.groups, direct.tile, direct.staging).key);
  };
  const std::optional<WinogradChoice> winograd = choose_winograd(problem, settings, has_weights);
  // Weights that are packed for the method have been found fit for it.
  const bool is_proven = winograd && has_weights(winograd);
  std::optional<FilterProfile> profile =
      winograd && !is_proven ? profile_filters(*problem.constant_weights) : std::nullopt;
  std::string method = suffix_of(direct.tile);
  if (is_proven || profile) {
    emit_winograd(writer, problem, *winograd, std::move(profile));
    method = text(" winograd ", winograd->rows.outputs(), 'x', winograd->columns.outputs(),
                  suffix_of(winograd->tile));
  } else {
    emit_direct(writer, problem, direct);
  }
  Kernel kernel = writer.finish_kernel(kind + method, problem.flops());
  kernel.depends_on_weights = winograd.has_value();
  return kernel;
}

} // namespace

Kernel generate(const graph::Node& node, const plan::Step& step,
                const std::vector<plan::Root>& roots, const Settings& settings,
                const std::function<bool(const Digest&)>& is_packed) {
  Writer writer(settings.target, roots, settings.vectorizer);
  if (step.copy_reason) {
    return generate_map(writer, nullptr, step);
  }
  if (const auto* map = node.as<graph::Map>()) {
    return generate_map(writer, map->function.get(), step);
  }
  if (node.is<graph::Convolution, graph::MatrixProduct>()) {
    return generate_product(writer, node, make_problem(node, step, roots), settings, is_packed);
  }
  if (node.is<graph::Pool>()) {
    emit_pool(writer, node, step);
    return writer.finish_kernel(kind_of(node));
  }
  if (node.is<graph::Attention>()) {
    return generate_attention(writer, node, step, settings);
  }
  if (const auto* shader = node.as<graph::Shader>()) {
    return generate_shader(writer, *shader, step, settings.vectorizer);
  }
  if (node.is<graph::Resize>()) {
    return generate_resize(writer, node, step);
  }
  return node.is<graph::Gather>() ? generate_gather(writer, node, step)
                                  : generate_rows(writer, node, step);
}

} // namespace sennit::cpu
