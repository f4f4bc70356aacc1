#include "backend/cpu/target.hpp"

#include "backend/cpu/jit/host.hpp"
#include "base/error.hpp"
#include "runtime/cpu/features.hpp"

#include <algorithm>
#include <unistd.h>

namespace sennit::cpu {
namespace {

constexpr int64_t kibibyte = 1024;

Target avx2() {
  return {"avx2", Architecture::x86_64, {"avx2", "fma", "f16c", "bmi", "bmi2"}, 8,
          16,     512 * kibibyte};
}

Target avx512() {
  Target target{"avx512", Architecture::x86_64, avx2().features, 16, 32, 1024 * kibibyte};
  target.features.insert(target.features.end(), {"avx512f", "avx512vl", "avx512bw", "avx512dq"});
  return target;
}

Target zen4() {
  Target target = avx512();
  target.name = "zen4";
  target.features.insert(target.features.end(), {"avx512bf16", "avx512vnni"});
  target.has_separate_adders = true;
  return target;
}

Target neon() {
  return {"neon", Architecture::aarch64, {"neon"}, 4, 32, 512 * kibibyte};
}

Target neon_dotprod() {
  Target target = neon();
  target.name = "neon-dotprod";
  target.features.emplace_back("dotprod");
  return target;
}

Target host() {
  for (Target target : {avx512(), avx2(), neon()}) {
    if (!missing_features(target).empty()) {
      continue;
    }
    for (const char* extra : {"avx512bf16", "avx512vnni", "avxvnni", "dotprod"}) {
      if (host_has_feature(extra)) {
        target.features.emplace_back(extra);
      }
    }
    if (const int64_t cache = sysconf(_SC_LEVEL2_CACHE_SIZE); cache > 0) {
      target.private_cache_bytes = std::clamp(cache, 256 * kibibyte, 2048 * kibibyte);
    }
    // Zen 3 was the first to have VAES.
    target.has_separate_adders = host_name().starts_with("znver") && host_has_feature("vaes");
    return target;
  }
  fail_unsupported("this CPU has neither AVX2 with FMA nor NEON");
}

} // namespace

bool Target::has(std::string_view feature) const {
  return std::ranges::find(features, feature) != features.end();
}

Target find_target(std::string_view name) {
  if (name == "host") {
    return host();
  }
  for (const Target& target : {avx2(), avx512(), zen4(), neon(), neon_dotprod()}) {
    if (target.name == name) {
      return target;
    }
  }
  fail_invalid("unknown target '", name,
               "': expected host, avx2, avx512, zen4, neon or neon-dotprod");
}

std::vector<std::string> missing_features(const Target& target) {
  return missing_features(target.features);
}

void require_runnable(const Target& target) {
  require_features(target.name, target.features);
}

} // namespace sennit::cpu
