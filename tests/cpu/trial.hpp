// Compiles a kernel, runs it between guard pages, and compares it with the interpreter.
#pragma once

#include "backend/cpu/jit/code_generator.hpp"
#include "backend/cpu/jit/linker.hpp"
#include "base/denormals.hpp"
#include "base/stop.hpp"
#include "kernel/interpret.hpp"
#include "kernel/verify.hpp"
#include "runtime/cpu/executor.hpp"
#include "support/run.hpp"

namespace sennit::test {

/// A kernel in the making, with the memory of its buffers.
class Trial : public kernel::Builder {
public:
  explicit Trial(GuardSide side = GuardSide::after) : Builder("trial"), side_(side) {
    parameter(kernel::index_type);
  }

  kernel::Expr buffer(const std::string& name, const Tensor& contents) {
    names_.push_back(name);
    tensors_.push_back(contents);
    return parameter(kernel::Type::buffer(contents.element()));
  }

  /// Stores `value` at `at` in a new buffer of `count` elements.
  void record(const std::string& name, kernel::Expr value, kernel::Expr at, int64_t count) {
    store(buffer(name, Tensor(value.type().element, {count})), at, value);
  }

  void expect_same_as_interpreted(const std::vector<std::string>& targets = runnable_targets()) {
    const kernel::Function function = finish();
    kernel::verify(function);
    std::vector<kernel::Argument> arguments{Scalar{i64, 0}};
    for (const Tensor& tensor : tensors_) {
      arguments.emplace_back(tensor.clone());
    }
    kernel::interpret(function, arguments);
    for (const std::string& target : targets) {
      const Tensors actual = run_compiled(function, target);
      for (size_t i = 0; i < actual.size(); ++i) {
        EXPECT_TRUE(agree({actual[i]}, {std::get<Tensor>(arguments[i + 1])}))
            << names_[i] << " for " << target;
      }
    }
  }

private:
  Tensors run_compiled(const kernel::Function& function, const std::string& target) const {
    cpu::Linker linker;
    const cpu::KernelEntry entry =
        linker.link("trial", cpu::CodeGenerator(cpu::find_target(target))
                                 .compile(function, "trial", cpu::CodeForm::object));
    Tensors copies;
    std::vector<std::byte*> buffers;
    for (const Tensor& tensor : tensors_) {
      buffers.push_back(copies.emplace_back(guarded(tensor.type(), side_)).data());
      std::copy_n(tensor.data(), tensor.bytes(), buffers.back());
    }
    const DenormalMode keep(false);
    EXPECT_TRUE(cpu::run_task(entry, buffers.data(), nullptr, 0, &stop_word()));
    return copies;
  }

  GuardSide side_;
  std::vector<std::string> names_;
  Tensors tensors_;
};

} // namespace sennit::test
