// Printing, parsing and hashing.
#include "base/failure.hpp"
#include "kernel/random_function.hpp"
#include "kernel/text.hpp"

#include <set>

namespace sennit::kernel {
namespace {

constexpr std::string_view sample = R"(function "a \"sample\"" (%0: f32[], %1: i64) {
  %2: i64 = constant -1
  %3: f32x4 = constant 0.1
  %4: f32 = constant 0x7fc00001
  %5: f16 = constant -inf
  %6: u64 = constant 18446744073709551615
  %7: bool = constant true
  %8: f32x4 = loop %2, %1, %1, %3 (%9: i64, %10: f32x4) {
  b0:
    branch %7, b1, b2
  b1:
    %11: f32x4 = shuffle %10, %3, 0, 4, 1, 5
    jump b2
  b2:
    %12: f32x4 = phi %10 from b0, %11 from b1
    yield %12
  }
  if_else %7 {
    store %0, %1, %8
    yield
  } else {
    prefetch %0, %1, 2
    yield
  }
  yield
}
)";

std::string sample_with(std::string_view before, std::string_view after) {
  std::string source(sample);
  return source.replace(source.find(before), before.size(), after);
}

TEST(Text, PrintsWhatItParsed) {
  EXPECT_EQ(print(parse(sample)), sample);
}

TEST(Text, RandomFunctionsSurviveTheRoundTrip) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    const Function function = RandomFunction::kernel(seed);
    ASSERT_EQ(digest(parse(print(function))), digest(function)) << print(function);
  }
}

TEST(Text, ConstantsKeepEveryBit) {
  std::mt19937_64 random(1);
  for (const ElementType element : {ElementType::f16, ElementType::bf16, ElementType::f32,
                                    ElementType::f64, ElementType::i8, ElementType::u64}) {
    Builder b("constants");
    Exprs constants;
    for (int i = 0; i < 2000; ++i) {
      constants.push_back(b.constant({element, random() >> (64 - 8 * size_of(element))}));
    }
    const Function function = b.finish(constants);
    EXPECT_EQ(digest(parse(print(function))), digest(function)) << name_of(element);
  }
}

TEST(Text, ErrorsNameTheLine) {
  EXPECT_FAILURE(invalid, "line 3: expected a type, got 'f33x4'",
                 parse(sample_with("f32x4", "f33x4")));
  EXPECT_FAILURE(invalid, "line 2: expected a number of type i8",
                 parse(sample_with("i64 = constant -1", "i8 = constant 128")));
  EXPECT_FAILURE(invalid, "line 12: expected an operation", parse(sample_with("shuffle", "mix")));
  EXPECT_FAILURE(invalid, "line 13: there is no block b9",
                 parse(sample_with("jump b2", "jump b9")));
  EXPECT_FAILURE(invalid, "line 11: expected a new label", parse(sample_with("b1:", "b0:")));
  EXPECT_FAILURE(invalid, "line 16: expected a value that is defined above",
                 parse(sample_with("yield %12", "yield %13")));
  EXPECT_FAILURE(invalid, "line 4: expected the name of a new value",
                 parse(sample_with("%4:", "%3:")));
}

TEST(Text, RefusesTruncatedAndEndlesslyNestedText) {
  for (size_t size = 0; size + 1 < sample.size(); ++size) {
    EXPECT_FAILURE(invalid, "line ", parse(sample.substr(0, size)));
  }
  std::string nested = "function \"deep\" {\n";
  for (int depth = 0; depth < 100000; ++depth) {
    nested += "loop {\n";
  }
  EXPECT_FAILURE(invalid, "nested too deeply", parse(nested));
}

TEST(Digest, SeesEverythingButTheName) {
  EXPECT_EQ(digest(parse(sample_with("sample", "other"))), digest(parse(sample)));
  std::set<Digest> seen{digest(parse(sample))};
  for (const auto& [before, after] : {std::pair("f32[]", "f32"),
                                      {"f32x4", "f32x8"},
                                      {"u64 = constant 1", "u64 = constant "},
                                      {"i64", "u64"},
                                      {"store", "scatter"},
                                      {"%10, %3", "%3, %10"},
                                      {"b1, b2", "b2, b1"}}) {
    EXPECT_TRUE(seen.insert(digest(parse(sample_with(before, after)))).second) << after;
  }
}

} // namespace
} // namespace sennit::kernel
