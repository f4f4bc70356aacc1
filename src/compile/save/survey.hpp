// Collects the plans that one target needs for the runs that a saved model is to serve.
#pragma once

#include "compile/plan_cache.hpp"
#include "compile/save/shapes.hpp"
#include "compile/save/stand_ins.hpp"

namespace sennit::pipeline {

class Survey final : private PlanRecorder {
public:
  /// Both must outlive it.
  Survey(Compiler& compiler, const SaveOptions& options)
      : compiler_(compiler), options_(options), cache_(compiler, nullptr, this) {}

  /// Plans for one run. `transcript` is only asked for if the model has stages.
  void follow(std::span<const Tensor> inputs, const std::function<const Transcript&()>& transcript);
  /// Plans for the runs within the ranges, whatever their data. Throws if none of them can work.
  void cover(const InputRanges& ranges);

  std::span<const saved::TracedPlan> plans() const { return plans_; }
  /// See `SavedInfo::gaps`.
  const std::set<std::string>& gaps() const { return gaps_; }

private:
  void admit(const graph::Body& body) override;
  void record(saved::TracedPlan plan) override;

  void rehearse(const std::vector<TensorType>& types, Path& path, Guesser& guesser);

  Compiler& compiler_;
  const SaveOptions& options_;
  PlanCache cache_;
  Placeholders placeholders_;
  std::vector<saved::TracedPlan> plans_;
  /// By body.
  std::map<Digest, size_t> counts_;
  bool is_guessing_ = false;
  std::set<std::string> gaps_;
};

} // namespace sennit::pipeline
