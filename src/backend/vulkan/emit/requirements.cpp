#include "backend/vulkan/emit/requirements.hpp"

#include "base/error.hpp"

#include <cmath>

namespace sennit::vulkan {
namespace {

using spv::Capability;

struct Feature {
  Capability capability;
  bool Target::* is_on;
  std::string_view name;
};

constexpr auto features = std::to_array<Feature>({
    {Capability::Int16, &Target::has_i16, "shaderInt16"},
    {Capability::Float16, &Target::has_f16, "shaderFloat16"},
    {Capability::Float64, &Target::has_f64, "shaderFloat64"},
    {Capability::StorageBuffer16BitAccess, &Target::has_16_bit_storage, "storageBuffer16BitAccess"},
    {Capability::DotProduct, &Target::has_integer_dot, "shaderIntegerDotProduct"},
    {Capability::GroupNonUniformArithmetic, &Target::has_subgroup_arithmetic,
     "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"},
    {Capability::GroupNonUniformBallot, &Target::has_subgroup_ballot,
     "VK_SUBGROUP_FEATURE_BALLOT_BIT"},
    {Capability::GroupNonUniformShuffle, &Target::has_subgroup_shuffle,
     "VK_SUBGROUP_FEATURE_SHUFFLE_BIT"},
});

} // namespace

void require_limits(const Facts& facts, int64_t group_size, const Target& target) {
  if (group_size > target.largest_group()) {
    fail_resource("a workgroup has ", group_size, " invocations, and '", target.name, "' allows ",
                  target.largest_group(), " (maxComputeWorkGroupInvocations)");
  }
  if (const int64_t bytes = facts.shared_memory_bytes(target.has_i8 ? 1 : 4);
      bytes > target.shared_memory_bytes) {
    fail_resource("a workgroup shares ", bytes, " bytes, and '", target.name, "' allows ",
                  target.shared_memory_bytes, " (maxComputeSharedMemorySize)");
  }
  if (facts.iterations() > static_cast<double>(target.most_iterations)) {
    fail_resource("an invocation makes ", std::llround(facts.iterations()),
                  " loop iterations, and '", target.name, "' stops after ", target.most_iterations);
  }
  if (facts.has_open_loop() && target.most_iterations != Target{}.most_iterations) {
    fail_resource("it has a loop, which '", target.name, "' would silently end after ",
                  target.most_iterations,
                  " iterations: use the device 'cpu', or Mesa 26.2 or later");
  }
}

void require_features(const std::set<Capability>& capabilities, const Target& target) {
  std::vector<std::string_view> missing;
  for (const Feature& feature : features) {
    if (capabilities.contains(feature.capability) && !(target.*feature.is_on)) {
      missing.push_back(feature.name);
    }
  }
  if (!missing.empty()) {
    fail_resource("it needs ", join(missing, " and "), ", which '", target.name, "' lacks");
  }
}

} // namespace sennit::vulkan
