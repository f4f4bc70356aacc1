#include "backend/cpu/backend.hpp"

#include "backend/cpu/generate/generate.hpp"
#include "backend/cpu/generate/packing.hpp"
#include "backend/cpu/jit/code_generator.hpp"
#include "base/thread_count.hpp"
#include "runtime/cpu/executor.hpp"

namespace sennit::cpu {
namespace {

using backend::Form;
using Base = Binding::Base;

/// A table of embeddings stays in its file, where the rows that no run reads take no memory.
std::shared_ptr<const std::byte> share_elements(const Tensor& tensor) {
  const auto held = std::make_shared<Tensor>(tensor);
  return {held, held->data()};
}

/// Binds kernels to their buffers, and lists each constant of the program once.
class Assembler {
public:
  Assembler(const memory::Schedule& schedule, const PackedWeights::Held& held)
      : schedule_(schedule), held_(held) {}

  Program program;
  Size scratch_bytes = 0;

  void add(const memory::Step& step, const Choice& choice, const BuiltKernel& built,
           std::span<const Packing> packings) {
    const Kernel& kernel = built.kernel;
    Launch launch{built.machine_code.entry,
                  {},
                  {},
                  (kernel.tasks * step.runs).formula(),
                  kernel.flushes_denormals};
    std::ranges::transform(kernel.arguments, std::back_inserter(launch.arguments), &Size::formula);
    for (const auto& [kind, index, offset] : kernel.buffers) {
      if (kind == BufferSource::Kind::root) {
        launch.buffers.push_back(
            bind_root(schedule_.roots[choice.signature.bindings[index]], offset));
      } else if (kind == BufferSource::Kind::scratch) {
        launch.buffers.push_back({Base::scratch, 0, offset.formula()});
      } else if (kind == BufferSource::Kind::table) {
        launch.buffers.push_back(
            bind(share_elements(kernel.tables[index]), kernel.tables[index].bytes(), offset));
      } else {
        launch.buffers.push_back(
            bind(held_.at(packings[index].key), packings[index].bytes, offset));
      }
    }
    program.launches.push_back(std::move(launch));
    program.objects.push_back(built.machine_code.object);
    scratch_bytes = max(scratch_bytes, kernel.scratch_bytes);
  }

private:
  Binding bind(std::shared_ptr<const std::byte> data, size_t bytes, Size offset) {
    const auto [entry, is_new] = indices_.try_emplace(data.get(), program.constants.size());
    if (is_new) {
      program.constants.push_back({std::move(data)});
    }
    size_t& longest = program.constants[entry->second].bytes;
    longest = std::max(longest, bytes);
    return {Base::constant, entry->second, offset.formula()};
  }

  Binding bind_root(const memory::Root& root, Size offset) {
    switch (root.space) {
    case runtime::Space::arena:
      return {Base::arena, 0, (root.offset + offset).formula()};
    case runtime::Space::input:
      return {Base::input, root.index, offset.formula()};
    case runtime::Space::output:
      return {Base::output, root.index, offset.formula()};
    case runtime::Space::constant:
      break;
    }
    return bind(share_elements(root.contents), root.bytes(), offset);
  }

  const memory::Schedule& schedule_;
  const PackedWeights::Held& held_;
  std::map<const std::byte*, size_t> indices_;
};

} // namespace

Settings settings_for(const CompileOptions& options, const backend::Switches& switches) {
  Settings settings{find_target(options.target), choose_thread_count(options.threads),
                    switches.winograd};
  settings.compressed_weights = switches.compressed_weights;
  settings.paired_products = switches.paired_products && settings.target.has_separate_adders;
  settings.vectorizer = switches.vectorizer();
  settings.bf16 = options.precision == Precision::bf16 && settings.target.has_bf16_dot();
  return settings;
}

graph::Capabilities Backend::capabilities() const {
  return {.has_attention = true,
          .has_compressed_weights = settings_.compressed_weights,
          .rounds_inputs = true,
          .has_separable_convolution = !settings_.bf16,
          .has_partial_sort = true,
          .has_winograd = settings_.winograd && !settings_.bf16,
          .fuses_multiply_add = true,
          .reads_in_place = true,
          .has_long_kernels = true,
          .binds_sizes = true,
          .feature_element = settings_.bf16 ? ElementType::bf16 : ElementType::f32};
}

std::optional<std::string> Backend::notice_for(Precision precision) const {
  if (precision == Precision::f16) {
    return "the CPU back end has no f16 arithmetic, so it computes in f32";
  }
  if (precision == Precision::bf16 && !settings_.bf16) {
    return text("the target '", target_name(), "' has no bf16 dot product, so it computes in f32");
  }
  return std::nullopt;
}

std::vector<Choice> Backend::choose(const graph::Graph& graph, const memory::Schedule& schedule,
                                    const PackedWeights::Held& held, int threads) const {
  Settings settings = settings_;
  settings.threads = threads;
  settings.has_pinned_sizes = schedule.has_pinned_sizes;
  settings.has_open_model = schedule.has_open_model;
  return select(graph, schedule, settings, [&](const Weights& weights, const Algorithm& fast) {
    return held.contains(pack_fast(weights, fast).key);
  });
}

backend::Compilation Backend::compile(const graph::Graph& graph, const memory::Schedule& schedule) {
  backend::Compilation result{.arena_bytes = schedule.arena_bytes};
  std::vector<Program> programs;
  for (const int threads : thread_counts_) {
    programs.push_back(assemble(graph, schedule, threads, result));
  }
  result.executable =
      std::make_unique<Executable>(std::move(programs), settings_.threads,
                                   [target = settings_.target] { require_runnable(target); });
  ++statistics_.plans;
  return result;
}

Program Backend::assemble(const graph::Graph& graph, const memory::Schedule& schedule, int threads,
                          backend::Compilation& summary) {
  PackedWeights::Held held = packed_.hold();
  const std::vector<Choice> choices = choose(graph, schedule, held, threads);
  std::vector<std::string_view> node_names;
  node_names.reserve(choices.size());
  for (const memory::Step& step : schedule.steps) {
    node_names.emplace_back(graph[step.node].name);
  }
  const auto kernels = kernels_.build(choices, node_names, statistics_);

  std::vector<Packing> packings;
  for (size_t step = 0; step < choices.size(); ++step) {
    if (const std::optional<Weights>& weights = choices[step].weights) {
      for (const Recipe& recipe : kernels[step]->kernel.recipes) {
        packings.push_back(recipe(*weights));
      }
    }
  }
  const auto held_before = std::ssize(held);
  packed_.pack(packings, held, settings_.threads);
  statistics_.constants_packed += std::ssize(held) - held_before;

  summary.steps.clear();
  Assembler assembler(schedule, held);
  std::span<const Packing> rest = packings;
  for (size_t step = 0; step < choices.size(); ++step) {
    const auto& [kernel, code, machine_code, is_copy] = *kernels[step];
    assembler.add(schedule.steps[step], choices[step], *kernels[step], rest);
    rest = rest.subspan(kernel.recipes.size());
    summary.steps.push_back({kind_of(choices[step].signature, choices[step].algorithm),
                             symbol_of(code), is_copy, kernel.selects, kernel.mask_operations});
  }
  Program& program = assembler.program;
  program.code = kernels_.code();
  program.arena_bytes = schedule.arena_bytes.formula();
  program.scratch_bytes = assembler.scratch_bytes.formula();
  summary.constant_bytes = 0;
  for (const Constant& constant : program.constants) {
    summary.constant_bytes += constant.bytes;
  }
  return std::move(program);
}

std::string Backend::dump(const graph::Graph& graph, const memory::Schedule& schedule,
                          Form form) const {
  CodeGenerator generator(settings_.target);
  const std::vector<Choice> choices = choose(graph, schedule, packed_.hold(), settings_.threads);
  std::set<Digest> seen;
  std::string out;
  for (size_t step = 0; step < choices.size(); ++step) {
    const Choice& choice = choices[step];
    const std::string heading =
        text("; step ", step, ": ", kind_of(choice.signature, choice.algorithm), '\n');
    if (form == Form::select) {
      out += heading + print(choice);
      continue;
    }
    vectorize::Report report;
    vectorize::Options vectorizer = settings_.vectorizer;
    vectorizer.report = form == Form::vectorize ? &report : nullptr;
    Kernel kernel = with_context("node '" + graph[schedule.steps[step].node].name + "'", [&] {
      return generate(choice.signature, choice.algorithm, settings_.target, vectorizer);
    });
    const Digest code = code_key(kernel, settings_.target);
    kernel.function.name = symbol_of(code);
    if (form == Form::vectorize) {
      out += heading + report.text + '\n';
    } else if (seen.insert(code).second) {
      const CodeForm code_form = form == Form::llvm ? CodeForm::llvm_ir : CodeForm::assembly;
      out += text(heading,
                  form == Form::kernel ? kernel::print(kernel.function)
                                       : generator.compile(kernel.function, symbol_of(code),
                                                           code_form, kernel.polling),
                  '\n');
    }
  }
  return out;
}

} // namespace sennit::cpu
