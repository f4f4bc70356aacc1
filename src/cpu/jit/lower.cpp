#include "cpu/jit/lower.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "cpu/jit/addresses.hpp"
#include "cpu/jit/operations.hpp"
#include "kernel/operations.hpp"

#include <llvm/IR/Module.h>

namespace sennit::cpu {
namespace {

using kernel::Instruction;
using kernel::Op;
using kernel::Region;
using llvm::BasicBlock;
using llvm::Value;
using Values = llvm::SmallVector<Value*>;

/// Weights are read where they lie in the model's file, at any address.
constexpr llvm::Align unaligned;

/// Allocations live on the stack of whichever thread runs the kernel.
constexpr int64_t most_allocated_bytes = int64_t{1} << 20;

llvm::AtomicRMWInst::BinOp atomic_operation(kernel::Atomic kind, ElementType element) {
  using Update = llvm::AtomicRMWInst;
  const Update::BinOp minimum = is_signed(element) ? Update::Min : Update::UMin;
  const Update::BinOp maximum = is_signed(element) ? Update::Max : Update::UMax;
  return std::array{Update::Xchg, Update::Add, minimum,    maximum,
                    Update::And,  Update::Or,  Update::Xor}
      .at(static_cast<size_t>(kind));
}

class Lowering {
public:
  Lowering(const kernel::Function& function, const Target& target, llvm::Function& entry)
      : function_(function), target_(target), entry_(entry), ir_(entry.getContext()),
        addresses_(ir_), values_(function.types.size()) {}

  void run() {
    ir_.SetInsertPoint(new_block());
    lower_region(function_.body, load_parameters());
    ir_.CreateRetVoid();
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
    case Op::atomic:
    case Op::compare_exchange:
      return {lower_update(instruction, operands)};
    case Op::barrier:
    case Op::subgroup_reduce:
      fail_internal("a CPU kernel cannot hold a ", describe(instruction.op).name);
    case Op::if_else:
      return lower_if(instruction, operands[0]);
    case Op::load:
    case Op::gather:
      return {lower_load(instruction, operands)};
    case Op::store:
    case Op::scatter:
      lower_store(instruction, operands);
      return {};
    case Op::prefetch: {
      Value* locality = ir_.getInt32(4 - instruction.immediates[0]);
      Value* data_cache = ir_.getInt32(1);
      ir_.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir_.getPtrTy()},
                          {address(instruction, operands), ir_.getInt32(0), locality, data_cache});
      return {};
    }
    default:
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
    Values last = lower_region(body, carried);
    addresses_.leave_loop();
    Value* next = ir_.CreateNSWAdd(carried[0], operands[2]);
    BasicBlock* latch = ir_.GetInsertBlock();
    BasicBlock* after = new_block();
    ir_.CreateCondBr(ir_.CreateICmpSLT(next, end), header, after);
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

  Values lower_repeat(const Region& body, llvm::ArrayRef<Value*> initial) {
    BasicBlock* before = ir_.GetInsertBlock();
    BasicBlock* header = new_block();
    ir_.CreateBr(header);
    ir_.SetInsertPoint(header);
    const Values carried = merge(initial, before, {}, nullptr);
    addresses_.enter_loop(header);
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

  /// Lane after lane, each behind a test of its mask.
  Value* lower_update(const Instruction& instruction, llvm::ArrayRef<Value*> operands) {
    const kernel::Type type = function_.type_of(instruction.results[0]);
    Value* pointers = address(instruction, operands);
    Value* results = llvm::Constant::getNullValue(as_vector(operands[2])->getType());
    for (int lane = 0; lane < type.lanes; ++lane) {
      const auto of = [&](Value* value) {
        return type.lanes == 1 ? value : ir_.CreateExtractElement(value, lane);
      };
      BasicBlock* before = ir_.GetInsertBlock();
      BasicBlock* update = new_block();
      BasicBlock* after = new_block();
      ir_.CreateCondBr(mask_of(instruction) ? of(operands.back()) : ir_.getTrue(), update, after);
      ir_.SetInsertPoint(update);
      constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
      Value* old = nullptr;
      if (instruction.op == Op::atomic) {
        const auto kind = static_cast<kernel::Atomic>(instruction.immediates[0]);
        old = ir_.CreateAtomicRMW(atomic_operation(kind, type.element), of(pointers),
                                  of(operands[2]), {}, relaxed);
      } else {
        old = ir_.CreateExtractValue(ir_.CreateAtomicCmpXchg(of(pointers), of(operands[2]),
                                                             of(operands[3]), {}, relaxed, relaxed),
                                     0);
      }
      Value* with_lane = ir_.CreateInsertElement(results, old, lane);
      ir_.CreateBr(after);
      ir_.SetInsertPoint(after);
      results = merge(results, before, with_lane, update)[0];
    }
    return type.lanes == 1 ? ir_.CreateExtractElement(results, uint64_t{0}) : results;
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

  /// Booleans take a byte in memory.
  llvm::Type* in_memory(llvm::Type* type) {
    return type->isIntOrIntVectorTy(1) ? type->getWithNewType(ir_.getInt8Ty()) : type;
  }

  Value* address(const Instruction& instruction, llvm::ArrayRef<Value*> operands) {
    const ElementType element = function_.type_of(instruction.operands[0]).element;
    llvm::Type* type = in_memory(llvm_type(ir_.getContext(), {element}));
    return addresses_.emit(type, operands[0], operands[1]);
  }

  /// LLVM masks vectors only.
  Value* as_vector(Value* value) {
    return value->getType()->isVectorTy() ? value : ir_.CreateVectorSplat(1, value);
  }

  Value* lower_load(const Instruction& instruction, llvm::ArrayRef<Value*> operands) {
    llvm::Type* type = type_of(instruction.results[0]);
    Value* zero = llvm::Constant::getNullValue(in_memory(type));
    Value* pointer = address(instruction, operands);
    Value* mask = operands.size() > 2 ? as_vector(operands[2]) : nullptr;
    Value* loaded = nullptr;
    if (pointer->getType()->isVectorTy()) {
      loaded = ir_.CreateMaskedGather(zero->getType(), pointer, unaligned, mask, zero);
    } else if (mask != nullptr) {
      Value* zeros = as_vector(zero);
      loaded = ir_.CreateMaskedLoad(zeros->getType(), pointer, unaligned, mask, zeros);
      loaded = type->isVectorTy() ? loaded : ir_.CreateExtractElement(loaded, uint64_t{0});
    } else {
      loaded = ir_.CreateAlignedLoad(zero->getType(), pointer, unaligned);
    }
    return type == zero->getType() ? loaded : ir_.CreateICmpNE(loaded, zero);
  }

  void lower_store(const Instruction& instruction, llvm::ArrayRef<Value*> operands) {
    Value* value = ir_.CreateZExt(operands[2], in_memory(operands[2]->getType()));
    Value* pointer = address(instruction, operands);
    Value* mask = operands.size() > 3 ? as_vector(operands[3]) : nullptr;
    if (pointer->getType()->isVectorTy()) {
      ir_.CreateMaskedScatter(value, pointer, unaligned, mask);
    } else if (mask != nullptr) {
      ir_.CreateMaskedStore(as_vector(value), pointer, unaligned, mask);
    } else {
      ir_.CreateAlignedStore(value, pointer, unaligned);
    }
  }

  const kernel::Function& function_;
  const Target& target_;
  llvm::Function& entry_;
  llvm::IRBuilder<> ir_;
  Addresses addresses_;
  std::vector<Value*> values_;
  int64_t allocated_bytes_ = 0;
};

} // namespace

void lower(const kernel::Function& function, const Target& target, const std::string& symbol,
           llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Type* pointer = llvm::PointerType::getUnqual(context);
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context),
                                       {pointer, pointer, llvm::Type::getInt64Ty(context)}, false);
  auto* entry = llvm::Function::Create(type, llvm::Function::ExternalLinkage, symbol, module);
  entry->addFnAttr(llvm::Attribute::NoUnwind);
  // Without these, x86 splits 512-bit vectors in two.
  const std::string vector_bits = std::to_string(target.lanes * 32);
  entry->addFnAttr("min-legal-vector-width", vector_bits);
  entry->addFnAttr("prefer-vector-width", vector_bits);
  Lowering(function, target, *entry).run();
}

} // namespace sennit::cpu
