// What selection starts from: the settings, and the descriptions that all back ends share.
#pragma once

#include "codegen/problem.hpp"
#include "cpu/target.hpp"

#include "vectorize/options.hpp"
#include <functional>

namespace sennit::cpu {

using namespace codegen;

/// What selection may choose from.
struct Settings {
  Target target;
  int threads = 1;
  bool winograd = true;
  /// Whether products may round their operands to bf16. The target has the instruction.
  bool bf16 = false;
  vectorize::Options vectorizer;

  /// How long equal tasks take, in units of one. Cores never run quite in step, and the faster can
  /// only help in whole tasks.
  double rounds(int64_t tasks) const {
    return static_cast<double>(divide_up(tasks, threads)) + (threads > 1 ? 0.5 : 0);
  }
};

} // namespace sennit::cpu
