// Open sizes: their arithmetic, their guards, and what pins them.
#include "base/error.hpp"
#include "base/tape.hpp"
#include "base/text.hpp"

#include <gtest/gtest.h>

#include <random>

namespace sennit {
namespace {

/// What a run of `calculate` found, in order.
struct Course {
  Sizes sizes;
  std::vector<bool> answers;
};

/// Arithmetic and comparisons that follow from the seed alone.
Course calculate(Sizes sizes, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<bool> answers;
  const auto operand = [&] {
    return random() % 3 == 0 ? Size(static_cast<int>(random() % 12) - 3)
                             : sizes[random() % sizes.size()];
  };
  for (int step = 0; step < 12; ++step) {
    const Size a = operand();
    const Size b = operand();
    const uint32_t choice = random() % 12;
    if (choice >= 10) {
      answers.push_back(choice == 10 ? a == b : a < b);
    } else if (choice >= 7) {
      const Size divisor = max(b, 1);
      sizes.push_back(choice == 7 ? a / divisor : (choice == 8 ? a % divisor : round_up(a, 4)));
    } else if (choice >= 5) {
      sizes.push_back(choice == 5 ? min(a, b) : max(a, b));
    } else {
      sizes.push_back(choice == 4 ? a * b % 1000 : (choice >= 2 ? a - b : a + b));
    }
  }
  return {sizes, answers};
}

TEST(Tape, ReplaysWhatPlainIntegersGive) {
  std::mt19937 random(1);
  const auto between = [&](int64_t most) {
    return std::uniform_int_distribution<int64_t>(2, most)(random);
  };
  const auto draw = [&] { return Shape{between(10), between(10), between(40)}; };
  int passed = 0;
  int refused = 0;
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    const Shape first = draw();
    Tape tape;
    const SizeScope scope(tape);
    const Course traced = calculate({tape.add_symbol(first[0], "a"), tape.add_symbol(first[1], "b"),
                                     tape.add_symbol(first[2], "c")},
                                    seed);
    std::vector<Formula> formulas(traced.sizes.size());
    std::ranges::transform(traced.sizes, formulas.begin(), &Size::formula);
    const Replay replay = tape.finish();
    ASSERT_TRUE(replay(first)) << seed;
    for (int trial = 0; trial < 20; ++trial) {
      const Shape other = draw();
      const std::optional<Valuation> values = replay(other);
      ++(values ? passed : refused);
      if (values) {
        const Course plain = calculate(other, seed);
        Shape replayed(formulas.size());
        std::ranges::transform(formulas, replayed.begin(), *values);
        ASSERT_EQ(replayed, Shape(plain.sizes)) << seed;
        ASSERT_EQ(traced.answers, plain.answers) << seed;
      }
    }
  }
  EXPECT_GT(passed, 10000);
  EXPECT_GT(refused, 2000);
}

class TwoSymbols : public testing::Test {
protected:
  bool admits(int64_t first, int64_t second) {
    return tape_.finish()(Shape{first, second}).has_value();
  }

  Tape tape_;
  SizeScope scope_{tape_};
  Size a_ = tape_.add_symbol(20, "a");
  Size b_ = tape_.add_symbol(21, "b");
};

TEST_F(TwoSymbols, IdentitiesNeedNoGuard) {
  EXPECT_TRUE((a_ * 6 * b_) / (b_ * 3) == a_ + a_);
  EXPECT_TRUE(round_up(a_ * 16, 8) == 16 * a_);
  EXPECT_TRUE(a_ * b_ > 1 && min(a_, a_ + b_) == a_);
  EXPECT_TRUE(admits(2, 100000));
}

TEST_F(TwoSymbols, AnEqualityJoinsTerms) {
  EXPECT_FALSE((b_ * 64).always_equals(a_ * 64 + 64));
  EXPECT_TRUE(b_ == a_ + 1);
  EXPECT_TRUE((b_ * 64).always_equals(a_ * 64 + 64));
  EXPECT_TRUE(admits(7, 8));
  EXPECT_FALSE(admits(7, 9));
}

TEST_F(TwoSymbols, AnEstimateGuardsTheClassesOfItsOwnSymbols) {
  EXPECT_EQ((a_ * 3).typical(), 96);
  EXPECT_EQ(b_.nominal(), 512);
  EXPECT_TRUE(admits(16, 2) && admits(63, 5000));
  EXPECT_FALSE(admits(15, 21) || admits(64, 21));
  EXPECT_EQ(tape_.finish().conditions(Shape{20, 21}), std::vector<std::string>{"16 <= a <= 63"});
}

TEST_F(TwoSymbols, APlainNumberPinsTheSymbolsBehindIt) {
  try {
    ADD_FAILURE() << static_cast<int64_t>(b_ / 2 + a_ - a_);
  } catch (const Pinned& pinned) {
    EXPECT_EQ(std::vector<int64_t>(pinned.symbols.begin(), pinned.symbols.end()), Shape{1});
  }
}

TEST_F(TwoSymbols, AnOverflowIsRefused) {
  EXPECT_TRUE((a_ * a_ * b_).is_open());
  EXPECT_FALSE(admits(Tape::greatest_symbol, Tape::greatest_symbol));
}

TEST_F(TwoSymbols, AMessageGetsTheSizesOfEachShape) {
  const std::string message = with_open_sizes([&] { return text("expected ", Sizes{a_ + b_, 3}); });
  EXPECT_EQ(tape_.finish()(Shape{2, 5}).value_or(Valuation()).fill(message), "expected [7x3]");
}

} // namespace
} // namespace sennit
