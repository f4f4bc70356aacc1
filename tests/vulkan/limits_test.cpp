// Kernels keep within a device's limits, or name the one that is in their way.
#include "base/failure.hpp"
#include "support/vulkan.hpp"

namespace sennit::test {
namespace {

using kernel::Expr;
using kernel::Exprs;

/// The loader checks every dispatch against these.
void shrink_further(vulkan::Target& target) {
  target.most_buffer_bytes = 4096;
  target.most_groups = {2, 1, 1};
  target.push_constant_bytes = 12;
}

pipeline::Compiler& cramped(bool gpu_tiles = true) {
  return vulkan_compiler({.gpu_tiles = gpu_tiles, .small_limits = true, .adjust = shrink_further});
}

TEST(BufferRange, DividesTheBatch) {
  Net net;
  const NodeId x = net.convolve(net.floats({4, 4, 8, 8}), 8, 3);
  expect_right(net.finish({net.softmax(net.plus(net.max_pool(x), x), 1)}), network_tolerance,
               cramped());
}

TEST(BufferRange, DividesTheRowsOfOneImageWithTheirHalo) {
  Net net;
  const NodeId x = net.transpose(net.floats({1, 37, 12, 4}), {0, 3, 1, 2});
  const graph::WindowAxis strided{3, 2, 2, 2, 1};
  const NodeId y = net.convolution(net.leaky(x), net.weights({4, 4, 3, 3}, 36), {strided, strided});
  expect_right(net.finish({net.transpose(net.max_pool(x), {0, 2, 3, 1}), y}), network_tolerance,
               cramped(false));
}

TEST(BufferRange, DividesWeights) {
  Net net;
  const NodeId y = net.matrix_product(net.floats({2, 40}), net.weights({40, 48}, 40));
  expect_right(net.finish({net.plus(y, net.weights({48}))}), sum_tolerance(40), cramped());
}

TEST(BufferRange, IsNamedWhereNothingCanBeDivided) {
  Net net;
  const Graph graph =
      net.finish({net.named("wide", [&] { return net.softmax(net.floats({2000}), 0); })});
  EXPECT_FAILURE(resource, "node 'wide': it needs 8000 bytes of one tensor",
                 cramped().compile(graph));
  EXPECT_FAILURE(resource, "binds 4096 (maxStorageBufferRange)", cramped().compile(graph));
}

TEST(BufferCount, RootsOfTheArenaAndConstantsShareBindings) {
  Net net;
  const NodeId x = net.floats({1, 4, 4, 4});
  NodeIds operands{x};
  for (const int64_t taps : {2, 3, 4}) {
    operands.push_back(net.max_pool(operands.back(), taps));
  }
  operands.insert(operands.end(), {net.weights({4, 1, 1}), net.weights({4, 1}), net.weights({4})});
  const NodeId y = net.map("mix", operands, [](const Exprs& e) {
    return e[0] * e[4] + e[1] * e[5] + e[2] * e[6] + e[3];
  });
  expect_right(net.finish({y}), network_tolerance, cramped());
}

TEST(BufferCount, IsNamed) {
  Net net;
  const NodeIds inputs{net.floats({3}), net.floats({3}), net.floats({3}), net.floats({3})};
  const Graph graph = net.finish(
      {net.map("sum", inputs, [](const Exprs& e) { return e[0] + e[1] + e[2] + e[3]; })});
  EXPECT_FAILURE(resource, "it needs 5 buffers", cramped().compile(graph));
}

TEST(Coordinates, BeyondI32AreRefusedRatherThanWrapped) {
  constexpr int64_t length = (int64_t{1} << 32) + 5;
  Net row;
  const NodeId sum = row.reduce(row.broadcast(row.floats({1}), {length}), {0}, graph::Reducer::sum);
  EXPECT_FAILURE(resource, "steps through 4294967301 elements",
                 vulkan_compiler().compile(row.finish({sum})));

  Net window;
  const NodeId x = window.broadcast(window.floats({1}), {1, 1 << 12, 1 << 10, 1 << 10});
  const graph::WindowAxis all{1 << 10};
  const NodeId y = window.convolution(x, x, {all, all});
  EXPECT_FAILURE(resource, "each sum has 4294967296 terms",
                 vulkan_compiler().compile(window.finish({y})));
}

TEST(Allocations, OneThatIsTooLargeIsRefusedBeforeAnyStepIsDivided) {
  Net net;
  const Graph graph = net.finish({net.leaky(net.floats({1 << 18, 1 << 18}))});
  EXPECT_FAILURE(resource, "cannot allocate 274877906944 bytes for an ",
                 vulkan_compiler().compile(graph));
}

Graph shader_with(int64_t group_size, int64_t shared_words, int64_t rounds) {
  kernel::Builder b("demanding");
  Exprs ids;
  for (int i = 0; i < 6; ++i) {
    ids.push_back(b.parameter({i32}));
  }
  const Expr result = b.parameter(kernel::Type::buffer(i32));
  const Expr shared = b.allocate(kernel::AddressSpace::workgroup, i32, shared_words);
  b.scatter(shared, ids[3], ids[3]);
  b.barrier();
  const Exprs first{b.gather(shared, ids[3] ^ 1)};
  const auto scramble = [](Expr, const Exprs& x) { return Exprs{x[0] * 69069 + 1}; };
  b.scatter(result, ids[3], b.loop(0, rounds, 1, first, scramble)[0]);
  Net net;
  return net.finish(net.shader({.function = std::make_shared<kernel::Function>(b.finish()),
                                .group_size = {group_size, 1, 1},
                                .buffers = {0},
                                .outputs = {{{i32, {group_size}}}}},
                               {}));
}

TEST(Workgroups, TheirLimitsAreNamed) {
  expect_right(shader_with(128, 4096, 3), 0, cramped());
  EXPECT_FAILURE(resource, "has 130 invocations", cramped().compile(shader_with(130, 130, 3)));
  EXPECT_FAILURE(resource, "maxComputeSharedMemorySize",
                 cramped().compile(shader_with(2, 4097, 3)));
}

void cap_loops(vulkan::Target& target) {
  target.most_iterations = 65535;
}

TEST(Loops, KeepWithinACapOrAreRefused) {
  pipeline::Compiler& capped = vulkan_compiler({.adjust = cap_loops});
  Net net;
  const NodeId sum = net.reduce(net.input({i32, {300'001}}), {0}, graph::Reducer::sum);
  expect_right(net.finish({sum}), 0, capped);
  EXPECT_FAILURE(resource, "stops after 65535", capped.compile(shader_with(2, 2, 66'000)));

  Net open;
  const NodeId counts = open.map("halve", {open.input({i32, {4}})}, [](const Exprs& x) {
    return x[0].builder->repeat({x[0]},
                                [](const Exprs& n) { return Exprs{n[0] > 1, n[0] / 2}; })[0];
  });
  EXPECT_FAILURE(resource, "silently end after 65535", capped.compile(open.finish({counts})));
}

TEST(Loops, AreNotCutShortWhereNoCapIsKnown) {
  expect_right(shader_with(2, 2, 70'001), 0, vulkan_compiler());
}

TEST(Features, AreNamedWhenMissing) {
  const auto convert = [](ElementType element) {
    Net net;
    vulkan_compiler({.bare = true}).compile(net.finish({net.convert(net.floats({3}), element)}));
  };
  EXPECT_FAILURE(resource, "shaderInt16 and storageBuffer16BitAccess", convert(i16));
  EXPECT_FAILURE(resource, "shaderFloat16", convert(f16));
  EXPECT_FAILURE(resource, "shaderFloat64", convert(f64));
}

TEST(Features, NoneIsNeededForFloatsOrForRescaling) {
  Net net;
  const NodeId x = net.max_pool(net.sigmoid(net.convolve(net.floats({1, 4, 6, 6}), 4, 3)));
  const NodeId high =
      net.map("rescale", {net.input({i32, {9}}), net.input({i32, {9}})}, [](const Exprs& e) {
        return convert((convert(e[0], i64) * convert(e[1], i64)) >> 32, i32);
      });
  expect_right(net.finish({net.softmax(net.reshape(x, {2, 72}), 1), high}), network_tolerance,
               vulkan_compiler({.gpu_tiles = true, .small_limits = true, .bare = true}));
}

} // namespace
} // namespace sennit::test
