// Running a plan in the caller's buffers.
#include "api/models.hpp"
#include "base/failure.hpp"
#include "runtime/validate.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>
#include <sys/wait.h>
#include <unistd.h>

namespace {

std::atomic<long> allocations = 0;

} // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(std::max<std::size_t>(bytes, 1));
}

void* operator new(std::size_t bytes) {
  if (void* block = operator new(bytes, std::nothrow)) {
    return block;
  }
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept {
  std::free(block);
}

void operator delete(void* block, std::size_t) noexcept {
  std::free(block);
}

namespace sennit::test {
namespace {

class Running : public testing::Test {
protected:
  CompiledModel compiled = compile(network(), {.threads = 2});
  Tensors inputs{image(2, 48, 40)};
  Plan plan = compiled.prepare({inputs[0].shape()});
  Tensors outputs{plan.outputs().begin(), plan.outputs().end()};
  Execution execution{plan};
};

TEST_F(Running, WritesTheCallersBuffersWhateverCameBefore) {
  execution.run(Tensors{image(2, 48, 40, 1)}, outputs);
  execution.poison();
  execution.run(inputs, outputs);
  EXPECT_TRUE(agree(outputs, compiled.run(inputs)));
}

TEST_F(Running, UsesTheCallersArena) {
  const Tensor memory(ElementType::u8, {static_cast<int64_t>(plan.explain().arena_bytes) + 1});
  const std::span all = memory.values<std::byte>();
  Execution(plan, all).run(inputs, outputs);
  EXPECT_TRUE(agree(outputs, compiled.run(inputs)));
  EXPECT_NE(std::ranges::max(all), std::byte{0});
  EXPECT_FAILURE(invalid, "the arena: expected", Execution(plan, all.first(64)));
  EXPECT_FAILURE(invalid, "a multiple of 64", Execution(plan, all.subspan(1)));
}

TEST_F(Running, TakesBuffersAtAnyAddress) {
  const auto misaligned = [](const Tensor& tensor) {
    const auto block = std::make_shared<std::vector<std::byte>>(tensor.bytes() + 1);
    std::memcpy(block->data() + 1, tensor.data(), tensor.bytes());
    return Tensor::borrow(tensor.type(), block->data() + 1, block);
  };
  outputs = {misaligned(outputs[0]), misaligned(outputs[1])};
  execution.run(Tensors{misaligned(inputs[0])}, outputs);
  EXPECT_TRUE(agree(outputs, compiled.run(inputs)));
}

TEST_F(Running, AllocatesNothing) {
  const long before = allocations;
  ASSERT_GT(before, 0);
  execution.run(inputs, outputs);
  const Cancellation cancellation;
  execution.run(inputs, outputs, {.cancellation = &cancellation});
  EXPECT_EQ(allocations, before);
}

/// Compiling one step needs no workers, and no other test asks for this many.
TEST(FirstRun, AllocatesNothingEither) {
  const Tensors inputs{Tensor(f32, {1 << 20})};
  const Tensors outputs{Tensor(f32, {1 << 20})};
  Execution execution(
      compile(model_from(layer("Neg", {"x"}, "y")), {.threads = 9}).prepare({{1 << 20}}));
  const long before = allocations;
  execution.run(inputs, outputs);
  EXPECT_EQ(allocations, before);
}

TEST(FirstRun, AllocatesNothingForChecksAndRandomNumbers) {
  const Tensors inputs{Tensor(f32, {2, 3})};
  const Tensors outputs{Tensor(f32, {2, 3})};
  Execution execution(
      compile(model_from(look_up("x", "a") + layer("RandomUniformLike", {"x"}, "b") +
                         layer("Add", {"a", "b"}, "y")))
          .prepare({{2, 3}}));
  const long before = allocations;
  execution.run(inputs, outputs);
  EXPECT_EQ(allocations, before);
}

TEST_F(Running, GoesOnInAForkedChild) {
  const Tensors expected = compiled.run(inputs);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    execution.run(inputs, outputs);
    _exit(agree(outputs, expected) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST_F(Running, ProfilesEachStep) {
  const std::vector<StepTime> times = execution.profile(inputs, outputs);
  ASSERT_EQ(times.size(), plan.explain().steps.size());
  for (size_t i = 1; i < times.size(); ++i) {
    EXPECT_NEAR(times[i].start_ms, times[i - 1].start_ms + times[i - 1].duration_ms, 1e-6);
  }
  EXPECT_GT(times.back().start_ms, 0);
  EXPECT_TRUE(agree(outputs, compiled.run(inputs)));
}

TEST_F(Running, RefusesOtherTypesThanThePlans) {
  EXPECT_FAILURE(invalid, "input 'x': the plan is for f32[2x3x48x40], but got f32[2x3x40x48]",
                 execution.run(Tensors{image(2, 40, 48)}, outputs));
  EXPECT_FAILURE(invalid, "expected 2 outputs, but got 1",
                 execution.run(inputs, Tensors{outputs[0]}));
  outputs[1] = Tensor(i32, outputs[1].shape());
  EXPECT_FAILURE(invalid, "output 'y': the plan is for f32[2x20x1x1], but got i32[2x20x1x1]",
                 execution.run(inputs, outputs));
}

TEST_F(Running, RefusesOutputsThatOverlapAndTakesNeighbours) {
  const Tensor block(u8, {static_cast<int64_t>(outputs[0].bytes() + outputs[1].bytes())});
  const auto run_with_y_at = [&](std::byte* address) {
    execution.run(inputs, Tensors{Tensor::borrow(outputs[0].type(), block.data()),
                                  Tensor::borrow(outputs[1].type(), address)});
  };
  EXPECT_FAILURE(invalid, "output 'y' shares memory", run_with_y_at(inputs[0].data() + 64));
  EXPECT_FAILURE(invalid, "output 'y' shares memory",
                 run_with_y_at(block.data() + outputs[0].bytes() - 1));
  EXPECT_NO_THROW(run_with_y_at(block.data() + outputs[0].bytes()));
}

TEST(ManyOutputs, OverlapIsFoundBetweenAnyTwo) {
  constexpr int64_t count = 1100;
  ModelInfo info;
  info.outputs.resize(count);
  const Tensor block(u8, {2 * count});
  const std::vector<TensorType> types(count, {u8, {2}});
  Tensors apart;
  for (int64_t i = 0; i < count; ++i) {
    apart.push_back(Tensor::borrow(types[i], block.data() + i * 7 % count * 2));
  }
  EXPECT_NO_THROW(runtime::validate_outputs(info, types, {}, apart));
  for (const auto& [moved, onto] : {std::pair{3, 4}, {3, 600}, {1099, 511}, {1050, 1030}}) {
    Tensors outputs = apart;
    outputs[moved] = Tensor::borrow(types[moved], apart[onto].data() + 1);
    EXPECT_FAILURE(invalid, "shares memory", runtime::validate_outputs(info, types, {}, outputs));
  }
}

} // namespace
} // namespace sennit::test
