// A program that is written out by hand, for testing what runs programs.
#pragma once

#include "runtime/vulkan/executor.hpp"
#include "spirv/glsl.hpp"
#include "support/vulkan.hpp"

#include <algorithm>

namespace sennit::test {

inline void in_turn(size_t count, const std::function<void(size_t)>& body) {
  for (size_t index = 0; index < count; ++index) {
    body(index);
  }
}

/// With s = x + 1 u and t = x + 2 v, it computes y = s + 3 t. u and v are constants.
struct Diamond {
  static constexpr int64_t size = 64;
  static constexpr size_t bytes = size * sizeof(uint32_t);

  static Tensor values(uint32_t seed) { return varied({u32, {size}}, seed); }

  static vulkan::DeviceConstant packed(uint32_t seed) {
    return {Digest{2, seed}, bytes,
            [seed](std::byte* to) { std::copy_n(values(seed).data(), bytes, to); }};
  }

  static vulkan::ProgramDescription program() {
    using enum runtime::Space;
    static const spirv::Words words = spirv::compile_glsl(R"(#version 450
      layout(local_size_x = 32) in;
      layout(binding = 0) readonly buffer A { uint a[]; };
      layout(binding = 1) readonly buffer B { uint b[]; };
      layout(binding = 2) writeonly buffer C { uint c[]; };
      layout(push_constant) uniform Push { uint first_group; uint factor; };
      void main() {
        uint i = 32 * first_group + gl_GlobalInvocationID.x;
        c[i] = a[i] + factor * b[i];
      })");
    using Range = vulkan::Range<Formula>;
    const auto add = [](uint32_t factor, Range a, Range b, Range sum) {
      sum.is_written = true;
      return vulkan::Launch{factor - 1, 0, {a, b, sum}, {factor}, 2};
    };
    const Range x{input, 0, 0, bytes};
    const Range s{arena, 0, 0, bytes};
    const Range t{arena, 0, bytes, bytes};
    return {{{Digest{1, 1}, words, 3, 2}},
            {packed(1), packed(2)},
            {{add(1, x, {constant, 0, 0, bytes}, s), add(2, x, {constant, 1, 0, bytes}, t),
              add(3, s, t, {output, 0, 0, bytes})},
             2 * bytes,
             {bytes},
             {bytes}}};
  }

  static vulkan::Program load(vulkan::ProgramLoader& loader,
                              const vulkan::ProgramDescription& source = program()) {
    return loader.load(source);
  }

  static vulkan::Program load(const vulkan::SharedDevice& device,
                              const vulkan::ProgramDescription& source = program()) {
    vulkan::ProgramLoader loader(device, {}, in_turn);
    return load(loader, source);
  }

  static Tensor expected(const Tensor& x) {
    const Tensor u = values(1);
    const Tensor v = values(2);
    Tensor y = x.clone();
    for (int64_t i = 0; i < size; ++i) {
      y.values<uint32_t>()[i] =
          4 * x.values<uint32_t>()[i] + u.values<uint32_t>()[i] + 6 * v.values<uint32_t>()[i];
    }
    return y;
  }

  static testing::AssertionResult runs_right(vulkan::Executor& executor, uint32_t seed = 7) {
    const Tensors inputs{values(seed)};
    const Tensors outputs{Tensor(inputs[0].type())};
    executor.run(inputs, outputs);
    return agree(outputs, {expected(inputs[0])});
  }

  static testing::AssertionResult runs_right(const vulkan::Program& loaded) {
    vulkan::Executor executor(loaded);
    executor.poison();
    return runs_right(executor);
  }
};

} // namespace sennit::test
