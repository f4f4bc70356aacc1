#include "backend/cpu/jit/code_generator.hpp"

#include "backend/cpu/jit/lower.hpp"
#include "backend/cpu/jit/order_loads.hpp"
#include "backend/cpu/jit/tie_sums.hpp"
#include "backend/cpu/jit/upper_products.hpp"
#include "backend/cpu/jit/widen_masks.hpp"
#include "base/error.hpp"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>

#include <algorithm>
#include <mutex>

namespace sennit::cpu {
namespace {

bool has_register_tile(const llvm::Function& function, const Target& target) {
  return std::ranges::any_of(function, [&](const llvm::BasicBlock& block) {
    return carries_register_tile(block, target);
  });
}

void fit_to_register_tile(llvm::TargetPassConfig& config, const Target& target) {
  // It hoists an epilogue's constants above the tile's loop, however full the registers are. The
  // allocator may then keep the constants and spill the sums, which can halve the speed.
  config.disablePass(&llvm::EarlyMachineLICMID);
  if (target.architecture != Architecture::x86_64) {
    return;
  }
  // These take a tenth of the time to compile, and cores that reorder by themselves gain nothing.
  for (const llvm::AnalysisID pass :
       {&llvm::MachineSchedulerID, &llvm::MachineCSELegacyID, &llvm::MachineSinkingLegacyID,
        &llvm::MachineLICMID, &llvm::LiveRangeShrinkID, &llvm::MachineCombinerID,
        &llvm::EarlyIfConverterLegacyID, &llvm::PostRAMachineSinkingID, &llvm::ShrinkWrapID}) {
    config.disablePass(pass);
  }
}

void emit_code(llvm::TargetMachine& machine, const Target& target, llvm::Function& function,
               CodeForm form, llvm::raw_pwrite_stream& stream) {
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  // The manager owns these two.
  llvm::TargetPassConfig* config = machine.createPassConfig(passes);
  auto* info = new llvm::MachineModuleInfoWrapperPass(&machine);
  passes.add(config);
  passes.add(info);
  config->setDisableVerify(true);
  if (has_register_tile(function, target)) {
    fit_to_register_tile(*config, target);
  }
  ensure(!config->addISelPasses(), "LLVM cannot select instructions");
  config->addMachinePasses();
  config->setInitialized();
  const auto type = form == CodeForm::object ? llvm::CodeGenFileType::ObjectFile
                                             : llvm::CodeGenFileType::AssemblyFile;
  ensure(!machine.addAsmPrinter(passes, stream, nullptr, type, info->getMMI().getContext()),
         "LLVM cannot emit code");
  passes.run(*function.getParent());
}

} // namespace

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
                                   CodeForm form, Polling polling) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module(symbol, context);
  module.setTargetTriple(machine_->getTargetTriple());
  module.setDataLayout(machine_->createDataLayout());
  lower(function, target_, polling, symbol, module);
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
  if (target_.registers <= 16) {
    order_loads(*module.getFunction(symbol), target_.registers);
  }
  if (target_.architecture == Architecture::x86_64) {
    tie_sums(*module.getFunction(symbol), target_.has("avx512f") ? 512 : 256);
  }
  if (form == CodeForm::llvm_ir) {
    module.print(stream, nullptr);
  } else {
    emit_code(*machine_, target_, *module.getFunction(symbol), form, stream);
  }
  return std::string(output);
}

} // namespace sennit::cpu
