// Translates a kernel to LLVM IR, instruction by instruction.
#pragma once

#include "backend/cpu/jit/polling.hpp"
#include "backend/cpu/target.hpp"
#include "kernel/ir.hpp"

namespace llvm {
class BasicBlock;
class Module;
} // namespace llvm

namespace sennit::cpu {

/// Adds a `KernelEntry` named `symbol`. The kernel's first parameter is the task; its other
/// parameters come, in order, from the lists of buffers and arguments.
void lower(const kernel::Function& function, const Target& target, Polling polling,
           const std::string& symbol, llvm::Module& module);

/// Whether the loop with this header carries more vectors than half of the registers hold.
bool carries_register_tile(const llvm::BasicBlock& header, const Target& target);

} // namespace sennit::cpu
