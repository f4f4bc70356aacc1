// Programs whose pipelines and constants are on the device.
#pragma once

#include "runtime/vulkan/constants.hpp"
#include "runtime/vulkan/pipelines.hpp"
#include "runtime/vulkan/waves.hpp"

namespace sennit::vulkan {

/// For one shape. It is immutable, so threads may share it.
struct Program {
  SharedDevice device;
  std::vector<std::shared_ptr<const Pipeline>> pipelines;
  std::vector<UploadedConstant> constants;
  std::shared_ptr<const Work> work;

  // What that work comes to.
  std::vector<Dispatch> dispatches;
  std::vector<Wave> waves;
  size_t arena_bytes = 0;
  std::vector<size_t> input_bytes;
  std::vector<size_t> output_bytes;

  /// For another shape that its plan serves.
  Program with_sizes(const Valuation& sizes) const;
};

/// Serves all plans of one model, which share its pipelines and constants. For one thread at a
/// time.
class ProgramLoader {
public:
  ProgramLoader(const SharedDevice& device, PipelineCaches caches, const ForEach& for_each)
      : device_(device), pipelines_(device, std::move(caches), for_each),
        constants_(device, for_each) {}

  /// For the shape that was planned.
  Program load(const ProgramDescription& program);
  const CompileStatistics& statistics() const { return statistics_; }

private:
  SharedDevice device_;
  Pipelines pipelines_;
  Constants constants_;
  CompileStatistics statistics_;
};

} // namespace sennit::vulkan
