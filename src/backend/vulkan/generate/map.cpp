#include "backend/vulkan/generate/map.hpp"

#include "backend/vulkan/generate/sweep.hpp"

namespace sennit::vulkan {

Kernel generate_map(Writer& writer, const kernel::SharedFunction& function,
                    const memory::Step& step) {
  memory::Storage destination = step.result;
  Port source{step.operands[0].storage, function, {}};
  for (size_t i = 1; i < step.operands.size(); ++i) {
    source.operands.push_back(step.operands[i].storage);
  }
  simplify_axes(Storages{&destination} + source.storages());

  const PortAccess input(writer, source, Use::read);
  const Access output(writer, destination, Use::write);
  sweep(writer, destination.shape(), identity_order(destination.rank()), quad,
        [&](const Exprs& at, const Run& run) { output.store(at, run, input.load(at, run)); });
  return writer.finish_kernel(function ? "map" : "copy");
}

} // namespace sennit::vulkan
