// The LLVM form of the kernel IR's types and pure operations.
#pragma once

#include "backend/cpu/target.hpp"
#include "kernel/ir.hpp"

#include <llvm/IR/IRBuilder.h>

namespace sennit::cpu {

/// f16 and bf16 become 16-bit integers, so that moving them never converts them.
llvm::Type* llvm_type(llvm::LLVMContext& context, kernel::Type type);

/// Emits any instruction from `constant` to `dot`.
llvm::Value* emit_operation(llvm::IRBuilder<>& builder, const Target& target,
                            const kernel::Function& function,
                            const kernel::Instruction& instruction,
                            llvm::ArrayRef<llvm::Value*> operands);

} // namespace sennit::cpu
