// What the generated code looks like, for targets that need not run here.
#include "backend/cpu/backend.hpp"
#include "kernel/moves.hpp"
#include "memory/place.hpp"
#include "optimize/fuse.hpp"
#include "support/run.hpp"

#include <algorithm>
#include <sstream>

namespace sennit::test {
namespace {

using Lines = std::vector<std::string>;

std::string assembly(const Graph& graph, const std::string& target) {
  return new_compiler({.threads = 1, .target = target, .disabled = {"winograd"}})
      ->dump(graph, "assembly");
}

int64_t count(const Lines& lines, const std::vector<std::string_view>& words) {
  return std::ranges::count_if(lines, [&](const std::string& line) {
    return std::ranges::all_of(words, [&](auto word) { return line.find(word) != line.npos; });
  });
}

/// The stretch between two labels that has the most lines with `word`.
Lines busiest_block(const std::string& code, std::string_view word) {
  std::vector<Lines> blocks(1);
  std::istringstream stream(code);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(".L") || line.find("%bb.") != line.npos) {
      blocks.emplace_back();
    }
    blocks.back().push_back(line);
    if (line.starts_with("\tb.") || line.starts_with("\tj") || line.starts_with("\tcb")) {
      blocks.emplace_back();
    }
  }
  return std::ranges::max(blocks, {}, [&](const Lines& block) { return count(block, {word}); });
}

Graph convolution() {
  Net net;
  const NodeId x = net.transpose(net.floats({1, 40, 40, 64}), {0, 3, 1, 2});
  return net.finish({net.transpose(net.leaky(net.convolve(x, 64, 3)), {0, 2, 3, 1})});
}

TEST(Neon, ConvolutionsAccumulateInRegisters) {
  const Lines loop = busiest_block(assembly(convolution(), "neon"), "fmla");
  EXPECT_GE(count(loop, {"fmla\tv", ".4s"}), 16);
  EXPECT_EQ(count(loop, {"[sp"}), 0) << testing::PrintToString(loop);
  EXPECT_EQ(count(loop, {"\tst"}), 0) << testing::PrintToString(loop);
}

TEST(Neon, BranchesBecomeBlends) {
  Net net;
  const Graph graph = net.finish({net.leaky(net.floats({1000}))});
  const Lines loop = busiest_block(assembly(graph, "neon"), "\tfcm");
  EXPECT_GE(count(loop, {"\tfcm", ".4s"}), 1);
  EXPECT_GE(count(loop, {"\tbsl\tv"}) + count(loop, {"\tbit\tv"}) + count(loop, {"\tbif\tv"}), 1)
      << testing::PrintToString(loop);
}

TEST(X86, ATileThatFillsTheRegistersSpillsNothing) {
  Net net;
  const Graph graph =
      net.finish({net.matrix_product(net.floats({200, 128}), net.floats({128, 72}))});
  const Lines loop = busiest_block(assembly(graph, "avx2"), "vfmadd");
  EXPECT_EQ(count(loop, {"vfmadd"}), 12);
  EXPECT_EQ(count(loop, {"(%rsp)", "%ymm"}) + count(loop, {"vmovaps\t%ymm"}), 0)
      << testing::PrintToString(loop);
}

TEST(X86, AnUnrolledTileWithoutPrefetchesSpillsNothing) {
  Net net;
  const NodeId scores = net.matrix_product(net.floats({200, 64}), net.floats({64, 256}));
  const Graph graph =
      net.finish({net.matrix_product(net.softmax(scores, 1), net.floats({256, 64}))});
  const Lines loop = busiest_block(assembly(graph, "avx2"), "vfmadd");
  EXPECT_EQ(count(loop, {"vfmadd"}), 24);
  EXPECT_EQ(count(loop, {"(%rsp)", "%ymm"}), 0) << testing::PrintToString(loop);
}

TEST(X86, PairedSumsStayInTheirRegisters) {
  Net net;
  const NodeId x = net.floats({200, 512});
  const Graph graph = net.finish({net.leaky(net.matrix_product(x, net.weights({512, 768})))});
  const Lines loop = busiest_block(assembly(graph, "zen4"), "vfmadd");
  EXPECT_GE(count(loop, {"vfmadd231ps", "%zmm"}), 48);
  EXPECT_EQ(3 * count(loop, {"vaddps"}), 2 * count(loop, {"vfmadd"}));
  EXPECT_EQ(count(loop, {"(%rsp)", "%zmm"}) + count(loop, {"vmovaps\t%zmm"}), 0)
      << testing::PrintToString(loop);
}

TEST(X86, ConvolutionsAccumulateInTheTargetsRegisters) {
  for (const auto& [target, name] : {std::pair{"avx2", "%ymm"}, {"avx512", "%zmm"}}) {
    const Lines loop = busiest_block(assembly(convolution(), target), "vfmadd");
    EXPECT_GE(count(loop, {"vfmadd", name}), 12);
    EXPECT_EQ(count(loop, {"(%rsp)", name}), 0) << testing::PrintToString(loop);
  }
}

/// The constants of a long epilogue compete with the sums for registers.
TEST(X86, NoEpilogueDisplacesTheSums) {
  cpu::Target target = cpu::find_target("avx512");
  target.features.emplace_back("avx512bf16");
  for (const bool in_bf16 : {false, true}) {
    for (const int64_t outputs : {64, 80, 256}) {
      Net net;
      const NodeId x = net.transpose(net.floats({1, 40, 40, 128}), {0, 3, 1, 2});
      const NodeId y = net.plus(net.convolve(x, outputs), net.weights({outputs, 1, 1}));
      Graph graph = net.finish({net.transpose(net.times(y, net.sigmoid(y)), {0, 2, 3, 1})});
      graph = optimize::fuse(graph, graph::uncached_folder()).value_or(graph);
      const std::string code = cpu::Backend({.target = target, .bf16 = in_bf16}, nullptr)
                                   .dump(graph, memory::place(graph, {}), backend::Form::assembly);
      const std::string_view product = in_bf16 ? "vdpbf16ps" : "vfmadd231ps";
      const Lines loop = busiest_block(code, product);
      EXPECT_GE(count(loop, {product}), 24);
      EXPECT_EQ(count(loop, {"(%rsp)", "%zmm"}) + count(loop, {"vmovaps\t%zmm"}), 0)
          << testing::PrintToString(loop);
    }
  }
}

TEST(X86, Avx2CodeHasNothingOfAvx512) {
  Net net;
  const NodeId x = net.sigmoid(net.convolve(net.floats({1, 3, 20, 20}), 21, 3));
  const std::string code =
      assembly(net.finish({net.softmax(net.max_pool(x), 1), net.convert(x, bf16)}), "avx2");
  EXPECT_NE(code.find("%ymm"), code.npos);
  EXPECT_EQ(code.find("%zmm"), code.npos);
  EXPECT_EQ(code.find("%k"), code.npos);
}

using kernel::Expr;

/// Whether a loop that does `body` with (source, target, counter) is a copy.
bool is_copy(const std::function<void(kernel::Builder&, Expr, Expr, Expr)>& body) {
  kernel::Builder b("kernel");
  const Expr source = b.parameter(kernel::Type::buffer(i64));
  const Expr target = b.parameter(kernel::Type::buffer(i64));
  b.loop(0, b.parameter(kernel::index_type), 1, [&](Expr i) { body(b, source, target, i); });
  return kernel::only_moves_elements(b.finish());
}

TEST(Copies, MoveLoadedElementsAndConstants) {
  EXPECT_TRUE(
      is_copy([](auto& b, Expr from, Expr to, Expr i) { b.store(to, i, b.load(from, i * 3)); }));
  EXPECT_TRUE(is_copy([](auto& b, Expr from, Expr to, Expr i) {
    const Expr vector = b.load(from, i, 4);
    b.store(to, i * 2, select(i < 5, shuffle(vector, vector, {3, 0}), 7));
  }));
}

TEST(Copies, NeitherComputeNorSteerByWhatTheyLoad) {
  EXPECT_FALSE(
      is_copy([](auto& b, Expr from, Expr to, Expr i) { b.store(to, i, -b.load(from, i)); }));
  EXPECT_FALSE(is_copy(
      [](auto& b, Expr from, Expr to, Expr i) { b.store(to, i, b.load(from, b.load(from, i))); }));
  EXPECT_FALSE(
      is_copy([](auto& b, Expr from, Expr to, Expr i) { b.store(to, b.load(from, i), i); }));
  EXPECT_FALSE(is_copy([](auto& b, Expr from, Expr to, Expr i) {
    b.store(to, i, select(b.load(from, i) < 0, b.load(from, i), 0));
  }));
  EXPECT_FALSE(is_copy([](auto& b, Expr from, Expr to, Expr i) {
    b.if_then(b.load(from, i) < 0, [&] { b.store(to, i, b.load(from, i)); });
  }));
}

TEST(Copies, IncludeAMapThatChangesNothing) {
  Net net;
  const NodeId same =
      net.map("identity", {net.floats({5, 7})}, [](const kernel::Exprs& x) { return x[0]; });
  EXPECT_EQ(expect_right(net.finish({same}), 0).copies.size(), 1);
}

} // namespace
} // namespace sennit::test
