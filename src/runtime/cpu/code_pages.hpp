// Memory from which machine code can run.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace sennit::cpu {

/// A copy of position-independent code that starts on a page, and is never writable and executable
/// at once. Throws a resource error if the process may not have such memory.
std::shared_ptr<const std::byte> map_code(std::span<const std::byte> code);

} // namespace sennit::cpu
