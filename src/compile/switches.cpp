#include "compile/switches.hpp"

#include "runtime/validate.hpp"

namespace sennit {
namespace {

using backend::Switches;

constexpr auto flags = std::to_array<std::pair<std::string_view, bool Switches::*>>({
    {"in-place", &Switches::in_place},
    {"winograd", &Switches::winograd},
    {"paired-products", &Switches::paired_products},
    {"cpu-tiles", &Switches::cpu_tiles},
    {"cooperative-matrices", &Switches::cooperative_matrices},
    {"simplify-blends", &Switches::simplify_blends},
    {"decision-diagram", &Switches::decision_diagram},
    {"skip-arms", &Switches::skip_arms},
    {"evaluate-small-stages", &Switches::evaluate_small_stages},
    {"open-sizes", &Switches::open_sizes},
    {"compressed-weights", &Switches::compressed_weights},
    {"grow-in-place", &Switches::grow_in_place},
});

void add_names(std::vector<std::string>& names, std::span<const optimize::Pass> passes) {
  for (const optimize::Pass& pass : passes) {
    names.emplace_back(pass.name);
  }
}

} // namespace

std::vector<std::string> optimization_names() {
  std::vector<std::string> names;
  add_names(names, optimize::control_passes());
  add_names(names, optimize::stage_passes());
  for (const auto& [name, flag] : flags) {
    names.emplace_back(name);
  }
  return names;
}

std::vector<std::string> stage_names() {
  std::vector<std::string> names{"import"};
  add_names(names, optimize::control_passes());
  names.emplace_back("cut");
  add_names(names, optimize::stage_passes());
  names.emplace_back("place");
  for (const std::string_view form : enumerators(backend::Form{})) {
    names.emplace_back(form);
  }
  return names;
}

pipeline::Switches::Switches(const std::set<std::string>& disabled) {
  for (const std::string& name : disabled) {
    runtime::require_one_of("optimization", name, optimization_names());
  }
  for (const auto& [name, flag] : flags) {
    this->*flag = !disabled.contains(std::string(name));
  }
  for (const std::span<const optimize::Pass> passes :
       {optimize::control_passes(), optimize::stage_passes()}) {
    for (const optimize::Pass& pass : passes) {
      if (disabled.contains(std::string(pass.name))) {
        disabled_passes_.insert(&pass);
      }
    }
  }
}

} // namespace sennit
