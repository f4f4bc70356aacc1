// Shaders made from kernel IR, against the SPIRV-Tools validator.
#include "base/failure.hpp"
#include "kernel/math.hpp"
#include "kernel/operations.hpp"
#include "kernel/random_function.hpp"
#include "vulkan/generate/emit_spirv.hpp"

#include <spirv-tools/libspirv.hpp>

namespace sennit::vulkan {
namespace {

using namespace kernel;

/// The disassembly of the shader, which must be valid for Vulkan 1.3.
std::string validated(const Function& function) {
  const std::vector<uint32_t> words = emit_spirv(function);
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_3);
  std::string messages;
  tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                               const char* message) { messages += message; });
  std::string assembly;
  EXPECT_TRUE(tools.Disassemble(words, &assembly)) << messages;
  EXPECT_TRUE(tools.Validate(words)) << messages << '\n' << assembly;
  return assembly;
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

TEST(EmitSpirv, BranchyMap) {
  Builder b("map");
  const Expr input = b.parameter(Type::buffer(ElementType::f32));
  const Expr index = b.parameter(index_type);
  const Expr output = b.parameter(Type::buffer(ElementType::f32));
  const Expr slope = b.parameter({ElementType::f32});
  const Expr count = b.parameter(index_type);
  b.if_then(index < count, [&] {
    const Expr x = b.load(input, index);
    const auto negative = [&] {
      return b.branch(x < -3, [&] { return pow(-x, slope); }, [&] { return erf(x) * slope; });
    };
    b.store(output, index, b.branch(x < 0, negative, [&] { return tanh(x); }));
  });

  const std::string assembly = validated(b.finish());
  // The bounds check is the only branch that is left.
  EXPECT_EQ(occurrences(assembly, "OpBranchConditional"), 1);
  EXPECT_EQ(occurrences(assembly, "DescriptorSet 0"), 2);
  for (const char* part : {"Binding 0", "Binding 1", " 1 Offset 8", "BuiltIn GlobalInvocationId",
                           "LocalSize 64 1 1"}) {
    EXPECT_EQ(occurrences(assembly, part), 1) << part;
  }
}

TEST(EmitSpirv, RandomLoopsIfsAndMaskedAccesses) {
  int loops = 0;
  for (uint32_t seed = 0; seed < 100; ++seed) {
    const Function callee = RandomFunction::kernel(seed);
    Builder b("random");
    Exprs arguments;
    for (const Value parameter : callee.body.parameters) {
      arguments.push_back(b.parameter(callee.type_of(parameter)));
    }
    b.store(arguments[1], arguments[0], b.inline_call(callee, arguments)[0]);
    loops += occurrences(validated(b.finish()), "OpLoopMerge");
  }
  EXPECT_GT(loops, 0);
}

TEST(EmitSpirv, EveryOperationAndConversionOnEveryType) {
  using enum ElementType;
  constexpr std::array elements{boolean, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64};
  for (const ElementType element : elements) {
    Builder b("operations");
    const Expr index = b.parameter(index_type);
    const ElementType stored = element == boolean ? u8 : element;
    const Expr buffer = b.parameter(Type::buffer(stored));
    const Expr x = convert(b.load(buffer, index), element);
    const Expr y = convert(b.parameter({stored}), element);
    const auto keep = [&](Expr value) { b.store(buffer, index, convert(value, stored)); };
    for (auto op = Op::add; op != Op::select; op = static_cast<Op>(static_cast<int>(op) + 1)) {
      std::vector<Operand> operands{x, y, x};
      operands.resize(describe(op).least_operands, x);
      if (contains(describe(op).domain, element)) {
        keep(b.apply(op, operands));
      }
    }
    keep(select(index < 3, x, -1));
    for (const ElementType target : elements) {
      keep(convert(x, target));
    }
    validated(b.finish());
  }
}

TEST(EmitSpirv, RefusesOtherTypesByName) {
  const auto emit_with = [](Type type) {
    Builder b("odd");
    b.parameter(index_type);
    b.parameter(type);
    emit_spirv(b.finish());
  };
  EXPECT_FAILURE(unsupported, "odd: the vector type f32x4", emit_with({ElementType::f32, 4}));
  EXPECT_FAILURE(unsupported, "the type bf16", emit_with(Type::buffer(ElementType::bf16)));
  EXPECT_FAILURE(unsupported, "push constant of bool", emit_with(condition_type));
}

} // namespace
} // namespace sennit::vulkan
