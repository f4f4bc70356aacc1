// Compiles and runs graphs so that a stray access shows: the arena and the outputs start as NaNs,
// and inputs and outputs touch guard pages. Programs that link this use no disk cache.
#pragma once

#include "compile/compiler.hpp"
#include "compile/devices.hpp"
#include "support/net.hpp"

namespace sennit::test {

/// For small networks of `Net`'s layers: far above their rounding errors, Winograd's included, and
/// far below what one misplaced element causes.
inline constexpr double network_tolerance = 5e-4;

/// A compiler that has seen no graph yet.
std::unique_ptr<pipeline::Compiler> new_compiler(const CompileOptions& options);
std::unique_ptr<pipeline::Compiler> new_compiler(const CompileOptions& options,
                                                 std::unique_ptr<backend::Backend> backend);
/// Equal for options that can share a compiler.
std::string key_of(const CompileOptions& options);
/// The one compiler for these options, so that tests share their kernels.
pipeline::Compiler& shared_compiler(const CompileOptions& options = {.threads = 1});

/// "host", and "avx2" if this machine runs it.
std::vector<std::string> runnable_targets();

struct Outcome {
  Tensors outputs;
  Explanation explanation;
};

Tensors run(const runtime::Stage& stage, const Valuation& sizes, const Tensors& inputs,
            GuardSide side);
Outcome run(pipeline::Compiler& compiler, const Graph& graph, const Tensors& inputs,
            GuardSide side = GuardSide::after);

/// Expects the compiled graph to agree with the evaluator, on `inputs_for(graph)` by default.
Explanation expect_right(const Graph& graph, double tolerance = network_tolerance,
                         pipeline::Compiler& compiler = shared_compiler(),
                         const Tensors& inputs = {});

} // namespace sennit::test
