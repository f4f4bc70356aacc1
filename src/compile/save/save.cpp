#include "compile/save/save.hpp"

#include "backend/cpu/backend.hpp"
#include "base/fork.hpp"
#include "base/thread_count.hpp"
#include "compile/kernel_cache.hpp"
#include "compile/save/survey.hpp"
#include "io/atomic_file.hpp"
#include "saved/file.hpp"

#include <algorithm>

namespace sennit::pipeline {
namespace {

/// "neon" stands for Arm cores of either kind.
std::vector<std::string> list_targets(const std::vector<std::string>& asked) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    if (std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  };
  for (const std::string& name : asked) {
    cpu::find_target(name);
    add(name);
    if (name == "neon") {
      add("neon-dotprod");
    }
  }
  return names;
}

std::vector<int> list_thread_counts(const std::vector<int>& asked, int own) {
  const std::vector<int> usual{1, 4, 16, own};
  std::set<int> counts;
  for (const int count : asked.empty() ? usual : asked) {
    counts.insert(choose_thread_count(count));
  }
  return {counts.begin(), counts.end()};
}

class Saver {
public:
  Saver(std::shared_ptr<const import::Source> source, std::string name, CompileOptions compiling,
        const SaveOptions& options)
      : source_(std::move(source)), name_(std::move(name)), compiling_(std::move(compiling)),
        options_(options) {
    // The runtime has no evaluator, and a file no plans for the spare room of a growing output.
    compiling_.disabled.insert({"evaluate-small-stages", "grow-in-place"});
    index_ = {.model = source_->info(),
              .shapes = resolve_shapes(source_->info(), options),
              .threads = list_thread_counts(options.threads, compiling_.threads),
              .precision = compiling_.precision,
              .seed = compiling_.seed};
    index_.model.inputs = narrow_inputs(index_.model.inputs, index_.shapes);
  }

  void add_target(const std::string& name) {
    Compiler compiler = make_compiler(name, index_.threads);
    Survey survey(compiler, options_);
    for (size_t i = 0; i < options_.examples.size(); ++i) {
      survey.follow(options_.examples[i], [&]() -> const Transcript& { return transcript_of(i); });
    }
    for (const InputRanges& ranges : index_.shapes) {
      survey.cover(ranges);
    }
    gaps_.insert(survey.gaps().begin(), survey.gaps().end());
    const cpu::Target target = cpu::find_target(name);
    index_.targets.push_back(writer_.add_target(target.name, target.features,
                                                compiler.entry().identity, survey.plans()));
  }

  SavedInfo write(const std::filesystem::path& path) && {
    index_.gaps.assign(gaps_.begin(), gaps_.end());
    const std::string bytes = std::move(writer_).finish(index_);
    io::write_atomically(path, bytes);
    return saved::describe(index_, bytes.size());
  }

private:
  Compiler make_compiler(const std::string& target, const std::vector<int>& thread_counts) const {
    const CompilerSection section;
    CompileOptions options = compiling_;
    options.target = target;
    auto backend = std::make_unique<cpu::Backend>(
        cpu::settings_for(options, Switches(options.disabled)), open_kernel_cache(options.cache));
    backend->divide_for(thread_counts);
    return {source_, name_, options, std::move(backend)};
  }

  const Transcript& transcript_of(size_t example) {
    if (!transcripts_.contains(example)) {
      Compiler compiler = make_compiler("host", {choose_thread_count(compiling_.threads)});
      PlanCache plans(compiler);
      const runtime::Arguments inputs = compiler.arguments_of(options_.examples[example]);
      transcripts_[example] = transcribe(plans.find(compiler.entry(), inputs, Goal::model), inputs);
    }
    return transcripts_.at(example);
  }

  std::shared_ptr<const import::Source> source_;
  std::string name_;
  CompileOptions compiling_;
  const SaveOptions& options_;
  saved::Index index_;
  saved::Writer writer_;
  std::set<std::string> gaps_;
  std::map<size_t, Transcript> transcripts_;
};

} // namespace

SavedInfo save(const std::shared_ptr<const import::Source>& source, const std::string& name,
               const CompileOptions& compiling, const SaveOptions& options,
               const std::filesystem::path& path) {
  with_context(path.string(), [&] { saved::require_honest_name(path.string()); });
  require(options.largest_size >= 1 && options.largest_size <= Tape::greatest_symbol,
          "the largest size must be from 1 to ", Tape::greatest_symbol, ", not ",
          options.largest_size);
  const std::vector<std::string> targets =
      list_targets(options.targets.empty() ? std::vector{compiling.target} : options.targets);
  Saver saver(source, name, compiling, options);
  for (const std::string& target : targets) {
    saver.add_target(target);
  }
  return std::move(saver).write(path);
}

} // namespace sennit::pipeline
