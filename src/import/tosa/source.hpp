// A TOSA program as a model, whichever container it came from.
#pragma once

#include "import/source.hpp"
#include "import/tosa/program.hpp"

namespace sennit::import::tosa {

class ProgramSource : public Source {
public:
  ProgramSource(Program program, std::string format);

  const ModelInfo& info() const override { return info_; }
  std::vector<std::string> notices() const override;
  graph::NodeIds lower(graph::Builder& builder, const graph::NodeIds& inputs,
                       const GraphConstants& constants) const override;

protected:
  ModelInfo& mutable_info() { return info_; }

private:
  Program program_;
  ModelInfo info_;
};

} // namespace sennit::import::tosa
