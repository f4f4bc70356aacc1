// A model's kernels, by the keys of their choices, and their machine code.
#pragma once

#include "backend/cpu/generate/kernel.hpp"
#include "backend/cpu/jit/linker.hpp"
#include "base/object_store.hpp"

#include <map>
#include <sennit/sennit.hpp>

namespace sennit::cpu {

struct MachineCode {
  /// Null if this machine cannot run the target.
  KernelEntry entry = nullptr;
  std::shared_ptr<const std::string> object;
};

/// A kernel whose function has given way to machine code.
struct BuiltKernel {
  Kernel kernel;
  /// Stands for the code, which kernels for different sizes share.
  Digest code;
  MachineCode machine_code;
  bool is_copy = false;
};

Digest code_key(const Kernel& kernel, const Target& target);
std::string symbol_of(const Digest& code);

/// For one thread at a time; it uses more by itself.
class KernelLibrary {
public:
  /// `store` may be null. With many more than `most_kernels`, it starts afresh.
  KernelLibrary(const Settings& settings, std::unique_ptr<ObjectStore> store, size_t most_kernels);

  /// By choice. Only new choices are generated, and only new code is compiled. Messages use
  /// `names`.
  std::vector<std::shared_ptr<const BuiltKernel>> build(const std::vector<Choice>& choices,
                                                        const std::vector<std::string_view>& names,
                                                        CompileStatistics& statistics);
  /// Keeps alive the machine code of what `build` gave last.
  std::shared_ptr<const void> code() const { return linker_; }

private:
  void forget_if_full(size_t wanted);

  const Settings& settings_;
  std::unique_ptr<ObjectStore> store_;
  size_t most_kernels_;
  /// Null if this machine cannot run the target.
  std::shared_ptr<Linker> linker_;
  std::map<Digest, MachineCode> entries_;
  std::map<Digest, std::shared_ptr<const BuiltKernel>> by_choice_;
};

} // namespace sennit::cpu
