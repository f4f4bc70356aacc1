#include "backend/vulkan/shaders.hpp"

#include "backend/vulkan/emit/emit_spirv.hpp"
#include "backend/vulkan/generate/bindings.hpp"
#include "backend/vulkan/generate/generate.hpp"
#include "base/error.hpp"
#include "graph/denormal_uses.hpp"
#include "graph/integer_uses.hpp"
#include "kernel/text.hpp"
#include "spirv/binary.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>

namespace sennit::vulkan {
namespace {

/// Coordinates are i32. A tensor that fits a binding can still outgrow them, if it is a broadcast.
void require_small_coordinates(const memory::Step& step) {
  constexpr int64_t most = std::numeric_limits<int32_t>::max();
  // A kernel may join the axes of its result into one.
  Sizes lengths{volume(step.result.shape())};
  for (const memory::Operand& operand : step.operands) {
    append(lengths, operand.storage.shape());
  }
  for (const Size length : lengths) {
    if (length > most) {
      fail_resource("it steps through ", length,
                    " elements, and Vulkan kernels count no more than ", most);
    }
  }
}

/// Makes planning start again, if any size of the step is open.
void pin_sizes(const memory::Step& step) {
  std::ignore = static_cast<Shape>(step.result.shape());
  for (const memory::Operand& operand : step.operands) {
    std::ignore = static_cast<Shape>(operand.storage.shape());
  }
}

/// Makes the kernels of steps: one each, or more where a tensor exceeds a binding.
class KernelMaker {
public:
  KernelMaker(const graph::Graph& graph, const memory::Schedule& schedule, const Settings& settings)
      : graph_(graph), schedule_(schedule), settings_(settings),
        is_exact_(graph::find_integer_uses(graph)),
        uses_denormals_(graph::find_denormal_uses(graph)) {}

  void for_each(const std::function<void(size_t step, const Kernel&)>& visit) const {
    for (size_t index = 0; index < schedule_.steps.size(); ++index) {
      const memory::Step& step = schedule_.steps[index];
      const graph::Node& node = graph_[step.node];
      with_context(text("node '", node.name, "'"), [&] {
        try {
          divide({node, step}, [&](const Kernel& kernel) { visit(index, kernel); });
        } catch (const Error&) {
          // With known sizes it may fold away, as a resize's tables in f64 do.
          pin_sizes(step);
          throw;
        }
      });
    }
  }

private:
  Kernel make(const Part& part) const {
    Settings settings = settings_;
    settings.f16 = settings.f16 && !is_exact_[part.step.node];
    settings.emulates_denormals = !settings.target.can_preserve_denormals &&
                                  (uses_denormals_[part.step.node] ||
                                   graph::is_changed_by_flushing(graph_, graph_[part.step.node]));
    return generate(part, schedule_.roots, settings);
  }

  /// The bytes of all buffers that are too long.
  int64_t excess(const Kernel& kernel) const {
    int64_t total = 0;
    for (const KernelBuffer& buffer : kernel.buffers) {
      const Size bytes = bound_bytes(buffer.range, settings_.target);
      total += bytes > settings_.target.largest_buffer() ? static_cast<int64_t>(bytes) : 0;
    }
    return total;
  }

  int64_t excess(const std::array<Part, 2>& halves) const {
    const auto of = [&](const Part& half) { return is_stored(half) ? excess(make(half)) : 0; };
    return std::max(of(halves[0]), of(halves[1]));
  }

  static bool is_stored(const Part& part) { return !part.step.result.pieces.empty(); }

  void divide(const Part& part, const std::function<void(const Kernel&)>& visit) const {
    const Kernel kernel = make(part);
    const int64_t whole = excess(kernel);
    if (whole == 0) {
      require_small_coordinates(part.step);
      visit(kernel);
      return;
    }
    const std::vector<std::array<Part, 2>> ways = find_halves(part);
    const auto best =
        std::ranges::min_element(ways, {}, [&](const auto& halves) { return excess(halves); });
    // Halves that gain next to nothing, such as those of an inner axis, would multiply for long.
    if (best == ways.end() || excess(*best) > whole - whole / 16) {
      const auto bytes_of = [](const KernelBuffer& buffer) { return buffer.range.bytes; };
      fail_resource("it needs ", bytes_of(std::ranges::max(kernel.buffers, {}, bytes_of)),
                    " bytes of one tensor at once, and '", settings_.target.name, "' binds ",
                    settings_.target.largest_buffer(), " (maxStorageBufferRange)");
    }
    for (const Part& half : *best) {
      if (is_stored(half)) {
        divide(half, visit);
      }
    }
  }

  const graph::Graph& graph_;
  const memory::Schedule& schedule_;
  const Settings& settings_;
  /// By node.
  std::vector<bool> is_exact_;
  std::vector<bool> uses_denormals_;
};

void validate(const std::vector<uint32_t>& words) {
  try {
    spirv::validate(words);
  } catch (const Error& error) {
    fail_internal("its shader is ", error.what());
  }
}

/// Lists each shader and each constant of a program once.
class Assembler {
public:
  Assembler(ProgramDescription& program, const Target& target)
      : program_(program), target_(target) {}

  /// Returns the key of its shader.
  Digest add(size_t step, const Kernel& kernel) {
    const Bindings bindings = bind_buffers(kernel, target_);
    Launch launch{step, add(emit_spirv(kernel.function, bindings.layout, target_), bindings,
                            kernel.subgroup_size)};
    for (const auto& [space, index, offset, bytes, is_written] : bindings.ranges) {
      launch.buffers.push_back({space,
                                space == Space::constant ? add(bindings.constants[index]) : index,
                                offset.formula(), bytes.formula(), is_written});
    }
    for (const Size argument : bindings.arguments) {
      launch.arguments.push_back(argument.formula());
    }
    launch.groups = kernel.groups.formula();
    program_.work.launches.push_back(launch);
    return program_.shaders[launch.shader].key;
  }

private:
  size_t add(const DeviceConstant& constant) {
    const auto [entry, is_new] = constants_.try_emplace(constant.key, program_.constants.size());
    if (is_new) {
      program_.constants.push_back(constant);
    }
    return entry->second;
  }

  size_t add(std::vector<uint32_t> words, const Bindings& bindings, uint32_t subgroup_size) {
    const std::string_view code(reinterpret_cast<const char*>(words.data()), words.size() * 4);
    const Digest key = Digest::of(text(bindings.ranges.size(), ' ', subgroup_size, ' ', code));
    const auto [entry, is_new] = shaders_.try_emplace(key, program_.shaders.size());
    if (is_new) {
      validate(words);
      program_.shaders.push_back({key, std::move(words), bindings.ranges.size(),
                                  bindings.layout.push_words, subgroup_size});
    }
    return entry->second;
  }

  ProgramDescription& program_;
  const Target& target_;
  std::map<Digest, size_t> shaders_;
  std::map<Digest, size_t> constants_;
};

} // namespace

Shaders make_shaders(const graph::Graph& graph, const memory::Schedule& schedule,
                     const Settings& settings) {
  Shaders result;
  Work& work = result.program.work;
  work.arena_bytes = schedule.arena_bytes.formula();
  for (const graph::NodeId input : graph.inputs) {
    work.input_bytes.push_back(graph[input].type.bytes().formula());
  }
  for (const graph::NodeId output : graph.outputs) {
    work.output_bytes.push_back(graph[output].type.bytes().formula());
  }
  result.steps.resize(schedule.steps.size());
  Assembler assembler(result.program, settings.target);
  KernelMaker(graph, schedule, settings).for_each([&](size_t step, const Kernel& kernel) {
    backend::StepSummary& summary = result.steps[step];
    // A copy into or out of f16 storage converts, and is one all the same.
    const bool is_copy = kernel.only_moves || schedule.steps[step].copy_reason;
    summary = {kernel.kind, "shader_" + assembler.add(step, kernel).hex(), is_copy, kernel.selects,
               kernel.mask_operations};
    result.products.push_back(kernel.product);
  });
  return result;
}

std::string dump_choices(const graph::Graph& graph, const memory::Schedule& schedule,
                         const Settings& settings) {
  std::string out;
  KernelMaker(graph, schedule, settings).for_each([&](size_t step, const Kernel& kernel) {
    out += text("; step ", step, ": ", kernel.kind, "\nchoice groups=", kernel.groups,
                " group_size=", kernel.group_size, kernel.choice, '\n');
  });
  return out;
}

std::string dump_kernels(const graph::Graph& graph, const memory::Schedule& schedule,
                         const Settings& settings) {
  std::set<Digest> seen;
  std::string out;
  KernelMaker(graph, schedule, settings).for_each([&](size_t step, const Kernel& kernel) {
    if (seen.insert(kernel::digest(kernel.function)).second) {
      out += text("; step ", step, ": ", kernel.kind, '\n', kernel::print(kernel.function), '\n');
    }
  });
  return out;
}

} // namespace sennit::vulkan
