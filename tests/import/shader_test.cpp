// What the shader importer's code looks like. What it computes is compared with a Vulkan driver's
// results in tests/end_to_end.
#include "import/lowering.hpp"
#include "import/shader/element_function.hpp"
#include "kernel/interpret.hpp"
#include "kernel/operations.hpp"
#include "kernel/verify.hpp"

#include <algorithm>

namespace sennit::import {
namespace {

using kernel::Op;

/// 64 x 4 invocations, with `x` as 100 floats and `y` as `outputs` that start as zeros.
graph::Shader lower_main(const std::string& body, int64_t outputs = 100) {
  const std::string source = R"(#version 450
    layout(local_size_x = 16, local_size_y = 2) in;
    layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) buffer Y { float y[]; };
    void main() { int i = int(gl_GlobalInvocationID.x), j = int(gl_GlobalInvocationID.y); )" +
                             body + "}";
  const LoadOptions options{
      .shader = {.groups = {{4, 2, 1}}, .outputs = {{"y", {ElementType::f32, {outputs}}}}}};
  const graph::Graph graph =
      lower(*load(std::as_bytes(std::span(source)), options).source, {{ElementType::f32, {100}}});
  return std::get<graph::Shader>(graph[graph.outputs[0]].operation);
}

int count(const kernel::Region& region, const std::function<bool(const kernel::Instruction&)>& is) {
  int total = 0;
  for (const kernel::Block& block : region.blocks) {
    for (const kernel::Instruction& instruction : block.instructions) {
      total += is(instruction) ? 1 : 0;
      for (const kernel::Region& inner : instruction.regions) {
        total += count(inner, is);
      }
    }
  }
  return total;
}

int count(const std::string& body, Op op) {
  return count(lower_main(body).function->body, [&](const auto& each) { return each.op == op; });
}

int count_checks(const std::string& body) {
  return count(lower_main(body).function->body, [](const kernel::Instruction& each) {
    return kernel::is_access(each.op) && kernel::mask_of(each);
  });
}

TEST(Shader, ChecksOnlyAccessesThatMayBeOutOfBounds) {
  EXPECT_EQ(count_checks("y[i] = x[i + 36];"), 0);
  EXPECT_EQ(count_checks("y[i] = x[i + 37];"), 1);
  EXPECT_EQ(count_checks("y[i] = x[i - 1];"), 1);
  EXPECT_EQ(count_checks("if (i == 0 || i >= 50) return; y[2 * i + 1] = x[i];"), 0);
  EXPECT_EQ(count_checks("if (i > 50) return; y[2 * i + 1] = x[i];"), 1);
  EXPECT_EQ(count_checks("int k = int(x[i]); if (k >= 0 && k < x.length()) y[i] = x[k];"), 0);
  EXPECT_EQ(count_checks("int k = int(x[i]); if (k < x.length()) y[i] = x[k];"), 1);
  EXPECT_EQ(count_checks("y[i] = x[int(clamp(x[i], 0.0, 99.5))];"), 0);
  EXPECT_EQ(count_checks("for (int k = 0; k < 100; ++k) y[i] += x[k];"), 0);
  EXPECT_EQ(count_checks("for (int k = 99; k >= 0; --k) y[i] += x[k];"), 0);
  EXPECT_EQ(count_checks("for (int k = 0; k <= 100; ++k) y[i] += x[k];"), 1);
}

TEST(Shader, UnrollsOnlyShortLoops) {
  EXPECT_EQ(count("for (int k = 0; k < 16; ++k) y[i] += x[k];", Op::repeat), 0);
  EXPECT_EQ(count("for (int k = i; k < 256; k += 64) y[i] += x[k];", Op::repeat), 0);
  EXPECT_EQ(count("for (int k = 0; k < 17; ++k) y[i] += x[k];", Op::repeat), 1);
  EXPECT_EQ(count("for (int k = 0; k < x[0]; ++k) y[i] += x[k];", Op::load), 3);
}

TEST(Shader, KeepsOnlyLargeIndexedArraysInMemory) {
  const auto allocations = [](int size, const std::string& index) {
    return count(text("float a[", size, "]; a[", index, "] = x[i]; y[i] = a[1];"), Op::allocate);
  };
  EXPECT_EQ(allocations(16, "i"), 0);
  EXPECT_EQ(allocations(17, "i"), 1);
  EXPECT_EQ(allocations(100, "j"), 0);
}

TEST(Shader, FusesProductsUnlessPrecise) {
  EXPECT_EQ(count("y[i] = x[i] * x[j] + 1.0;", Op::multiply_add), 1);
  EXPECT_EQ(count("precise float sum = x[i] * x[j] + 1.0; y[i] = sum;", Op::multiply_add), 0);
}

TEST(Shader, ClearsAnOutputUnlessAllOfItIsWritten) {
  const auto clears = [](const std::string& body, int64_t outputs) {
    return lower_main(body, outputs).outputs[0].initial.has_value();
  };
  EXPECT_FALSE(clears("y[j * 64 + i] = x[i];", 256));
  EXPECT_TRUE(clears("y[j * 64 + i] = x[i];", 257));
  EXPECT_TRUE(clears("y[j * 65 + i] = x[i];", 256));
  EXPECT_TRUE(clears("y[j * 64 + i] += x[i];", 256));
  EXPECT_FALSE(clears("y[i] = x[i];", 50));
  EXPECT_FALSE(clears("if (i >= 50 || j >= 3) return; y[j * 50 + i] = x[i];", 150));
  EXPECT_TRUE(clears("if (i >= 49 || j >= 3) return; y[j * 50 + i] = x[i];", 150));
  EXPECT_TRUE(clears("if (i > 0) y[i] = x[i];", 64));
  EXPECT_TRUE(clears("if (i != 7) y[i] = x[i];", 64));
  EXPECT_FALSE(clears("y[2 * i] = x[i]; y[2 * i + 1] = 1.0;", 128));
  EXPECT_TRUE(clears("y[3 * i] = x[i]; y[3 * i + 1] = 1.0;", 128));
  EXPECT_FALSE(clears("if (x[i] > 0.0) y[i] = 1.0; else y[i] = 2.0;", 64));
  EXPECT_TRUE(clears("if (x[i] > 0.0) y[i] = 1.0;", 64));
  EXPECT_TRUE(clears("for (int k = 0; k < x[0]; ++k) y[i] = 1.0;", 64));
}

TEST(Shader, MakesElementFunctions) {
  const kernel::Function function = shader::compile_element_function(R"(
    const float gains[20] = float[](1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1, 2, 3, 4, 5, 6, 7, 8, 9, 30);
    float halved(float x) { while (x > 1.0) x /= 2.0; return x; }
    float Scale(float x, const uint n) { x = halved(x); return n < 20 ? x * gains[n] : -1.0; })",
                                                                     "Scale");
  kernel::verify(function);
  const auto scale = [&](double x, uint64_t n) {
    const Scalar first = Scalar::from_double(ElementType::f32, x);
    return kernel::interpret(function, {first, Scalar{ElementType::u32, n}})[0].to_double();
  };
  EXPECT_EQ(scale(12, 19), 22.5);
  EXPECT_EQ(scale(-3, 1), -6);
  EXPECT_EQ(scale(1, 0xffffffff), -1);
}

TEST(Shader, RefusesWhatIsNoElementFunction) {
  const auto refuses = [](const std::string& source, std::string_view cause) {
    return fails(ErrorKind::invalid, cause, [&] { shader::compile_element_function(source, "F"); });
  };
  EXPECT_TRUE(refuses("float Fine(float x) { return x; }", "no function 'F'"));
  EXPECT_TRUE(refuses("float F(float x) { return x; } int F(int x) { return x; }", "overloads"));
  EXPECT_TRUE(refuses("float F(vec2 x) { return x.x; }", "takes f32x2"));
  EXPECT_TRUE(refuses("vec2 F(float x) { return vec2(x); }", "returns f32x2"));
  EXPECT_TRUE(refuses("float gain = 2.0; float F(float x) { return gain * x; }", "'gain'"));
  EXPECT_TRUE(refuses("float F(float x) {\n return y; }", "line 2"));
}

} // namespace
} // namespace sennit::import
