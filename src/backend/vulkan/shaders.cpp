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

namespace sennit::vulkan {
namespace {

/// Coordinates are i32. A tensor that fits a binding can still outgrow them, if it is a broadcast.
void require_small_coordinates(const memory::Step& step) {
  constexpr int64_t most = std::numeric_limits<int32_t>::max();
  // A kernel may join the axes of its result into one.
  int64_t longest = element_count(step.result.shape());
  for (const memory::Operand& operand : step.operands) {
    for (const int64_t extent : operand.storage.shape()) {
      longest = std::max(longest, extent);
    }
  }
  if (longest > most) {
    fail_resource("it steps through ", longest, " elements, and Vulkan kernels count no more than ",
                  most);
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
        divide({node, step}, [&](const Kernel& kernel) { visit(index, kernel); });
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
    for (const BufferRange& buffer : kernel.buffers) {
      const int64_t bytes = bound_bytes(buffer, settings_.target);
      total += bytes > settings_.target.largest_buffer() ? bytes : 0;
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
      const auto longest = std::ranges::max(kernel.buffers, {}, &BufferRange::bytes);
      fail_resource("it needs ", longest.bytes, " bytes of one tensor at once, and '",
                    settings_.target.name, "' binds ", settings_.target.largest_buffer(),
                    " (maxStorageBufferRange)");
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
    Bindings bindings = bind_buffers(kernel, target_);
    for (BufferRange& range : bindings.ranges) {
      if (range.space == runtime::Space::constant) {
        range.index = add(bindings.constants[range.index]);
      }
    }
    const size_t shader = add(emit_spirv(kernel.function, bindings.layout, target_), bindings);
    for (int64_t first = 0; first < kernel.groups; first += target_.most_groups[0]) {
      const auto groups =
          static_cast<uint32_t>(std::min(kernel.groups - first, target_.most_groups[0]));
      bindings.push_constants[0] = first;
      program_.dispatches.push_back(
          {step, shader, bindings.ranges, bindings.push_constants, {groups, 1, 1}});
    }
    return program_.shaders[shader].key;
  }

private:
  size_t add(const DeviceConstant& constant) {
    const auto [entry, is_new] = constants_.try_emplace(constant.key, program_.constants.size());
    if (is_new) {
      program_.constants.push_back(constant);
    }
    return entry->second;
  }

  size_t add(std::vector<uint32_t> words, const Bindings& bindings) {
    const std::string_view code(reinterpret_cast<const char*>(words.data()), words.size() * 4);
    const Digest key = Digest::of(text(bindings.ranges.size(), ' ', code));
    const auto [entry, is_new] = shaders_.try_emplace(key, program_.shaders.size());
    if (is_new) {
      validate(words);
      program_.shaders.push_back(
          {key, std::move(words), bindings.ranges.size(), bindings.push_constants.size()});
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
  result.program.arena_bytes = schedule.arena_bytes;
  result.steps.resize(schedule.steps.size());
  Assembler assembler(result.program, settings.target);
  KernelMaker(graph, schedule, settings).for_each([&](size_t step, const Kernel& kernel) {
    backend::StepSummary& summary = result.steps[step];
    // A copy into or out of f16 storage converts, and is one all the same.
    const bool is_copy = kernel.only_moves || schedule.steps[step].copy_reason;
    summary = {kernel.kind, "shader_" + assembler.add(step, kernel).hex(), is_copy, kernel.selects,
               kernel.mask_operations};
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
