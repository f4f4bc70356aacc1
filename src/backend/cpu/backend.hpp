// The CPU back end: from a schedule to a program.
#pragma once

#include "backend/cpu/generate/kernel.hpp"
#include "backend/cpu/jit/code_generator.hpp"
#include "backend/cpu/jit/linker.hpp"
#include "backend/cpu/select/settings.hpp"
#include "backend/step_summary.hpp"
#include "base/object_store.hpp"
#include "graph/graph.hpp"
#include "memory/schedule.hpp"
#include "runtime/cpu/program.hpp"

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace sennit::cpu {

struct Compilation {
  plan::Program program;
  std::vector<plan::StepSummary> steps;
  size_t constant_bytes = 0;
  /// The part of those that is there for this shape alone.
  size_t own_constant_bytes = 0;
};

/// Serves all plans of one model, which share its machine code and its packed weights. For one
/// thread at a time; it uses more by itself. It keeps the constants of the first plan, those of
/// other shapes only while a program uses them, and a bounded number of kernels.
class Backend {
public:
  /// `store` may be null.
  Backend(Settings settings, std::unique_ptr<ObjectStore> store, size_t most_kernels = 1024);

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

  /// Packed constants by `Packing::key`.
  using Packed = std::map<Digest, std::shared_ptr<const std::byte>>;

  struct FirstPlan {
    std::vector<TensorType> inputs;
    /// Holding these keeps the weights packed, whichever plans come and go.
    std::set<std::shared_ptr<const std::byte>> constants;
  };

  /// What the kernels of one plan are written for.
  struct Job {
    const graph::Graph& graph;
    const plan::Schedule& schedule;
    Settings settings;
    Packed packed;
    /// Null if there is none yet.
    const FirstPlan* first = nullptr;
  };

  Job start_job(const graph::Graph& graph, const plan::Schedule& schedule) const;
  static Kernel generate_step(const Job& job, size_t step);
  Digest key_of(const Kernel& kernel) const;
  std::vector<Built> build(const Job& job) const;
  void build_steps(const Job& job, const std::vector<size_t>& chosen,
                   std::vector<Built>& steps) const;
  void link(const std::vector<Built>& steps);
  /// Returns the bytes that it added.
  size_t pack(const std::vector<Built>& steps, Packed& packed);
  /// Of the constants that kernels read as they are, those that the first plan lacks.
  static size_t new_table_bytes(const Job& job, const std::vector<Built>& steps);
  Compilation assemble(const Job& job, const std::vector<Built>& steps) const;

  Settings settings_;
  std::unique_ptr<ObjectStore> store_;
  size_t most_kernels_;
  /// Null if this machine cannot run the target.
  std::shared_ptr<Linker> linker_;
  std::map<Digest, plan::KernelEntry> entries_;
  std::map<Digest, std::weak_ptr<const std::byte>> packed_;
  /// By the names of the graph's inputs, which tell the stages of a model apart.
  std::map<std::string, FirstPlan> first_plans_;
  CompileStatistics statistics_;
};

} // namespace sennit::cpu
