// SPIR-V data graphs: their interface, their constants, their encodings, and TOSA's rules.
#include "import/lowering.hpp"
#include "io/bytes.hpp"
#include "io/file_bytes.hpp"
#include "spirv/binary.hpp"

#include <algorithm>

namespace sennit::import {
namespace {

const Tensor picture = counting({1, 2, 2, 1});

std::string assembly() {
  const auto file = io::map_file(SENNIT_TEST_DIR "/two_graphs.spvasm");
  return std::string(io::as_text(file.bytes));
}

std::string replaced(std::string content, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = content.find(from, at)) != std::string::npos; at += to.size()) {
    content.replace(at, from.size(), to);
  }
  return content;
}

std::string binary() {
  const spirv::Words words = spirv::assemble(assembly());
  return std::string(io::as_text(std::as_bytes(std::span(words))));
}

/// With every graph constant being 1.
graph::Graph lower_entry(const std::string& content, const std::string& entry_point) {
  const auto source = load_string(content, entry_point);
  const std::vector types(source->info().inputs.size(), picture.type());
  return lower(*source, types, {{7, graph::Constant::of(counting({1}))}});
}

void expect_convolves(const std::string& content) {
  const Tensor result = graph::evaluate(lower_entry(content, "convolve"), {picture})[0];
  EXPECT_EQ(floats_of(result), (Floats{65, 7, 44, 5}));
}

TEST(SpirvGraph, DescribesAnEntryPoint) {
  const ModelInfo info = load_string(assembly(), "exchange")->info();
  EXPECT_EQ(info.format, "spirv-graph");
  EXPECT_EQ(join(info.entry_points), "convolve, exchange");
  ASSERT_EQ(info.inputs.size(), 2);
  ASSERT_EQ(info.outputs.size(), 2);
  EXPECT_EQ(info.inputs[0].name, "picture");
  EXPECT_EQ(info.inputs[1].name, "input_1");
  EXPECT_EQ(info.outputs[0].name, "output_0");
  EXPECT_EQ(to_string(info.inputs[1]), "f32[1x2x2x1]");
  EXPECT_EQ(info.inputs[1].binding.value().set, 1);
  EXPECT_EQ(info.inputs[1].binding.value().binding, 5);
  EXPECT_EQ(info.operators.at("AVG_POOL2D"), 2);
  EXPECT_TRUE(info.constants.empty());
  EXPECT_EQ(load_string(assembly(), "convolve")->info().constants.at(7).name, "constant_7");
}

TEST(SpirvGraph, NeedsTheNameOfOneOfSeveralEntryPoints) {
  EXPECT_EQ(load_string(assembly())->info().entry_points.size(), 2);
  for (const std::string name : {"", "main"}) {
    EXPECT_TRUE(
        fails(ErrorKind::invalid, "convolve, exchange", [&] { lower_entry(assembly(), name); }));
  }
}

TEST(SpirvGraph, ConnectsInputsAndOutputsByIndex) {
  const Tensor zeros(picture.type());
  const auto outputs = graph::evaluate(lower_entry(assembly(), "exchange"), {zeros, picture});
  EXPECT_EQ(floats_of(outputs[0]), (Floats{3.25, 3.5, 3.75, 4}));
  EXPECT_EQ(floats_of(outputs[1]), floats_of(zeros));
}

TEST(SpirvGraph, ReadsEveryEncoding) {
  expect_convolves(assembly());
  expect_convolves("\xEF\xBB\xBF" + replaced(assembly(), "\n", "\r\n"));
  expect_convolves(replaced(assembly(), "\n", "\r"));
  std::string words = binary();
  expect_convolves(words);
  for (auto word = words.begin(); word != words.end(); word += 4) {
    std::reverse(word, word + 4);
  }
  expect_convolves(words);
}

TEST(SpirvGraph, ConvolvesHalfFloats) {
  const std::string halves =
      replaced(replaced(assembly(), "OpTypeFloat 32", "OpTypeFloat 16"), "OpCapability Shader",
               "OpCapability Shader\nOpCapability Float16");
  Tensor ones(ElementType::f16, {1, 2, 2, 1});
  std::ranges::fill(ones.values<std::uint16_t>(), 0x3c00);
  const graph::Constant bias = graph::Constant::of(Tensor(ElementType::f16, {1}));
  const graph::Graph graph = lower(*load_string(halves, "convolve"), {ones.type()}, {{7, bias}});
  const Tensor result = graph::evaluate(graph, {ones})[0];
  EXPECT_EQ(result.type(), ones.type());
  EXPECT_EQ(floats_of(result), (Floats{22, 2, 11, 1}));
}

TEST(SpirvGraph, ALocalBoundAsksForExactSums) {
  const auto is_exact = [](const std::string& content) {
    return std::ranges::any_of(lower_entry(content, "convolve").nodes, [](const graph::Node& node) {
      return node.is<graph::Convolution>() && node.as<graph::Convolution>()->exact_sum;
    });
  };
  EXPECT_TRUE(is_exact(assembly()));
  EXPECT_FALSE(is_exact(replaced(assembly(), "OpConstantTrue", "OpConstantFalse")));
}

TEST(SpirvGraph, RefusesWhatBreaksTheRulesOfTosa) {
  struct Breach {
    std::string entry_point, from, to, cause;
  };
  const std::vector<Breach> breaches{
      {"convolve", "CONV2D %pad %ones", "CONV2D %pad %twos", "must cover the 3 padded rows"},
      {"convolve", "CONV2D %pad", "CONV2D %ones", "'pad' is i32[2], expected a list of 4"},
      {"convolve", "%Pair %i1\n", "%Pair %i0\n", "'dilation' holds 0, expected at least 1"},
      {"convolve", "%Quad %i0", "%Quad %i1", "declared as f32[1x2x2x1], but is f32[1x3x2x1]"},
      {"convolve", "%i3 %yes", "%i2 %yes",
       "node 'filter' (CONV2D): 'acc_type' holds f16, expected f32"},
      {"convolve", "%weights %bias", "%plane %bias", "'weight' is f32[2x2x1], expected 4 axes"},
      {"convolve", "%weights %bias", "%weights %two_zeros", "'bias' has 2 elements"},
      {"convolve", "%weights %bias", "%weights %twos", "'bias' holds i32, expected f32"},
      {"convolve", "%bias %zero", "%bias %one", "'input_zp' is 1, but must be 0"},
      {"exchange", "%b %zero %zero", "%b %zero %ten", "'output_zp' is 10, but must be 0"},
      {"exchange", "AVG_POOL2D %twos", "AVG_POOL2D %ones", "less than the kernel's 1"},
      {"exchange", "OpGraphSetOutputARM %a %i1", "", "never sets the output 'output_1'"},
      {"exchange", "OpTypeBool", "OpTypeBoolean", "line 22"},
  };
  for (const Breach& breach : breaches) {
    EXPECT_TRUE(fails(ErrorKind::invalid, breach.cause, [&] {
      lower_entry(replaced(assembly(), breach.from, breach.to), breach.entry_point);
    }));
  }
}

TEST(SpirvGraph, RefusesEveryTruncation) {
  const std::string whole = binary();
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_TRUE(fails(ErrorKind::invalid, "truncated", [&] { load_string(whole.substr(0, size)); }))
        << size;
  }
}

} // namespace
} // namespace sennit::import
