// The LLVM form of loads, stores and atomics.
//
// Where a target lacks a masked gather or scatter, LLVM would branch once for each lane, which is
// slow to compile and, with masks that depend on data, slower to run. So those are spelled out
// here.
#pragma once

#include "backend/cpu/jit/addresses.hpp"
#include "backend/cpu/target.hpp"
#include "kernel/ir.hpp"

namespace sennit::cpu {

/// Emits any instruction from `load` to `compare_exchange`, in new blocks if need be. Returns null
/// if it has no result.
llvm::Value* emit_access(llvm::IRBuilder<>& builder, const Target& target, Addresses& addresses,
                         const kernel::Function& function, const kernel::Instruction& instruction,
                         llvm::ArrayRef<llvm::Value*> operands);

/// A load for each lane. `indices` are not negative.
llvm::Value* gather_by_lanes(llvm::IRBuilder<>& builder, llvm::Type* element, llvm::Value* buffer,
                             llvm::Value* indices);

} // namespace sennit::cpu
