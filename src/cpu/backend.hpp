// The CPU back end: from a schedule to a program.
#pragma once

#include "base/object_store.hpp"
#include "cpu/generate/kernel.hpp"
#include "cpu/jit/code_generator.hpp"
#include "cpu/jit/linker.hpp"
#include "cpu/select/problem.hpp"
#include "plan/program.hpp"
#include "plan/step_summary.hpp"

#include <map>

namespace sennit::cpu {

struct Compilation {
  plan::Program program;
  std::vector<plan::StepSummary> steps;
  size_t constant_bytes = 0;
};

/// Serves all plans of one model, which share its machine code and its packed weights. For one
/// thread at a time; it uses more by itself.
class Backend {
public:
  /// `store` may be null.
  Backend(Settings settings, std::unique_ptr<ObjectStore> store);

  const Settings& settings() const { return settings_; }
  const CompileStatistics& statistics() const { return statistics_; }

  /// For a target that this machine cannot run, the launches have no entry points.
  Compilation compile(const graph::Graph& graph, const plan::Schedule& schedule);
  /// Each different kernel as text: in the kernel IR, or in the given form.
  std::string dump(const graph::Graph& graph, const plan::Schedule& schedule,
                   std::optional<CodeForm> form) const;
  /// What the vectorizer did in each step that needed it.
  std::string dump_vectorization(const graph::Graph& graph, const plan::Schedule& schedule) const;

private:
  /// A step's kernel, whose function has given way to its key and, if it is new, its object code.
  struct Built {
    Kernel kernel;
    Digest key;
    bool is_copy = false;
    std::optional<std::string> object;
    bool was_stored = false;
  };

  Kernel generate_step(const graph::Graph& graph, const plan::Schedule& schedule, size_t step,
                       vectorize::Report* report = nullptr) const;
  Digest key_of(const kernel::Function& function) const;
  std::vector<Built> build(const graph::Graph& graph, const plan::Schedule& schedule) const;
  void link(const std::vector<Built>& steps);
  void pack(const std::vector<Built>& steps);
  Compilation assemble(const plan::Schedule& schedule, const std::vector<Built>& steps) const;

  Settings settings_;
  std::unique_ptr<ObjectStore> store_;
  /// Null if this machine cannot run the target.
  std::shared_ptr<Linker> linker_;
  std::map<Digest, plan::KernelEntry> entries_;
  std::map<Digest, std::shared_ptr<const std::byte>> packed_;
  CompileStatistics statistics_;
};

} // namespace sennit::cpu
