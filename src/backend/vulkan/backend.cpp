#include "backend/vulkan/backend.hpp"

#include "backend/vulkan/shaders.hpp"
#include "backend/vulkan/tuner.hpp"
#include "base/thread_count.hpp"
#include "base/thread_pool.hpp"
#include "runtime/vulkan/executable.hpp"
#include "spirv/tools.hpp"

#include <set>

namespace sennit::vulkan {
namespace {

Settings make_settings(const CompileOptions& options, const Switches& switches,
                       const Target& target) {
  require(options.target == "host", "the target '", options.target,
          "' is an instruction set of the device 'cpu', not of a Vulkan device");
  Settings settings{target};
  settings.target.is_cpu = target.is_cpu && switches.cpu_tiles;
  settings.target.has_cooperative_matrix &= switches.cooperative_matrices;
  settings.f16 = options.precision == Precision::f16 && target.has_f16 && target.has_16_bit_storage;
  settings.vectorizer = switches.vectorizer();
  return settings;
}

ForEach on_threads(int threads) {
  return [threads](size_t count, const std::function<void(size_t)>& body) {
    parallel_for(count, threads, [&](size_t index, int) { body(index); });
  };
}

/// Dividing the steps of a far larger plan among bindings would take long, and be in vain.
void require_room(const memory::Schedule& schedule, size_t most_bytes) {
  const auto require_room_for = [&](std::string_view purpose, Size bytes) {
    if (bytes > most_bytes) {
      fail_resource("cannot allocate ", bytes, " bytes for ", purpose,
                    ": the Vulkan device allocates at most ", most_bytes, " at once");
    }
  };
  for (const memory::Root& root : schedule.roots) {
    if (root.space == runtime::Space::input || root.space == runtime::Space::output) {
      require_room_for(text("an ", name_of(root.space)), root.bytes());
    }
  }
  require_room_for("the arena", schedule.arena_bytes);
}

std::string disassemble(const Shaders& compilation) {
  std::set<size_t> seen;
  std::string out;
  for (const Launch& launch : compilation.program.work.launches) {
    if (seen.insert(launch.shader).second) {
      out += text("; step ", launch.step, ": ", compilation.steps[launch.step].kind, '\n',
                  spirv::disassemble(compilation.program.shaders[launch.shader].words), '\n');
    }
  }
  return out;
}

class VulkanBackend final : public Backend {
public:
  VulkanBackend(const CompileOptions& options, const Switches& switches, const SharedDevice& device,
                VkPipelineCache cache, const std::shared_ptr<ObjectStore>& store)
      : settings_(make_settings(options, switches, device->hardware.target)),
        most_allocation_bytes_(device->hardware.most_allocation_bytes),
        keeps_weights_compressed_(switches.compressed_weights), tunes_(options.tune),
        loader_(device, {cache, store}, on_threads(choose_thread_count(options.threads))),
        tuner_(device, store, on_threads(choose_thread_count(options.threads))),
        residence_(device->hardware.shares_memory ? nullptr : std::make_shared<Residence>(device)) {
    settings_.pick = [this](const Digest& product) { return tuner_.pick(product); };
  }

  std::string target_name() const override { return settings_.target.name; }
  CompileStatistics statistics() const override { return loader_.statistics(); }

  graph::Capabilities capabilities() const override {
    const Target& target = settings_.target;
    // A CPU's driver is faster with two products and a softmax, which need fewer buffers too, and
    // with weights that are expanded once.
    return {.has_attention = !target.is_cpu && target.most_buffers >= 16,
            .has_compressed_weights = keeps_weights_compressed_ && !target.is_cpu,
            // Only a loop with known bounds can be held against such a limit.
            .binds_sizes = target.most_iterations == Target{}.most_iterations,
            .feature_element = settings_.f16 ? ElementType::f16 : ElementType::f32};
  }

  std::optional<std::string> notice_for(Precision precision) const override {
    if (precision == Precision::bf16) {
      return "the Vulkan back end has no bf16 arithmetic, so it computes in f32";
    }
    if (precision == Precision::f16 && !settings_.f16) {
      return text("the device '", target_name(), "' has no f16, so it computes in f32");
    }
    return std::nullopt;
  }

  Compilation compile(const graph::Graph& graph, const memory::Schedule& schedule) override {
    require_room(schedule, most_allocation_bytes_);
    if (tunes_) {
      tuner_.tune(graph, schedule, settings_);
    }
    Shaders made = make_shaders(graph, schedule, settings_);
    Compilation result{nullptr, std::move(made.steps), round_up(schedule.arena_bytes, 4)};
    result.executable =
        std::make_unique<Executable>(loader_.load(made.program), result.steps.size(), residence_);
    for (const DeviceConstant& constant : made.program.constants) {
      result.constant_bytes += constant.bytes;
    }
    return result;
  }

  std::string dump(const graph::Graph& graph, const memory::Schedule& schedule,
                   Form form) const override {
    require_room(schedule, most_allocation_bytes_);
    if (form == Form::select || form == Form::kernel) {
      return (form == Form::select ? dump_choices : dump_kernels)(graph, schedule, settings_);
    }
    require(form == Form::assembly, "a Vulkan device has no stage '", sennit::name_of(form),
            "': after place come select, kernel and assembly");
    return disassemble(make_shaders(graph, schedule, settings_));
  }

private:
  Settings settings_;
  size_t most_allocation_bytes_;
  bool keeps_weights_compressed_;
  bool tunes_;
  ProgramLoader loader_;
  Tuner tuner_;
  std::shared_ptr<Residence> residence_;
};

} // namespace

std::unique_ptr<Backend> make_backend(const CompileOptions& options, const Switches& switches,
                                      const SharedDevice& device, VkPipelineCache cache,
                                      std::unique_ptr<ObjectStore> store) {
  return std::make_unique<VulkanBackend>(options, switches, device, cache, std::move(store));
}

} // namespace sennit::vulkan
