// Running programs: threads, the thread pool, the denormal mode and the ends of tensors.
#include "base/denormals.hpp"
#include "base/error.hpp"
#include "base/failure.hpp"
#include "base/thread_count.hpp"
#include "base/thread_pool.hpp"
#include "evaluate/evaluate.hpp"
#include "support/run.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <latch>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace sennit::test {
namespace {

/// One of each kernel, all reading the input and writing outputs, with tails on every axis.
Graph every_kernel(const Shape& image, const Axes& order) {
  Net net;
  const NodeId x = net.transpose(net.floats(permuted(image, order)), inverse(order));
  const int64_t channels = image[1];
  const NodeId picks = net.constant(tensor_of(i32, {3}, {-1, 0, -1}));
  const Tensor ends = tensor_of(i32, {3, 1}, {0, 2, 0});
  NodeIds outputs{
      net.convolve(x, 37),
      net.plus(net.convolve(x, channels, 3), x),
      net.convolution(x, net.weights({channels, 1, 3, 3}, 9), same_window(3), channels),
      net.matrix_product(x, net.transpose(x, {0, 1, 3, 2})),
      net.max_pool(x),
      net.reduce(x, {2, 3}, graph::Reducer::sum),
      net.softmax(x, 1),
      net.normalize(x, 3, 0.01F),
      net.resize(x, {ends, ends}),
      net.gather(x, picks, 1),
      net.convert(net.times(x, net.number(100)), i8),
      net.transpose(x, {3, 2, 1, 0}),
  };
  for (NodeId& output : outputs) {
    output = net.transpose(output, order);
  }
  return net.finish(outputs);
}

TEST(Kernels, TouchNothingBeyondTheirTensors) {
  for (const Axes& order : {Axes{0, 1, 2, 3}, Axes{0, 2, 3, 1}}) {
    for (const Shape& image : {Shape{1, 3, 3, 3}, Shape{2, 51, 21, 19}}) {
      const Graph graph = every_kernel(image, order);
      const Tensors inputs = inputs_for(graph);
      const Tensors expected = graph::evaluate(graph, inputs);
      for (const std::string& target : runnable_targets()) {
        for (const GuardSide side : {GuardSide::before, GuardSide::after}) {
          const Outcome outcome =
              run(shared_compiler({.threads = 2, .target = target}), graph, inputs, side);
          EXPECT_TRUE(agree(outcome.outputs, expected, network_tolerance)) << target;
        }
      }
    }
  }
}

TEST(Kernels, GiveTheSameBitsOnAnyNumberOfThreads) {
  const Graph graph = every_kernel({2, 67, 33, 29}, {0, 2, 3, 1});
  const Tensors inputs = inputs_for(graph);
  const Tensors alone = run(*new_compiler({.threads = 1}), graph, inputs).outputs;
  for (const int threads : {2, 3}) {
    EXPECT_TRUE(agree(run(*new_compiler({.threads = threads}), graph, inputs).outputs, alone));
  }
}

TEST(Kernels, KeepDenormalsWhateverTheCallersMode) {
  Net net;
  const NodeId x = net.floats({1 << 18});
  const Graph graph = net.finish({net.times(x, x)});
  const Tensor tiny(f32, {1 << 18});
  std::ranges::fill(tiny.values<float>(), 0x1p-70F);
  const Tensor squares(tiny.type());
  std::ranges::fill(squares.values<float>(), 0x1p-140F);
  for (const bool flushes : {false, true}) {
    const DenormalMode mode(flushes);
    EXPECT_TRUE(agree(run(shared_compiler({.threads = 2}), graph, {tiny}).outputs, {squares}));
    const volatile float factor = 0x1p-70F;
    const volatile float product = factor * factor;
    EXPECT_EQ(std::bit_cast<uint32_t>(static_cast<float>(product)) == 0, flushes);
  }
}

TEST(Kernels, OfProductsFlushDenormals) {
  Net net;
  const Graph graph = net.finish({net.convolve(net.floats({1, 16, 8, 8}), 16)});
  const Tensor tiny(f32, {1, 16, 8, 8});
  std::ranges::fill(tiny.values<float>(), 0x1p-130F);
  EXPECT_TRUE(agree(run(shared_compiler(), graph, {tiny}).outputs,
                    run(shared_compiler(), graph, {Tensor(tiny.type())}).outputs));

  const volatile float factor = 0x1p-70F;
  EXPECT_NE(std::bit_cast<uint32_t>(factor * factor), 0);
}

bool visits_each_index_once(size_t count, int threads) {
  std::vector<std::atomic<int>> visits(count);
  parallel_for(count, threads,
               [&](size_t index, int worker) { visits[index] += worker < threads ? 1 : 2; });
  return std::ranges::all_of(visits, [](const auto& each) { return each == 1; });
}

/// Returns only if `threads` threads are inside at once.
void meet(int threads) {
  std::latch arrived(threads);
  parallel_for(threads, threads, [&](size_t, int) { arrived.arrive_and_wait(); });
}

TEST(ThreadPool, VisitsEachIndexOnce) {
  for (const size_t count : {0, 1, 2, 1000}) {
    for (const int threads : {1, 2, 5}) {
      EXPECT_TRUE(visits_each_index_once(count, threads));
    }
  }
}

TEST(ThreadPool, RethrowsWhatAWorkerThrowsAndGoesOn) {
  std::latch arrived(2);
  EXPECT_FAILURE(invalid, "worker 1", parallel_for(2, 2, [&](size_t, int worker) {
                   arrived.arrive_and_wait();
                   require(worker == 0, "worker ", worker);
                 }));
  meet(3);
}

TEST(ThreadPool, ServesConcurrentAndNestedTeams) {
  std::atomic<int> right = 0;
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      parallel_for(100, 3, [&](size_t, int) { right += visits_each_index_once(50, 2); });
    });
  }
  callers.clear();
  EXPECT_EQ(right, 400);
}

TEST(ThreadPool, HasWorkersAfterAFork) {
  meet(3);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    meet(3);
    _exit(visits_each_index_once(1000, 3) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(ThreadCount, ComesFromTheCallerOrElseTheEnvironment) {
  setenv("SENNIT_THREADS", "7", 1);
  EXPECT_EQ(choose_thread_count(3), 3);
  EXPECT_EQ(choose_thread_count(0), 7);
  setenv("SENNIT_THREADS", "7x", 1);
  EXPECT_FAILURE(invalid, "not '7x'", choose_thread_count(0));
  unsetenv("SENNIT_THREADS");
  EXPECT_GE(choose_thread_count(0), 1);
  EXPECT_LE(choose_thread_count(0), std::thread::hardware_concurrency());
  EXPECT_FAILURE(invalid, "not -1", choose_thread_count(-1));
}

} // namespace
} // namespace sennit::test
