// Makes the bytes of a saved model from the programs that a compiler has planned.
#pragma once

#include "io/bytes.hpp"
#include "saved/format.hpp"

#include <map>

namespace sennit::saved {

struct TracedPlan {
  /// See `runtime::Callee::identity`.
  Digest body;
  Pattern pattern;
  std::shared_ptr<const Replay> tape;
  /// Its stages must be compiled for the CPU, with a program for each of `Index::threads`.
  std::variant<runtime::SharedProgram, Refusal> outcome;
};

/// Equal sections are stored once, so plans and targets share their weights.
class Writer {
public:
  Writer() : bytes_(sizeof(Header), 0) {}

  /// Stores the plans of one target. `model` is the identity of the body that runs start with.
  TargetRecord add_target(std::string name, std::vector<std::string> features, const Digest& model,
                          std::span<const TracedPlan> plans);
  /// The whole file.
  std::string finish(const Index& index) &&;

private:
  class TargetWriter;

  Section add(std::string_view content, size_t alignment = 1);

  std::string bytes_;
  /// By content and alignment.
  std::map<std::pair<Digest, size_t>, Section> sections_;
};

} // namespace sennit::saved
