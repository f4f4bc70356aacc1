// A CPU as the generators see it: plain data, so that any machine can compile for any target.
#pragma once

#include "base/arithmetic.hpp"

#include <string>
#include <vector>

namespace sennit::cpu {

enum class Architecture : std::uint8_t { x86_64, aarch64 };

struct Target {
  std::string name;
  Architecture architecture = Architecture::x86_64;
  /// Everything that the code may use, by LLVM's names.
  std::vector<std::string> features;
  /// How many 32-bit elements a vector holds.
  int lanes = 0;
  int registers = 0;
  /// The cache that a core has to itself.
  int64_t private_cache_bytes = 0;
  /// Whether floats can be added beside two multiply-adds in one cycle, as from AMD's Zen 3 on.
  bool has_separate_adders = false;

  bool has(std::string_view feature) const;
  bool has_bf16_dot() const { return has("avx512bf16"); }
  /// u8 x i8 on x86, and i8 x i8 on Arm.
  bool has_byte_dot() const {
    return has(lanes == 16 ? "avx512vnni" : "avxvnni") || has("dotprod");
  }
};

/// "host", "avx2", "avx512", "zen4", "neon" or "neon-dotprod".
Target find_target(std::string_view name);

/// The features of `target` that this machine lacks.
std::vector<std::string> missing_features(const Target& target);
/// Throws unless it lacks none.
void require_runnable(const Target& target);

} // namespace sennit::cpu
