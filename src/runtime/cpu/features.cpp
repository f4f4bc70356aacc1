#include "runtime/cpu/features.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <array>

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

namespace sennit::cpu {
namespace {

struct Feature {
  std::string_view name;
  bool is_present;
};

auto detect_features() {
#ifdef __x86_64__
  __builtin_cpu_init();
  // The built-in takes only literals. It also checks that the kernel saves the wide registers.
#define SENNIT_FEATURE(name) Feature{name, __builtin_cpu_supports(name) != 0}
  return std::array{
      SENNIT_FEATURE("avx2"),       SENNIT_FEATURE("fma"),      SENNIT_FEATURE("f16c"),
      SENNIT_FEATURE("bmi"),        SENNIT_FEATURE("bmi2"),     SENNIT_FEATURE("vaes"),
      SENNIT_FEATURE("avxvnni"),    SENNIT_FEATURE("avx512f"),  SENNIT_FEATURE("avx512vl"),
      SENNIT_FEATURE("avx512bw"),   SENNIT_FEATURE("avx512dq"), SENNIT_FEATURE("avx512bf16"),
      SENNIT_FEATURE("avx512vnni"),
  };
#undef SENNIT_FEATURE
#else
  // The kernel reports what all cores have, also where they are of two kinds.
  const unsigned long capabilities = getauxval(AT_HWCAP);
  return std::array{Feature{"neon", (capabilities & HWCAP_ASIMD) != 0},
                    Feature{"dotprod", (capabilities & HWCAP_ASIMDDP) != 0}};
#endif
}

} // namespace

bool host_has_feature(std::string_view feature) {
  return std::ranges::any_of(detect_features(), [&](const Feature& each) {
    return each.is_present && each.name == feature;
  });
}

std::vector<std::string> missing_features(std::span<const std::string> features) {
  std::vector<std::string> missing(features.begin(), features.end());
  std::erase_if(missing, host_has_feature);
  return missing;
}

void require_features(std::string_view target, std::span<const std::string> features) {
  if (const std::vector<std::string> missing = missing_features(features); !missing.empty()) {
    fail_unsupported("this CPU cannot run code for the target '", target, "': it lacks ",
                     join(missing));
  }
}

} // namespace sennit::cpu
