#include "backend/cpu/kernels.hpp"

#include "backend/cpu/generate/generate.hpp"
#include "backend/cpu/jit/code_generator.hpp"
#include "base/thread_pool.hpp"
#include "kernel/moves.hpp"
#include "kernel/verify.hpp"

#include <algorithm>
#include <mutex>
#include <set>

namespace sennit::cpu {
namespace {

/// A kernel with larger tables is generated again for each plan, so that they go with their plan.
constexpr size_t most_kept_table_bytes = 4096;

/// A kernel on its way into the library.
struct Pending {
  size_t step = 0;
  std::shared_ptr<BuiltKernel> built = std::make_shared<BuiltKernel>();
  /// Absent if other kernels have the same code.
  std::optional<std::string> object;
  bool was_stored = false;
};

} // namespace

Digest code_key(const Kernel& kernel, const Target& target) {
  return digest_of(kernel::digest(kernel.function), kernel.polling,
                   std::string(code_generator_version()), target.features);
}

std::string symbol_of(const Digest& code) {
  return "kernel_" + code.hex();
}

KernelLibrary::KernelLibrary(const Settings& settings, std::unique_ptr<ObjectStore> store,
                             size_t most_kernels)
    : settings_(settings), store_(std::move(store)), most_kernels_(most_kernels) {
  if (missing_features(settings_.target).empty()) {
    linker_ = std::make_shared<Linker>();
  }
}

void KernelLibrary::forget_if_full(size_t wanted) {
  if (entries_.size() > most_kernels_ + wanted) {
    // The old code goes with the last program that holds its linker.
    linker_ = linker_ ? std::make_shared<Linker>() : nullptr;
    entries_.clear();
    by_choice_.clear();
  } else if (by_choice_.size() > most_kernels_ + wanted) {
    by_choice_.clear();
  }
}

std::vector<std::shared_ptr<const BuiltKernel>>
KernelLibrary::build(const std::vector<Choice>& choices, const std::vector<std::string_view>& names,
                     CompileStatistics& statistics) {
  forget_if_full(choices.size());
  std::vector<Pending> pending;
  std::map<Digest, std::shared_ptr<const BuiltKernel>> fresh;
  std::vector<std::shared_ptr<const BuiltKernel>> kernels;
  for (const Choice& choice : choices) {
    if (!by_choice_.contains(choice.key) && !fresh.contains(choice.key)) {
      fresh[choice.key] = pending.emplace_back(kernels.size()).built;
    }
    kernels.push_back((fresh.contains(choice.key) ? fresh : by_choice_).at(choice.key));
  }

  std::vector<std::unique_ptr<CodeGenerator>> generators(settings_.threads);
  std::mutex mutex;
  std::set<Digest> claimed;
  const auto make = [&](Pending& job, std::unique_ptr<CodeGenerator>& generator) {
    BuiltKernel& built = *job.built;
    built.kernel = generate(choices[job.step].signature, choices[job.step].algorithm,
                            settings_.target, settings_.vectorizer);
    built.code = code_key(built.kernel, settings_.target);
    const kernel::Function function = std::move(built.kernel.function);
    built.is_copy = kernel::only_moves_elements(function);
    if (const std::scoped_lock lock(mutex);
        entries_.contains(built.code) || !claimed.insert(built.code).second) {
      return;
    }
    job.object = store_ ? store_->load(built.code) : std::nullopt;
    job.was_stored = job.object.has_value();
    if (job.was_stored) {
      return;
    }
    kernel::verify(function);
    if (!generator) {
      generator = std::make_unique<CodeGenerator>(settings_.target);
    }
    job.object =
        generator->compile(function, symbol_of(built.code), CodeForm::object, built.kernel.polling);
    if (store_) {
      store_->save(built.code, *job.object);
    }
  };
  parallel_for(pending.size(), settings_.threads, [&](size_t index, int worker) {
    with_context(text("node '", names[pending[index].step], "'"),
                 [&] { make(pending[index], generators[worker]); });
  });

  for (Pending& job : pending) {
    if (job.object) {
      entries_[job.built->code] = {linker_ ? linker_->link(symbol_of(job.built->code), *job.object)
                                           : nullptr,
                                   std::make_shared<const std::string>(std::move(*job.object))};
      ++(job.was_stored ? statistics.kernels_loaded : statistics.kernels_compiled);
    }
  }
  for (const Pending& job : pending) {
    job.built->machine_code = entries_.at(job.built->code);
    // The key of a choice with open sizes belongs to one tape.
    if (!choices[job.step].signature.has_open_sizes() &&
        std::ranges::all_of(job.built->kernel.tables, [](const Tensor& table) {
          return table.bytes() <= most_kept_table_bytes;
        })) {
      by_choice_[choices[job.step].key] = job.built;
    }
  }
  return kernels;
}

} // namespace sennit::cpu
