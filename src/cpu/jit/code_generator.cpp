#include "cpu/jit/code_generator.hpp"

#include "base/error.hpp"
#include "cpu/jit/lower.hpp"
#include "cpu/jit/upper_products.hpp"
#include "cpu/jit/widen_masks.hpp"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>

#include <mutex>

namespace sennit::cpu {

void initialize_llvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    // Strength reduction would take a third of the compile time, and `Addresses` leaves it nothing
    // to gain. The option is global, but this copy of LLVM is private.
    llvm::cl::getRegisteredOptions().lookup("disable-lsr")->addOccurrence(0, "disable-lsr", "true");
  });
}

std::string_view code_generator_version() {
  return LLVM_VERSION_STRING "-" SENNIT_LOWERING_HASH;
}

CodeGenerator::CodeGenerator(Target target) : target_(std::move(target)) {
  initialize_llvm();
  const bool is_x86 = target_.architecture == Architecture::x86_64;
  const llvm::Triple triple(is_x86 ? "x86_64-unknown-linux-gnu" : "aarch64-unknown-linux-gnu");
  std::string problem;
  const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple, problem);
  ensure(back_end != nullptr, problem);
  const char* x86_level = target_.has("avx512f") ? "x86-64-v4" : "x86-64-v3";
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  // The lowering asks for a gather only where it wants the instruction.
  const std::string features = "+" + join(target_.features, ",+") + (is_x86 ? ",+fast-gather" : "");
  machine_.reset(back_end->createTargetMachine(triple, is_x86 ? x86_level : "generic", features,
                                               options, llvm::Reloc::PIC_, llvm::CodeModel::Small,
                                               llvm::CodeGenOptLevel::Default));
}

CodeGenerator::~CodeGenerator() = default;

std::string CodeGenerator::compile(const kernel::Function& function, const std::string& symbol,
                                   CodeForm form) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module(symbol, context);
  module.setTargetTriple(machine_->getTargetTriple());
  module.setDataLayout(machine_->createDataLayout());
  lower(function, target_, symbol, module);
  if (target_.architecture == Architecture::x86_64) {
    split_upper_products(module);
  }

  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  const bool is_broken = llvm::verifyModule(module, &stream);
  ensure(!is_broken, "LLVM refuses the kernel ", symbol, ": ", std::string_view(output.str()));

  // The generators vectorize and unroll by themselves, and leave only address arithmetic to tidy.
  llvm::legacy::PassManager tidying;
  tidying.add(llvm::createTargetTransformInfoWrapperPass(machine_->getTargetIRAnalysis()));
  tidying.add(llvm::createEarlyCSEPass());
  tidying.add(llvm::createLICMPass());
  tidying.run(module);
  if (!target_.has("avx512f")) {
    widen_masks(*module.getFunction(symbol), target_.lanes * 32);
  }
  if (form == CodeForm::llvm_ir) {
    module.print(stream, nullptr);
  } else {
    llvm::legacy::PassManager passes;
    passes.add(llvm::createTargetTransformInfoWrapperPass(machine_->getTargetIRAnalysis()));
    const auto type = form == CodeForm::object ? llvm::CodeGenFileType::ObjectFile
                                               : llvm::CodeGenFileType::AssemblyFile;
    ensure(!machine_->addPassesToEmitFile(passes, stream, nullptr, type), "LLVM cannot emit code");
    passes.run(module);
  }
  return std::string(output);
}

} // namespace sennit::cpu
