#include "backend/cpu/jit/lower.hpp"

#include "backend/cpu/jit/accesses.hpp"
#include "backend/cpu/jit/operations.hpp"
#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "kernel/operations.hpp"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

namespace sennit::cpu {
namespace {

using kernel::Instruction;
using kernel::Op;
using kernel::Region;
using llvm::BasicBlock;
using llvm::Value;
using Values = llvm::SmallVector<Value*>;

/// Allocations live on the stack of whichever thread runs the kernel.
constexpr int64_t most_allocated_bytes = int64_t{1} << 20;

class Lowering {
public:
  Lowering(const kernel::Function& function, const Target& target, Polling polling,
           llvm::Function& entry)
      : function_(function), target_(target), polling_(polling), entry_(entry),
        ir_(entry.getContext()), addresses_(ir_), values_(function.types.size()) {}

  void run() {
    ir_.SetInsertPoint(new_block());
    lower_region(function_.body, load_parameters());
    ir_.CreateRet(ir_.getInt8(1));
  }

private:
  BasicBlock* new_block() {
    BasicBlock* block = BasicBlock::Create(ir_.getContext(), "", &entry_);
    addresses_.note_block(block);
    return block;
  }

  llvm::Type* type_of(kernel::Value value) {
    return llvm_type(ir_.getContext(), function_.type_of(value));
  }

  Values values_of(const std::vector<kernel::Value>& operands) const {
    Values values;
    for (const kernel::Value operand : operands) {
      values.push_back(values_[operand.id]);
    }
    return values;
  }

  void define(const std::vector<kernel::Value>& names, llvm::ArrayRef<Value*> values) {
    for (size_t i = 0; i < names.size(); ++i) {
      values_[names[i].id] = values[i];
    }
  }

  Values load_parameters() {
    const std::vector<kernel::Value>& parameters = function_.body.parameters;
    Values values{entry_.getArg(2)};
    unsigned buffers = 0;
    unsigned arguments = 0;
    for (size_t i = 1; i < parameters.size(); ++i) {
      const bool is_buffer = function_.type_of(parameters[i]).is_buffer();
      llvm::Type* type = type_of(parameters[i]);
      Value* slot = ir_.CreateConstGEP1_32(type, entry_.getArg(is_buffer ? 0 : 1),
                                           is_buffer ? buffers++ : arguments++);
      values.push_back(ir_.CreateLoad(type, slot));
    }
    return values;
  }

  /// Starts in the current block, leaves the builder in the last, and returns what that yields.
  Values lower_region(const Region& region, llvm::ArrayRef<Value*> arguments) {
    define(region.parameters, arguments);
    std::vector<BasicBlock*> starts{ir_.GetInsertBlock()};
    std::vector<BasicBlock*> ends;
    while (starts.size() < region.blocks.size()) {
      starts.push_back(new_block());
    }
    for (const kernel::Block& block : region.blocks) {
      ir_.SetInsertPoint(starts[ends.size()]);
      for (const Instruction& instruction : block.instructions) {
        const Values operands = values_of(instruction.operands);
        if (instruction.op == Op::phi) {
          llvm::PHINode* phi = ir_.CreatePHI(operands[0]->getType(), operands.size());
          for (size_t i = 0; i < operands.size(); ++i) {
            // LLVM wants an entry for each case that leads here.
            BasicBlock* source = ends[instruction.blocks[i]];
            for (BasicBlock* target : llvm::successors(source)) {
              if (target == phi->getParent()) {
                phi->addIncoming(operands[i], source);
              }
            }
          }
          define(instruction.results, phi);
        } else if (instruction.op == Op::jump) {
          ir_.CreateBr(starts[instruction.blocks[0]]);
        } else if (instruction.op == Op::branch) {
          ir_.CreateCondBr(operands[0], starts[instruction.blocks[0]],
                           starts[instruction.blocks[1]]);
        } else if (instruction.op == Op::switch_) {
          lower_switch(instruction, operands[0], starts);
        } else if (instruction.op != Op::yield) {
          define(instruction.results, lower_instruction(instruction, operands));
        }
      }
      ends.push_back(ir_.GetInsertBlock());
    }
    return values_of(region.blocks.back().instructions.back().operands);
  }

  void lower_switch(const Instruction& instruction, Value* selector,
                    const std::vector<BasicBlock*>& starts) {
    llvm::SwitchInst* result = ir_.CreateSwitch(selector, starts[instruction.blocks[0]]);
    for (size_t i = 0; i < instruction.immediates.size(); ++i) {
      const llvm::APInt number(64, instruction.immediates[i]);
      result->addCase(ir_.getInt(number.trunc(selector->getType()->getIntegerBitWidth())),
                      starts[instruction.blocks[i + 1]]);
    }
  }

  Values lower_instruction(const Instruction& instruction, llvm::ArrayRef<Value*> operands) {
    switch (instruction.op) {
    case Op::loop:
      return lower_loop(instruction.regions[0], operands);
    case Op::repeat:
      return lower_repeat(instruction.regions[0], operands);
    case Op::allocate:
      return {lower_allocation(instruction)};
    case Op::device_fence:
      ir_.CreateFence(llvm::AtomicOrdering::AcquireRelease);
      return {};
    case Op::barrier:
    case Op::workgroup_fence:
    case Op::subgroup_reduce:
    case Op::subgroup_ballot:
    case Op::subgroup_shuffle:
    case Op::subgroup_barrier:
    case Op::matrix:
    case Op::matrix_multiply_add:
    case Op::matrix_store:
      fail_internal("a CPU kernel cannot hold a ", describe(instruction.op).name);
    case Op::if_else:
      return lower_if(instruction, operands[0]);
    default:
      if (is_access(instruction.op)) {
        return {emit_access(ir_, target_, addresses_, function_, instruction, operands)};
      }
      return {emit_operation(ir_, target_, function_, instruction, operands)};
    }
  }

  /// Phis at the start of the current block, of values that arrive from two others.
  Values merge(llvm::ArrayRef<Value*> a, BasicBlock* from_a, llvm::ArrayRef<Value*> b,
               BasicBlock* from_b) {
    Values merged;
    for (size_t i = 0; i < a.size(); ++i) {
      llvm::PHINode* phi = ir_.CreatePHI(a[i]->getType(), 2);
      phi->addIncoming(a[i], from_a);
      if (from_b != nullptr) {
        phi->addIncoming(b[i], from_b);
      }
      merged.push_back(phi);
    }
    return merged;
  }

  /// LLVM takes the most deeply nested loop for the hottest, and would spill the addresses of a
  /// register tile's rows for its sake.
  llvm::MDNode* branch_weights(const BasicBlock& header) {
    constexpr uint32_t tile_rounds = 4096;
    return carries_register_tile(header, target_)
               ? llvm::MDBuilder(ir_.getContext()).createBranchWeights(tile_rounds, 1)
               : nullptr;
  }

  /// Tested at the bottom, behind a guard unless the bounds show that it runs.
  Values lower_loop(const Region& body, llvm::ArrayRef<Value*> operands) {
    Value* end = operands[1];
    const llvm::ArrayRef<Value*> initial = operands.drop_front(3);
    BasicBlock* before = ir_.GetInsertBlock();
    BasicBlock* header = new_block();
    Value* enters = ir_.CreateICmpSLT(operands[0], end);

    ir_.SetInsertPoint(header);
    Values first{operands[0]};
    first.append(initial.begin(), initial.end());
    const Values carried = merge(first, before, {}, nullptr);
    addresses_.enter_loop(header);
    if (polling_ == Polling::all_loops) {
      return_if_stopped();
    }
    Values last = lower_region(body, carried);
    addresses_.leave_loop();
    Value* next = ir_.CreateNSWAdd(carried[0], operands[2]);
    BasicBlock* latch = ir_.GetInsertBlock();
    BasicBlock* after = new_block();
    ir_.CreateCondBr(ir_.CreateICmpSLT(next, end), header, after, branch_weights(*header));
    for (size_t i = 0; i < carried.size(); ++i) {
      llvm::cast<llvm::PHINode>(carried[i])->addIncoming(i == 0 ? next : last[i - 1], latch);
    }

    const bool always_enters = enters == ir_.getTrue();
    ir_.SetInsertPoint(before);
    if (always_enters) {
      ir_.CreateBr(header);
    } else {
      ir_.CreateCondBr(enters, header, after);
    }
    ir_.SetInsertPoint(after);
    return always_enters ? last : merge(initial, before, last, latch);
  }

  /// It leaves the whole task, since the code after a loop may rely on the loop's condition to stay
  /// within its buffers.
  void return_if_stopped() {
    BasicBlock* stopped = new_block();
    BasicBlock* goes_on = new_block();
    Value* word = ir_.CreateLoad(ir_.getInt32Ty(), entry_.getArg(3), /*isVolatile=*/true);
    ir_.CreateCondBr(ir_.CreateIsNotNull(word), stopped, goes_on,
                     llvm::MDBuilder(ir_.getContext()).createUnlikelyBranchWeights());
    ir_.SetInsertPoint(stopped);
    ir_.CreateRet(ir_.getInt8(0));
    ir_.SetInsertPoint(goes_on);
  }

  Values lower_repeat(const Region& body, llvm::ArrayRef<Value*> initial) {
    BasicBlock* before = ir_.GetInsertBlock();
    BasicBlock* header = new_block();
    ir_.CreateBr(header);
    ir_.SetInsertPoint(header);
    const Values carried = merge(initial, before, {}, nullptr);
    addresses_.enter_loop(header);
    return_if_stopped();
    const Values last = lower_region(body, carried);
    addresses_.leave_loop();
    for (size_t i = 0; i < carried.size(); ++i) {
      llvm::cast<llvm::PHINode>(carried[i])->addIncoming(last[i + 1], ir_.GetInsertBlock());
    }
    BasicBlock* after = new_block();
    ir_.CreateCondBr(last[0], header, after);
    ir_.SetInsertPoint(after);
    return {last.begin() + 1, last.end()};
  }

  Value* lower_allocation(const Instruction& instruction) {
    const ElementType element = function_.type_of(instruction.results[0]).element;
    const int64_t bytes = checked_multiply(instruction.immediates[0], size_of(element));
    allocated_bytes_ = checked_add(allocated_bytes_, bytes);
    if (allocated_bytes_ > most_allocated_bytes) {
      fail_resource("the arrays of a kernel take ", allocated_bytes_, " bytes, and the limit is ",
                    most_allocated_bytes);
    }
    llvm::IRBuilder<> top(&entry_.getEntryBlock(), entry_.getEntryBlock().begin());
    llvm::AllocaInst* memory = top.CreateAlloca(llvm::ArrayType::get(ir_.getInt8Ty(), bytes));
    memory->setAlignment(llvm::Align(target_.lanes * 4));
    return memory;
  }

  Values lower_if(const Instruction& instruction, Value* condition) {
    const std::array starts{new_block(), new_block()};
    BasicBlock* after = new_block();
    ir_.CreateCondBr(condition, starts[0], starts[1]);
    std::array<Values, 2> yielded;
    std::array<BasicBlock*, 2> ends{};
    for (size_t side = 0; side < 2; ++side) {
      ir_.SetInsertPoint(starts[side]);
      yielded[side] = lower_region(instruction.regions[side], {});
      ends[side] = ir_.GetInsertBlock();
      ir_.CreateBr(after);
    }
    ir_.SetInsertPoint(after);
    return merge(yielded[0], ends[0], yielded[1], ends[1]);
  }

  const kernel::Function& function_;
  const Target& target_;
  Polling polling_;
  llvm::Function& entry_;
  llvm::IRBuilder<> ir_;
  Addresses addresses_;
  std::vector<Value*> values_;
  int64_t allocated_bytes_ = 0;
};

} // namespace

void lower(const kernel::Function& function, const Target& target, Polling polling,
           const std::string& symbol, llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Type* pointer = llvm::PointerType::getUnqual(context);
  auto* type =
      llvm::FunctionType::get(llvm::Type::getInt8Ty(context),
                              {pointer, pointer, llvm::Type::getInt64Ty(context), pointer}, false);
  auto* entry = llvm::Function::Create(type, llvm::Function::ExternalLinkage, symbol, module);
  entry->addFnAttr(llvm::Attribute::NoUnwind);
  // Without these, x86 splits 512-bit vectors in two.
  const std::string vector_bits = std::to_string(target.lanes * 32);
  entry->addFnAttr("min-legal-vector-width", vector_bits);
  entry->addFnAttr("prefer-vector-width", vector_bits);
  Lowering(function, target, polling, *entry).run();
}

bool carries_register_tile(const BasicBlock& header, const Target& target) {
  const auto is_vector = [](const llvm::PHINode& phi) { return phi.getType()->isVectorTy(); };
  return llvm::count_if(header.phis(), is_vector) > target.registers / 2;
}

} // namespace sennit::cpu
