// Results on a driver that takes Vulkan's liberties, as RADV does on Vega: it divides by
// multiplying with a reciprocal, takes a square root from its inverse, and rounds a multiply-add
// twice. Each shader is rewritten so, on its way to the real driver.
#include "compile/devices.hpp"
#include "kernel/math.hpp"
#include "runtime/vulkan/device.hpp"
#include "spirv/binary.hpp"
#include "support/vulkan.hpp"

#include <cmath>
#include <numeric>
#include <regex>

namespace sennit::test {
namespace {

using kernel::Expr;
using kernel::Exprs;

PFN_vkCreateShaderModule create_real_module = nullptr;
int rewritten_instructions = 0;

/// Each intermediate result is NoContraction, which keeps the real driver from undoing this.
std::string with_liberties(const std::string& assembly) {
  static const std::vector<std::pair<std::regex, std::string>> rules{
      {std::regex(R"( *%(\w+) = OpFDiv (%\w+) (%\w+) (%\w+))"),
       "%$1_a = OpFDiv $2 %unit $4\n%$1 = OpFMul $2 $3 %$1_a"},
      {std::regex(R"( *%(\w+) = OpExtInst (%\w+) (%\w+) Sqrt (%\w+))"),
       "%$1_r = OpExtInst $2 $3 Sqrt $4\n%$1_a = OpFDiv $2 %unit %$1_r\n%$1 = OpFDiv $2 %unit "
       "%$1_a"},
      {std::regex(R"( *%(\w+) = OpExtInst (%\w+) %\w+ Fma (%\w+) (%\w+) (%\w+))"),
       "%$1_a = OpFMul $2 $3 $4\n%$1 = OpFAdd $2 %$1_a $5"}};
  static const std::regex float_type(R"( *(%\w+) = OpTypeFloat 32)");
  std::string head;
  std::string decorations;
  std::string rest;
  std::istringstream lines(assembly);
  for (std::string line; std::getline(lines, line);) {
    std::smatch match;
    for (const auto& [pattern, replacement] : rules) {
      if (std::regex_match(line, match, pattern)) {
        decorations += match.format("OpDecorate %$1_a NoContraction\n");
        line = match.format(replacement);
        ++rewritten_instructions;
      }
    }
    if (std::regex_match(line, match, float_type)) {
      line += match.format("\n%unit = OpConstant $1 1");
    }
    (rest.empty() && line.find("OpType") == std::string::npos ? head : rest) += line + '\n';
  }
  return head + decorations + rest;
}

VkResult create_module(VkDevice device, const VkShaderModuleCreateInfo* given,
                       const VkAllocationCallbacks* allocator, VkShaderModule* module) {
  const std::span code(given->pCode, given->codeSize / sizeof(uint32_t));
  const spirv::Words words =
      spirv::assemble(with_liberties(spirv::disassemble({code.begin(), code.end()})));
  VkShaderModuleCreateInfo info = *given;
  info.pCode = words.data();
  info.codeSize = words.size() * sizeof(uint32_t);
  return create_real_module(device, &info, allocator, module);
}

void keep_apart(vulkan::Target& /*target*/) {}

std::vector<float> compute(const std::function<Expr(const Exprs&)>& code,
                           const std::vector<std::vector<double>>& operands) {
  const VulkanSetup setup{.gpu_tiles = true, .adjust = keep_apart};
  auto& create =
      std::const_pointer_cast<vulkan::Device>(vulkan_device(setup))->vk.vkCreateShaderModule;
  if (create != create_module) {
    create_real_module = std::exchange(create, create_module);
  }
  Net net;
  NodeIds nodes;
  Tensors inputs;
  for (const std::vector<double>& numbers : operands) {
    inputs.push_back(tensor_of(f32, {std::ssize(numbers)}, numbers));
    nodes.push_back(net.input(inputs.back().type()));
  }
  rewritten_instructions = 0;
  const Tensor result =
      run(vulkan_compiler(setup), net.finish({net.map("subject", nodes, code)}), inputs).outputs[0];
  EXPECT_GT(rewritten_instructions, 0);
  return {result.values<float>().begin(), result.values<float>().end()};
}

TEST(LooseArithmetic, QuotientsThatAFloatHoldsAreExact) {
  std::vector<double> dividends{1, -1, 0, HUGE_VAL, 5, 0x1.8p127};
  std::vector<double> divisors{0, HUGE_VAL, 7, 3, -0.0, 0x1.8p126};
  for (int divisor = 1; divisor <= 4096; ++divisor) {
    for (const double quotient : {1.0, 2.5, -3.0, 255.0}) {
      dividends.push_back(quotient * divisor);
      divisors.push_back(divisor);
    }
  }
  const auto quotients = compute([](const Exprs& x) { return x[0] / x[1]; }, {dividends, divisors});
  for (size_t i = 0; i < quotients.size(); ++i) {
    ASSERT_EQ(quotients[i], dividends[i] / divisors[i]) << dividends[i] << " / " << divisors[i];
  }
}

/// With the driver as it is, and also by constants, whose reciprocals it could take beforehand.
TEST(NativeArithmetic, QuotientsAndRootsThatAFloatHoldsAreExact) {
  std::vector<double> numbers(4095);
  std::iota(numbers.begin(), numbers.end(), 1);
  Net net;
  const NodeId input = net.input({f32, {std::ssize(numbers)}});
  const auto of = [&](const std::function<Expr(Expr)>& code) {
    return net.map("subject", {input}, [&](const Exprs& x) { return code(x[0]); });
  };
  const Graph graph =
      net.finish({of([](Expr x) { return x * 41 / 41; }), of([](Expr x) { return x * x / x; }),
                  of([](Expr x) { return square_root(x * x); })});
  const Tensor given = tensor_of(f32, {std::ssize(numbers)}, numbers);
  for (const Tensor& result : run(vulkan_compiler(), graph, {given}).outputs) {
    EXPECT_TRUE(std::ranges::equal(result.values<float>(), numbers));
  }
}

TEST(LooseArithmetic, RootsOfSquaresAreExact) {
  std::vector<double> squares;
  for (int root = 0; root < 4096; ++root) {
    squares.push_back(root * root);
  }
  const auto roots = compute([](const Exprs& x) { return square_root(x[0]); }, {squares});
  for (size_t root = 0; root < roots.size(); ++root) {
    ASSERT_EQ(roots[root], root);
  }
}

TEST(LooseArithmetic, TrigonometryHoldsAtRotaryPositions) {
  std::vector<double> angles;
  for (int position = 0; position < 130'000; position += 7) {
    angles.push_back(position);
  }
  const auto sines = compute([](const Exprs& x) { return kernel::sin(x[0]); }, {angles});
  const auto cosines = compute([](const Exprs& x) { return kernel::cos(x[0]); }, {angles});
  const auto tangents = compute([](const Exprs& x) { return kernel::tan(x[0]); }, {angles});
  for (size_t i = 0; i < angles.size(); ++i) {
    ASSERT_NEAR(sines[i], std::sin(angles[i]), 3e-7) << angles[i];
    ASSERT_NEAR(cosines[i], std::cos(angles[i]), 3e-7) << angles[i];
    ASSERT_NEAR(tangents[i], std::tan(angles[i]), 1e-6 * std::abs(std::tan(angles[i])))
        << angles[i];
  }
}

} // namespace
} // namespace sennit::test
