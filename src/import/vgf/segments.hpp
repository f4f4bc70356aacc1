// The two kinds of segment of a VGF file: a data graph, and a dispatch of a compute shader.
#pragma once

#include "import/vgf/memory.hpp"

namespace sennit::import::vgf {

/// A segment whose module has been parsed.
class Stage {
public:
  virtual ~Stage() = default;

  /// Its operators, those that are unsupported, and its specialization and push constants.
  virtual const ModelInfo& info() const = 0;
  virtual std::vector<std::string> notices() const { return {}; }
  virtual void lower(graph::Builder& builder, Memory& memory) const = 0;
};

/// The segment takes those of the options' specialization and push constants that it has.
/// `segment` must outlive the result.
std::unique_ptr<Stage> parse_segment(const Segment& segment, const LoadOptions& options);

} // namespace sennit::import::vgf
