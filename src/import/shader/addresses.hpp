// Buffer device addresses. Each of a shader's buffers has a range of its own, so an access goes to
// whichever holds its address, and is out of bounds if none does.
#pragma once

#include "import/shader/variables.hpp"

namespace sennit::import::shader {

/// By its position among the resources. They are too far apart for a 32-bit index to cross over.
constexpr int64_t address_of(size_t resource) {
  return static_cast<int64_t>(resource + 1) << 48;
}

/// For an access chain from an address.
Expr follow_access_chain(Context& context, const spirv::Instruction& chain);

Exprs load_at_address(Context& context, Id pointer);
void store_at_address(Context& context, Id pointer, const Exprs& scalars);
std::vector<AtomicTarget> find_atomic_targets_at_address(Context& context, Id pointer);

} // namespace sennit::import::shader
