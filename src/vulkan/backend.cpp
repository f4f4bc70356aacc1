#include "vulkan/backend.hpp"

#include "base/error.hpp"

namespace sennit::vulkan {

Compilation compile(const graph::Graph&, const plan::Schedule&, const Settings&) {
  fail_unsupported("the Vulkan back end has no kernels");
}

std::string dump_kernels(const graph::Graph&, const plan::Schedule&, const Settings&) {
  fail_unsupported("the Vulkan back end has no kernels");
}

} // namespace sennit::vulkan
