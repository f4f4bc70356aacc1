// SPIR-V's structured control flow, over values that are passed from block to block.
#pragma once

#include "backend/vulkan/emit/module_writer.hpp"

#include <functional>

namespace sennit::vulkan {

/// Emits an if and its else. Both sides give values of `types`, which are merged.
Ids emit_selection(ModuleWriter& writer, Id condition, const Ids& types,
                   const std::function<Ids()>& if_true, const std::function<Ids()>& if_false);

/// Emits a loop that carries values of `types` and tests them before each round. Returns those that
/// fail the test.
Ids emit_while(ModuleWriter& writer, const Ids& types, const Ids& initial,
               const std::function<Id(const Ids&)>& goes_on,
               const std::function<Ids(const Ids&)>& round);

} // namespace sennit::vulkan
