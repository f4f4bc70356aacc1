// A CPU program, ready to run: machine code, and what to call it with.
#pragma once

#include "base/arithmetic.hpp"
#include "base/formula.hpp"

#include <atomic>
#include <memory>
#include <string>
#include <vector>

namespace sennit::cpu {

/// Runs one task of a launch. The tasks of a launch write disjoint memory, in any order. A loop
/// without a bound reads `stop` in each round, and unless that is zero the task returns false.
/// Saved models hold such code, so every later release must be able to call it in this way.
using KernelEntry = bool (*)(std::byte* const* buffers, const int64_t* arguments, int64_t task,
                             const std::atomic<std::int32_t>* stop);

struct Binding {
  enum class Base : std::uint8_t {
    arena,
    scratch, ///< Memory of the executing thread, which lasts for one task.
    input,
    output,
    constant,
  };

  Base base = Base::arena;
  /// Which input, output or entry of `Program::constants`.
  size_t index = 0;
  Formula byte_offset;
};

struct Launch {
  KernelEntry entry = nullptr;
  std::vector<Binding> buffers;
  std::vector<Formula> arguments;
  Formula tasks = 1;
  bool flushes_denormals = false;
};

struct Constant {
  std::shared_ptr<const std::byte> data;
  size_t bytes = 0;
};

struct Program {
  std::vector<Launch> launches;
  std::vector<Constant> constants;
  /// Keeps the machine code alive.
  std::shared_ptr<const void> code;
  Formula arena_bytes;
  Formula scratch_bytes;
  /// For saving: by launch, the object file that its kernel was linked from.
  std::vector<std::shared_ptr<const std::string>> objects;
};

} // namespace sennit::cpu
