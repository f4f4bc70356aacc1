// Barriers without threads: the code between two barriers is a phase, and a phase is a loop over
// the parts of the workgroup, each of which is one vector of invocations.
//
//   x = f(part); barrier; g(x)   becomes   for part: xs[part] = f(part);  for part: g(xs[part])
#pragma once

#include "backend/cpu/generate/writer.hpp"

namespace sennit::cpu {

struct PhaseArgument {
  Expr value;
  /// For a buffer of which each part has its own share: the elements of one.
  int64_t stride = 0;
};

/// Runs `function` for each of `parts`, whose number is its first parameter. All its regions have
/// one block. Barriers may stand inside loops and ifs, and a part that takes another way than the
/// others holds none of them up.
void run_in_phases(Writer& writer, const kernel::Function& function, int64_t parts,
                   const std::vector<PhaseArgument>& arguments);

} // namespace sennit::cpu
