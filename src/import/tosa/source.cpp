// Hands a program to the one lowering.
#include "import/tosa/source.hpp"

#include "import/tosa/lower.hpp"

namespace sennit::import::tosa {

ProgramSource::ProgramSource(Program program, std::string format)
    : program_(std::move(program)), info_(describe(program_)) {
  info_.format = std::move(format);
}

std::vector<std::string> ProgramSource::notices() const {
  return list_notices(program_);
}

graph::NodeIds ProgramSource::lower(graph::Builder& builder, const graph::NodeIds& inputs,
                                    const GraphConstants& constants) const {
  require_entry_point();
  return tosa::lower(program_, builder, inputs, constants);
}

} // namespace sennit::import::tosa
