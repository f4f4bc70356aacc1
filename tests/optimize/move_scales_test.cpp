// Constant factors leave the operands of a matrix product when they cannot fuse there.
#include "optimize/support.hpp"

namespace sennit::optimize {
namespace {

class MoveScales : public PassTest {
protected:
  NodeId half(int64_t start) { return b.slice(packed, 1, start, 4); }

  NodeId packed = b.matrix_product(input({3, 2}), weights({2, 8}));
};

TEST_F(MoveScales, GathersBothFactorsInTheEpilogue) {
  const NodeId left = apply(Op::multiply, number(0.3), half(0));
  const NodeId right = b.transpose(apply(Op::divide, half(4), number(-7)), {1, 0});
  EXPECT_EQ(steps({b.matrix_product(left, right)}), "matrix_product[3x8] matrix_product+[3x3]");
}

TEST_F(MoveScales, LeavesAFactorThatFusesWithItsProducer) {
  EXPECT_EQ(steps({b.matrix_product(apply(Op::multiply, packed, number(3)), weights({8, 5}))}),
            "matrix_product+[3x8] matrix_product[3x5]");
}

TEST_F(MoveScales, LeavesExtremeAndVaryingFactors) {
  const NodeId left = apply(Op::multiply, half(0), number(1e-20));
  const NodeId right = b.transpose(apply(Op::multiply, half(4), weights({4})), {1, 0});
  EXPECT_EQ(steps({b.matrix_product(left, right)}),
            "matrix_product[3x8] map[3x4] map[3x4] matrix_product[3x3]");
}

} // namespace
} // namespace sennit::optimize
