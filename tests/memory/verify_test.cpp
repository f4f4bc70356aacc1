// The plan verifier refuses each way of corrupting a good schedule.
#include "base/failure.hpp"
#include "memory/arena.hpp"
#include "memory/place.hpp"
#include "memory/verify.hpp"
#include "support/net.hpp"

namespace sennit::test {
namespace {

/// Steps 0 and 1 fill a concat, step 2 pools it, step 3 updates that in place, and step 4 writes
/// the output from it and from the input.
class Corruption : public testing::Test {
protected:
  void SetUp() override {
    Net net;
    const NodeId x = net.floats({2, 3, 4, 4});
    const NodeId joined = net.concat({net.convolve(x, 3), net.convolve(x, 5)}, 1);
    const NodeId updated = net.leaky(net.max_pool(joined));
    schedule = memory::place(net.finish({net.max_pool(net.concat({updated, x}, 1))}), {});
    memory::assign_arena(schedule, true);
    memory::verify(schedule);
    ASSERT_EQ(schedule.steps.size(), 5);
    ASSERT_EQ(root_of(2).offset, root_of(3).offset);
  }

  memory::Piece& result_of(size_t step) { return schedule.steps[step].result.pieces[0]; }
  memory::Storage& operand_of(size_t step) { return schedule.steps[step].operands[0].storage; }
  memory::Root& root_of(size_t step) { return schedule.roots[result_of(step).root]; }
  void expect_refused(std::string_view words) {
    EXPECT_FAILURE(internal, words, memory::verify(schedule));
  }

  memory::Schedule schedule;
};

TEST_F(Corruption, LiveRootsAtOneOffset) {
  root_of(0).offset = root_of(2).offset;
  expect_refused("share bytes while both are live in step 2");
}

TEST_F(Corruption, LiveRootsThatShareOneElement) {
  root_of(0).offset = root_of(2).offset + root_of(2).bytes() - sizeof(float);
  schedule.arena_bytes *= 2;
  expect_refused("share bytes");
}

TEST_F(Corruption, RootBeyondTheArena) {
  --schedule.arena_bytes;
  expect_refused("ends outside the arena");
}

TEST_F(Corruption, OverlappingWindows) {
  --result_of(1).view.offset;
  expect_refused("step 1 writes elements of '' that were already written");
}

TEST_F(Corruption, WindowWithoutItsBatchStride) {
  result_of(0).view.axes[0][0].stride = 3 * 4 * 4;
  expect_refused("already written");
}

TEST_F(Corruption, ReadBeforeWrite) {
  std::swap(schedule.steps[1], schedule.steps[2]);
  expect_refused("step 1 reads elements of '' that were never written");
}

TEST_F(Corruption, WindowPastTheEnd) {
  ++result_of(1).view.offset;
  expect_refused("step 1 reaches outside");
}

TEST_F(Corruption, ReadBeforeTheStart) {
  operand_of(0).pieces[0].view.axes[3][0].stride = -1;
  expect_refused("step 0 reaches outside");
}

TEST_F(Corruption, OutputNeverWritten) {
  schedule.steps.pop_back();
  expect_refused("is never written");
}

TEST_F(Corruption, OutputWrittenInPart) {
  result_of(4).view = *result_of(4).view.sliced(3, 0, 3);
  expect_refused("is never written");
}

TEST_F(Corruption, WriteToAnInput) {
  schedule.steps.push_back({0, {{operand_of(0)}}, operand_of(0), "a copy"});
  expect_refused("writes the read-only");
}

TEST_F(Corruption, WriteThroughABroadcast) {
  result_of(2).view.axes[0][0].stride = 0;
  expect_refused("writes through a broadcast");
}

TEST_F(Corruption, RootOfAnotherType) {
  root_of(2).element = i32;
  expect_refused("missing or of another type");
}

TEST_F(Corruption, MissingPiece) {
  operand_of(4).pieces.pop_back();
  expect_refused("pieces do not add up");
}

TEST_F(Corruption, PiecesThatOverlapAndLeaveAGap) {
  --operand_of(4).pieces[1].origin[1];
  expect_refused("pieces overlap");
}

TEST_F(Corruption, PieceOutsideItsTensor) {
  ++result_of(2).origin[1];
  expect_refused("lies outside its tensor");
}

TEST_F(Corruption, UpdateOfAnOperandThatIsNotElementwise) {
  schedule.steps[3].operands[0].elementwise = false;
  expect_refused("share bytes while both are live in step 3");
}

TEST_F(Corruption, UpdateOfAnOperandThatLiesAnotherWay) {
  operand_of(3) = operand_of(3).transposed({0, 1, 3, 2});
  expect_refused("share bytes while both are live in step 3");
}

TEST_F(Corruption, UpdateAtAShiftedOffset) {
  root_of(3).offset += sizeof(float);
  schedule.arena_bytes *= 2;
  expect_refused("share bytes while both are live in step 3");
}

TEST_F(Corruption, UpdateOfAnOperandThatIsReadLater) {
  operand_of(4).pieces[0].root = result_of(2).root;
  expect_refused("share bytes while both are live in step 3");
}

} // namespace
} // namespace sennit::test
