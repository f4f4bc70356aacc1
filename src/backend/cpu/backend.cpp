#include "backend/cpu/backend.hpp"

#include "backend/cpu/generate/generate.hpp"
#include "backend/cpu/long_tasks.hpp"
#include "backend/cpu/twins.hpp"
#include "base/allocation.hpp"
#include "base/denormals.hpp"
#include "base/error.hpp"
#include "base/file_pages.hpp"
#include "base/thread_pool.hpp"
#include "kernel/moves.hpp"
#include "kernel/text.hpp"
#include "kernel/verify.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <set>

namespace sennit::cpu {
namespace {

using Base = plan::Binding::Base;

std::string symbol_of(const Digest& key) {
  return "kernel_" + key.hex();
}

/// A table of embeddings stays in its file, where the rows that no run reads take no memory.
std::shared_ptr<const std::byte> share_elements(const Tensor& tensor) {
  const auto held = std::make_shared<Tensor>(tensor);
  return {held, held->data()};
}

void release_source(const Packing& packing) {
  release_file_pages({packing.source.data(), packing.source.bytes()});
}

/// The names of a graph's inputs, which tell the stages of a model apart, and their types.
std::pair<std::string, std::vector<TensorType>> inputs_of(const graph::Graph& graph) {
  std::pair<std::string, std::vector<TensorType>> inputs;
  for (const graph::NodeId id : graph.inputs) {
    inputs.first += graph[id].name;
    inputs.second.push_back(graph[id].type);
  }
  return inputs;
}

/// Lists each constant of a program once.
class ConstantList {
public:
  explicit ConstantList(Compilation& compilation) : compilation_(compilation) {}

  plan::Binding bind(std::shared_ptr<const std::byte> data, size_t bytes, int64_t offset) {
    auto& constants = compilation_.program.constants;
    const auto [entry, is_new] = indices_.try_emplace(data.get(), constants.size());
    if (is_new) {
      constants.push_back(std::move(data));
      compilation_.constant_bytes += bytes;
    }
    return {Base::constant, entry->second, offset};
  }

private:
  Compilation& compilation_;
  std::map<const std::byte*, size_t> indices_;
};

plan::Binding bind_root(const plan::Root& root, int64_t offset, ConstantList& constants) {
  switch (root.space) {
  case plan::Space::arena:
    return {Base::arena, 0, static_cast<int64_t>(root.offset) + offset};
  case plan::Space::input:
    return {Base::input, root.index, offset};
  case plan::Space::output:
    return {Base::output, root.index, offset};
  case plan::Space::constant:
    break;
  }
  return constants.bind(share_elements(root.contents), root.bytes(), offset);
}

} // namespace

Backend::Backend(Settings settings, std::unique_ptr<ObjectStore> store, size_t most_kernels)
    : settings_(std::move(settings)), store_(std::move(store)), most_kernels_(most_kernels) {
  if (missing_features(settings_.target).empty()) {
    linker_ = std::make_shared<Linker>();
  }
}

Compilation Backend::compile(const graph::Graph& graph, const plan::Schedule& schedule) {
  if (entries_.size() > most_kernels_ + schedule.steps.size()) {
    // The old code goes with the last program that holds its linker.
    linker_ = linker_ ? std::make_shared<Linker>() : nullptr;
    entries_.clear();
  }
  std::erase_if(packed_, [](const auto& entry) { return entry.second.expired(); });
  Job job = start_job(graph, schedule);
  const std::vector<Built> steps = build(job);
  link(steps);
  const size_t packed_bytes = pack(steps, job.packed);
  Compilation compilation = assemble(job, steps);
  if (job.first != nullptr) {
    compilation.own_constant_bytes = packed_bytes + new_table_bytes(job, steps);
  } else {
    auto [names, types] = inputs_of(graph);
    const auto& constants = compilation.program.constants;
    first_plans_[names] = {std::move(types), {constants.begin(), constants.end()}};
  }
  ++statistics_.plans;
  return compilation;
}

Backend::Job Backend::start_job(const graph::Graph& graph, const plan::Schedule& schedule) const {
  Job job{graph, schedule, settings_, {}};
  const auto [names, types] = inputs_of(graph);
  if (const auto first = first_plans_.find(names); first != first_plans_.end()) {
    job.first = &first->second;
    job.settings.shapes_vary = !names.empty() && types != job.first->inputs;
  }
  for (const auto& [key, weak] : packed_) {
    if (std::shared_ptr<const std::byte> data = weak.lock()) {
      job.packed.emplace_hint(job.packed.end(), key, std::move(data));
    }
  }
  return job;
}

Kernel Backend::generate_step(const Job& job, size_t step) {
  const graph::Node& node = job.graph[job.schedule.steps[step].node];
  Kernel kernel = with_context("node '" + node.name + "'", [&] {
    return generate(node, job.schedule.steps[step], job.schedule.roots, job.settings,
                    [&](const Digest& key) { return job.packed.contains(key); });
  });
  if (!job.schedule.steps[step].copy_reason) {
    kernel.polling = choose_polling(job.graph, node, kernel);
    kernel.flushes_denormals = flushes_denormals(node);
  }
  return kernel;
}

Digest Backend::key_of(const Kernel& kernel) const {
  return Digest::of(text(kernel::digest(kernel.function).hex(), ' ',
                         static_cast<int>(kernel.polling), ' ', code_generator_version(), ' ',
                         join(settings_.target.features)));
}

std::vector<Backend::Built> Backend::build(const Job& job) const {
  const plan::Schedule& schedule = job.schedule;
  const std::vector<size_t> twins = find_twins(job.graph, schedule);
  std::vector<size_t> firsts = identity_order(twins.size());
  std::erase_if(firsts, [&](size_t index) { return twins[index] != index; });
  std::vector<Built> steps(twins.size());
  build_steps(job, firsts, steps);

  const auto is_packed = [&](const Kernel& kernel) {
    return std::ranges::all_of(
        kernel.packings, [&](const Packing& packing) { return job.packed.contains(packing.key); });
  };
  std::vector<size_t> others;
  for (size_t index = 0; index < twins.size(); ++index) {
    if (twins[index] == index) {
      continue;
    }
    const Built& first = steps[twins[index]];
    std::optional<Kernel> kernel =
        for_twin(first.kernel, schedule.steps[twins[index]], schedule.steps[index], schedule.roots);
    // The choice of an algorithm weighs which weights are packed already.
    const bool chooses_alike = kernel && is_packed(*kernel) == is_packed(first.kernel) &&
                               (!kernel->depends_on_weights || is_packed(*kernel));
    if (chooses_alike) {
      steps[index] = {std::move(*kernel), first.key, first.is_copy};
    } else {
      others.push_back(index);
    }
  }
  build_steps(job, others, steps);
  return steps;
}

void Backend::build_steps(const Job& job, const std::vector<size_t>& chosen,
                          std::vector<Built>& steps) const {
  std::vector<std::unique_ptr<CodeGenerator>> generators(settings_.threads);
  std::mutex mutex;
  std::set<Digest> claimed;
  for (const Built& step : steps) {
    if (step.object) {
      claimed.insert(step.key);
    }
  }
  const auto claim = [&](const Digest& key) {
    const std::scoped_lock lock(mutex);
    return !entries_.contains(key) && claimed.insert(key).second;
  };
  parallel_for(chosen.size(), settings_.threads, [&](size_t turn, int seat) {
    Built& step = steps[chosen[turn]];
    step.kernel = generate_step(job, chosen[turn]);
    step.key = key_of(step.kernel);
    const kernel::Function function = std::move(step.kernel.function);
    step.is_copy = kernel::only_moves_elements(function);
    if (!claim(step.key)) {
      return;
    }
    step.object = store_ ? store_->load(step.key) : std::nullopt;
    step.was_stored = step.object.has_value();
    if (step.was_stored) {
      return;
    }
    const graph::Node& node = job.graph[job.schedule.steps[chosen[turn]].node];
    with_context("node '" + node.name + "'", [&] { kernel::verify(function); });
    if (!generators[seat]) {
      generators[seat] = std::make_unique<CodeGenerator>(settings_.target);
    }
    step.object = generators[seat]->compile(function, symbol_of(step.key), CodeForm::object,
                                            step.kernel.polling);
    if (store_) {
      store_->save(step.key, *step.object);
    }
  });
}

void Backend::link(const std::vector<Built>& steps) {
  for (const Built& step : steps) {
    if (step.object) {
      entries_[step.key] = linker_ ? linker_->link(symbol_of(step.key), *step.object) : nullptr;
      ++(step.was_stored ? statistics_.kernels_loaded : statistics_.kernels_compiled);
    }
  }
}

size_t Backend::pack(const std::vector<Built>& steps, Packed& packed) {
  struct Part {
    const Packing* packing;
    size_t offset;
    int64_t index;
    std::atomic<int64_t>* unfinished;
  };
  // One block, in the order of use: it gets huge pages, and prefetching runs on into the next step.
  std::map<Digest, size_t> offsets;
  std::vector<const Packing*> missing;
  int64_t bytes = 0;
  for (const bool is_rarely_read : {false, true}) {
    for (const Built& step : steps) {
      for (const Packing& packing : step.kernel.packings) {
        if (packing.is_rarely_read == is_rarely_read && !packed.contains(packing.key) &&
            offsets.try_emplace(packing.key, bytes).second) {
          missing.push_back(&packing);
          bytes = checked_add(bytes, round_up(packing.bytes, cache_line_bytes));
        }
      }
    }
  }
  if (missing.empty()) {
    return 0;
  }
  // This comes first, so that the memory limit bounds the number of parts too.
  const std::shared_ptr<std::byte> block = allocate(bytes);

  std::vector<Part> parts;
  std::deque<std::atomic<int64_t>> unfinished;
  for (const Packing* packing : missing) {
    unfinished.emplace_back(packing->parts);
    const size_t offset = offsets.at(packing->key);
    for (int64_t index = 0; index < packing->parts; ++index) {
      parts.push_back({packing, offset, index, &unfinished.back()});
    }
  }
  parallel_for(parts.size(), settings_.threads, [&](size_t i, int) {
    const DenormalMode flush(true);
    const Part& part = parts[i];
    part.packing->fill(block.get() + part.offset, part.index);
    if (--*part.unfinished == 0) {
      release_source(*part.packing);
    }
  });
  // Reading one tensor maps the ends of its neighbours in the file again.
  for (const Built& step : steps) {
    std::ranges::for_each(step.kernel.packings, release_source);
  }
  for (const auto& [key, offset] : offsets) {
    packed_[key] = packed[key] = {block, block.get() + offset};
  }
  statistics_.constants_packed += std::ssize(offsets);
  return bytes;
}

size_t Backend::new_table_bytes(const Job& job, const std::vector<Built>& steps) {
  std::set<std::shared_ptr<const std::byte>> seen = job.first->constants;
  size_t bytes = 0;
  for (const Built& step : steps) {
    for (const BufferSource& buffer : step.kernel.buffers) {
      if (buffer.kind != BufferSource::Kind::root) {
        continue;
      }
      const plan::Root& root = job.schedule.roots[buffer.index];
      if (root.space == plan::Space::constant &&
          seen.insert(share_elements(root.contents)).second) {
        bytes += root.bytes();
      }
    }
  }
  return bytes;
}

Compilation Backend::assemble(const Job& job, const std::vector<Built>& steps) const {
  const plan::Schedule& schedule = job.schedule;
  Compilation result;
  plan::Program& program = result.program;
  program.code = linker_;
  program.arena_bytes = schedule.arena_bytes;
  ConstantList constants(result);
  for (const Built& step : steps) {
    const Kernel& kernel = step.kernel;
    plan::Launch launch{
        entries_.at(step.key), {}, kernel.arguments, kernel.tasks, kernel.flushes_denormals};
    for (const auto& [kind, index, offset] : kernel.buffers) {
      if (kind == BufferSource::Kind::root) {
        launch.buffers.push_back(bind_root(schedule.roots[index], offset, constants));
      } else if (kind == BufferSource::Kind::scratch) {
        launch.buffers.push_back({Base::scratch, 0, offset});
      } else if (kind == BufferSource::Kind::table) {
        const Tensor& table = kernel.tables[index];
        launch.buffers.push_back(constants.bind(share_elements(table), table.bytes(), offset));
      } else {
        const Packing& packing = kernel.packings[index];
        launch.buffers.push_back(constants.bind(job.packed.at(packing.key), packing.bytes, offset));
      }
    }
    program.launches.push_back(std::move(launch));
    program.scratch_bytes = std::max(program.scratch_bytes, kernel.scratch_bytes);
    result.steps.push_back({kernel.kind, symbol_of(step.key), kernel.flops, step.is_copy,
                            kernel.selects, kernel.mask_operations});
  }
  return result;
}

std::string Backend::dump(const graph::Graph& graph, const plan::Schedule& schedule,
                          std::optional<CodeForm> form) const {
  CodeGenerator generator(settings_.target);
  const Job job = start_job(graph, schedule);
  std::set<Digest> seen;
  std::string out;
  for (size_t step = 0; step < schedule.steps.size(); ++step) {
    Kernel kernel = generate_step(job, step);
    const Digest key = key_of(kernel);
    if (seen.insert(key).second) {
      kernel.function.name = symbol_of(key);
      out += text("; step ", step, ": ", kernel.kind, '\n',
                  form ? generator.compile(kernel.function, symbol_of(key), *form, kernel.polling)
                       : kernel::print(kernel.function),
                  '\n');
    }
  }
  return out;
}

std::string Backend::dump_vectorization(const graph::Graph& graph,
                                        const plan::Schedule& schedule) const {
  Job job = start_job(graph, schedule);
  std::string out;
  for (size_t step = 0; step < schedule.steps.size(); ++step) {
    vectorize::Report report;
    job.settings.vectorizer.report = &report;
    const Kernel kernel = generate_step(job, step);
    out += text("; step ", step, ": ", kernel.kind, '\n', report.text, '\n');
  }
  return out;
}

} // namespace sennit::cpu
