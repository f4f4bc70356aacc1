// The CPU back end: from a schedule to a program.
#pragma once

#include "backend/backend.hpp"
#include "backend/cpu/kernels.hpp"
#include "backend/cpu/packed_weights.hpp"

#include <set>

namespace sennit::cpu {

Settings settings_for(const CompileOptions& options, const backend::Switches& switches);

/// All plans of a model share its machine code and its packed weights. It keeps those weights while
/// a program uses them, and a bounded number of kernels.
class Backend final : public backend::Backend {
public:
  /// `store` may be null.
  Backend(Settings settings, std::unique_ptr<ObjectStore> store, size_t most_kernels = 1024)
      : settings_(std::move(settings)), kernels_(settings_, std::move(store), most_kernels) {}

  std::string target_name() const override { return settings_.target.name; }
  graph::Capabilities capabilities() const override;
  std::optional<std::string> notice_for(Precision precision) const override;
  CompileStatistics statistics() const override { return statistics_; }

  backend::Compilation compile(const graph::Graph& graph,
                               const memory::Schedule& schedule) override;
  std::string dump(const graph::Graph& graph, const memory::Schedule& schedule,
                   backend::Form form) const override;

private:
  std::vector<Choice> choose(const graph::Graph& graph, const memory::Schedule& schedule,
                             const PackedWeights::Held& held) const;

  Settings settings_;
  KernelLibrary kernels_;
  PackedWeights packed_;
  CompileStatistics statistics_;
};

} // namespace sennit::cpu
