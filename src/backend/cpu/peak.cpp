#include "backend/cpu/peak.hpp"

#include "backend/cpu/jit/code_generator.hpp"
#include "backend/cpu/jit/linker.hpp"
#include "kernel/builder.hpp"
#include "runtime/cpu/executor.hpp"

namespace sennit::cpu {
namespace {

constexpr int chains = 12;
constexpr int64_t iterations = 100000;

/// The chains start from memory and end there, so that none can be folded away.
kernel::Function multiply_add_chains(int lanes) {
  kernel::Builder b("peak");
  b.parameter(kernel::index_type);
  const kernel::Expr memory = b.parameter(kernel::Type::buffer(ElementType::f32));
  const kernel::Expr factor = b.load(memory, chains * lanes, lanes);
  kernel::Exprs sums;
  for (int i = 0; i < chains; ++i) {
    sums.push_back(b.load(memory, i * lanes, lanes));
  }
  sums = b.loop(0, iterations, 1, sums, [&](kernel::Expr, kernel::Exprs carried) {
    for (kernel::Expr& sum : carried) {
      sum = multiply_add(factor, factor, sum);
    }
    return carried;
  });
  for (int i = 0; i < chains; ++i) {
    b.store(memory, i * lanes, sums[i]);
  }
  return b.finish();
}

} // namespace

double measure_peak(const Target& target, int threads) {
  Linker linker;
  const std::string object =
      CodeGenerator(target).compile(multiply_add_chains(target.lanes), "peak", CodeForm::object);
  const int64_t tasks = int64_t{16} * threads;
  Program program;
  program.launches.push_back({linker.link("peak", object), {{Binding::Base::scratch}}, {}, tasks});
  program.scratch_bytes = sizeof(float) * (chains + 1) * target.lanes;
  Executor executor(program, threads);
  executor.bind({});

  auto best = std::chrono::duration<double, std::nano>::max();
  for (int round = 0; round < 20; ++round) {
    const auto start = Executor::Clock::now();
    executor.run({}, {});
    best = std::min<decltype(best)>(best, Executor::Clock::now() - start);
  }
  return static_cast<double>(tasks * iterations * chains * target.lanes * 2) / best.count();
}

} // namespace sennit::cpu
