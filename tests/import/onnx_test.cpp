// What the ONNX importer promises beyond values: sharing, names, and surviving damaged files.
#include "import/lowering.hpp"
#include "import/onnx/operators.hpp"
#include "import/onnx/resampling.hpp"
#include "io/bytes.hpp"
#include "support/onnx.hpp"

#include <algorithm>
#include <fstream>
#include <random>

namespace sennit::import {
namespace {

using namespace test::onnx;

Tensor parse_tensor(const std::string& message) {
  const auto owner = std::make_shared<const std::string>(message);
  return io::parse_onnx_tensor(std::as_bytes(std::span(*owner)), owner);
}

TensorType f32(const Shape& shape) {
  return {ElementType::f32, shape};
}

const graph::Constant& first_constant(const graph::Graph& graph) {
  const auto is_constant = [](const graph::Node& each) { return each.is<graph::Constant>(); };
  return *std::ranges::find_if(graph.nodes, is_constant)->as<graph::Constant>();
}

TEST(OnnxTensor, ReadsTypedListsPackedOrNot) {
  const std::string two = field(1, 2);
  EXPECT_EQ(floats_of(parse_tensor(two + field(2, 1) + field(4, bytes_of(counting({2}))))),
            (Floats{1, 2}));
  EXPECT_EQ(floats_of(parse_tensor(two + field(2, 7) + field(7, -5) + field(7, 6))),
            (Floats{-5, 6}));
  EXPECT_EQ(floats_of(parse_tensor(two + field(2, 10) + field(5, varint(0x3c00) + varint(0xc000)))),
            (Floats{1, -2}));
  // 8-bit floats, more of them than fit into what an allocation is rounded up to.
  const std::string codes(200, '\x38');
  EXPECT_EQ(bytes_of(parse_tensor(field(1, 200) + field(2, 17) + field(5, codes))), codes);
  EXPECT_EQ(bytes_of(parse_tensor(field(2, 9) + field(9, "\x07"))), "\x01");
}

TEST(OnnxTensor, IsAlignedWhereverItLies) {
  const Tensor expected = counting({5000});
  for (const std::string name : {"a", "ab", "abc", "abcd"}) {
    const Tensor tensor = parse_tensor(raw_tensor(name, expected));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensor.data()) % sizeof(float), 0);
    EXPECT_EQ(bytes_of(tensor), bytes_of(expected));
  }
}

TEST(OnnxTensor, ChecksItsSizeBeforeAllocating) {
  const std::string huge = field(1, int64_t{1} << 50);
  for (const int type : {1, 7}) {
    EXPECT_TRUE(
        fails(ErrorKind::invalid, "but has 0", [&] { parse_tensor(huge + field(2, type)); }));
  }
  EXPECT_TRUE(fails(ErrorKind::unsupported, "string", [] { parse_tensor(field(2, 8)); }));
}

TEST(Onnx, LargeWeightsStayInTheFileAtAnyAlignment) {
  const Tensor weights = counting({2, 4000});
  std::set<std::uintptr_t> misalignments;
  for (const std::string name : {"a", "ab", "abc", "abcd"}) {
    const auto source =
        load_string(model(field(5, raw_tensor(name, weights)) + node("MatMul", {"x", name}, "y")));
    const graph::Graph graph = lower(*source, {f32({2})});
    misalignments.insert(reinterpret_cast<std::uintptr_t>(first_constant(graph).storage.data()) %
                         4);
    EXPECT_EQ(floats_of(graph::evaluate(graph, {counting({2})})[0]).back(), 4000 + 2 * 8000);
  }
  EXPECT_EQ(misalignments.size(), 4);
}

TEST(Onnx, WeightsKeepTheirIdentityAcrossShapes) {
  const std::string weights = raw_tensor("w", counting({20, 20}));
  const std::string as_node = node("Constant", {}, "w", attribute("value", 4, field(5, weights)));
  for (const std::string& definition : {field(5, weights), as_node}) {
    const auto source = load_string(model(definition + node("MatMul", {"x", "w"}, "y")));
    const graph::Graph one = lower(*source, {f32({1, 20})});
    const graph::Graph three = lower(*source, {f32({3, 20})});
    EXPECT_EQ(first_constant(one).identity, first_constant(three).identity);
    EXPECT_EQ(first_constant(one).storage.data(), first_constant(three).storage.data());
  }
}

/// Scales the rows of a matrix to a mean square of 1.
std::string normalizing_model() {
  const std::string two = node("Constant", {}, "two", attribute("value_int", 2, field(3, 2)));
  const std::string axes = attribute("axes", 7, field(8, -1));
  return model(two + node("Pow", {"x", "two"}, "squares", field(3, "power")) +
               node("ReduceMean", {"squares"}, "average", axes) +
               node("Sqrt", {"average"}, "norm") + node("Div", {"x", "norm"}, "y"));
}

TEST(Onnx, NamesNodesAndElementFunctions) {
  std::vector<std::string> maps;
  for (const graph::Node& each : lower(*load_string(normalizing_model()), {f32({2, 3})}).nodes) {
    if (const auto* map = each.as<graph::Map>()) {
      maps.push_back(each.name + ":" + map->function->name);
    }
  }
  EXPECT_EQ(join(maps), "power:square, average:mean, norm:square_root, y:divide");
}

TEST(Onnx, RefusesEveryTruncation) {
  const std::string whole = normalizing_model();
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_TRUE(
        fails(ErrorKind::invalid, "truncated", [&] { load_string(whole.substr(0, size)); }));
  }
}

TEST(Onnx, BlamesTheFileForAnyDamage) {
  std::mt19937 random(1);
  int lowered = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged = normalizing_model();
    damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      const auto source = load_string(damaged);
      if (source->info().unsupported_operators.empty() && source->info().inputs.size() == 1) {
        lower(*source, {f32({2, 3})});
        ++lowered;
      }
    } catch (const Error& error) {
      ASSERT_NE(error.kind(), ErrorKind::internal) << error.what();
    }
  }
  EXPECT_GT(lowered, 0);
}

TEST(Onnx, RefusesAnOutputWithoutAName) {
  const std::string graph = field(11, floats_named("")) + field(12, floats_named(""));
  EXPECT_TRUE(fails(ErrorKind::invalid, "has no name", [&] { load_string(model_of(graph)); }));
}

TEST(Onnx, BoundsTheNestingOfSubgraphs) {
  std::string graph;
  for (int depth = 0; depth < 1000; ++depth) {
    graph = node("If", {"x"}, "y", attribute("then_branch", 5, field(6, graph)));
  }
  EXPECT_TRUE(fails(ErrorKind::invalid, "nest deeper", [&] { load_string(model(graph)); }));
}

TEST(Onnx, ResizingPicksTheRightElementsBeyondTheWholeNumbersOfF32) {
  const onnx::ResampledAxis axis{
      .input = (1 << 25) + 2, .output = 2, .scale = 1.0 / ((1 << 24) + 1)};
  graph::Builder builder{graph::uncached_folder()};
  const graph::NodeId table =
      onnx::make_tables(builder, {.rounding = onnx::Rounding::half_up}, axis).indices;
  const Tensor indices = graph::evaluate(builder.finish({table}), {})[0];
  EXPECT_EQ(indices.values<std::int32_t>()[1], (1 << 24) + 1);
}

std::string operator_table() {
  std::string table = "| Family | Operators |\n|---|---|\n";
  for (const onnx::Family& family : onnx::families()) {
    table += text("| ", family.title, " |");
    for (const auto& [name, lowering] : family.operators()) {
      table += text(" `", name.substr(name.rfind('.') + 1), "`");
    }
    table += " |\n";
  }
  return table;
}

TEST(Onnx, TheDocumentationHasTheTableOfOperators) {
  std::ostringstream page;
  page << std::ifstream(SENNIT_TEST_DIR "/../../docs/operators.md").rdbuf();
  EXPECT_NE(page.str().find(operator_table() + "\n"), std::string::npos) << "The table must be:\n"
                                                                         << operator_table();
}

} // namespace
} // namespace sennit::import
