// What `CompileOptions::disabled` turns off. The names are read here and nowhere else.
#pragma once

#include "backend/backend.hpp"
#include "optimize/optimize.hpp"

#include <set>

namespace sennit::pipeline {

struct Switches : backend::Switches {
  /// Throws for an unknown name.
  explicit Switches(const std::set<std::string>& disabled);

  bool allows(const optimize::Pass& pass) const { return !disabled_passes_.contains(&pass); }

private:
  std::set<const optimize::Pass*> disabled_passes_;
};

} // namespace sennit::pipeline
