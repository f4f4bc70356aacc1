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

  /// For saving: from now on each executable has a program for each of these numbers of threads.
  void divide_for(std::vector<int> thread_counts) { thread_counts_ = std::move(thread_counts); }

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
                             const PackedWeights::Held& held, int threads) const;
  /// Also sets the steps and the constants' size in `summary`.
  Program assemble(const graph::Graph& graph, const memory::Schedule& schedule, int threads,
                   backend::Compilation& summary);

  Settings settings_;
  std::vector<int> thread_counts_{settings_.threads};
  KernelLibrary kernels_;
  PackedWeights packed_;
  CompileStatistics statistics_;
};

} // namespace sennit::cpu
