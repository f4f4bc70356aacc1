// Each file in `minima` holds a function, and the fewest selects + mask operations that blend it.
#include "kernel/interpret.hpp"
#include "kernel/support.hpp"
#include "kernel/text.hpp"
#include "vectorize/blend_cost.hpp"
#include "vectorize/vectorize.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace sennit::vectorize {
namespace {

using namespace kernel;

/// Enough for every assignment of four conditions, or of two and a selector.
constexpr int lanes = 16;

std::string read(const std::filesystem::path& path) {
  std::string source;
  std::getline(std::ifstream(path), source, '\0');
  return source;
}

Function read_case(const std::string& name) {
  return parse(read(SENNIT_TEST_DIR "/minima/" + name + ".kernel"));
}

int number_after(const std::string& source, const std::string& label) {
  const size_t position = source.find(label);
  return position == std::string::npos ? 0 : std::stoi(source.substr(position + label.size()));
}

struct Blended {
  Report report;
  Cost emitted;
};

Blended blend(const Function& scalar, Options options) {
  Builder b(scalar.name);
  Exprs arguments;
  for (const Value parameter : scalar.body.parameters) {
    const Type type = scalar.type_of(parameter);
    arguments.push_back(b.parameter(type.is_buffer() ? type : type.with_lanes(lanes)));
  }
  Blended result;
  options.report = &result.report;
  const Function function = b.finish(inline_vectorized(b, scalar, arguments, lanes, {}, options));
  result.emitted = blend_cost(function, function.body);
  return result;
}

/// What the function stores and yields for each assignment, with `width` of them at a time.
std::vector<int> outcomes(const Function& scalar, int width, const Options& options) {
  Builder b("outcomes");
  const Expr memory = b.parameter(Type::buffer(ElementType::i32));
  b.loop(0, lanes, width, [&](Expr first) {
    const Expr at = first + b.lane_index(index_type.with_lanes(width));
    const Expr id = convert(at, ElementType::i32);
    Exprs arguments;
    for (const Value parameter : scalar.body.parameters) {
      const Type type = scalar.type_of(parameter);
      const auto position = static_cast<int>(arguments.size());
      // Conditions come first. The number after them takes the bits that are left, as a selector.
      const Expr number = (id >> position) + (position > 2 ? 100 * position : 0);
      arguments.push_back(type.is_buffer()         ? memory
                          : type == index_type     ? at
                          : type == condition_type ? not_equal(number & 1, 0)
                                                   : number);
    }
    for (const Expr result : width == 1
                                 ? b.inline_call(scalar, arguments)
                                 : inline_vectorized(b, scalar, arguments, width, {}, options)) {
      b.store(memory, first + lanes, result);
    }
  });
  const Tensor results = tensor_of(ElementType::i32, std::vector<int>(2 * lanes, -1));
  interpret(b.finish(), {results});
  return elements_of<int>(results);
}

TEST(Minima, EveryCaseReachesItsOwn) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(SENNIT_TEST_DIR "/minima")) {
    SCOPED_TRACE(entry.path());
    const std::string source = read(entry.path());
    const Function scalar = parse(source);
    const auto [report, emitted] = blend(scalar, {});
    EXPECT_LE(report.selects + report.mask_operations, number_after(source, "Minimum:") +
                                                           number_after(source, " + ") +
                                                           number_after(source, "Slack:"))
        << report.text;
    EXPECT_EQ(emitted.selects, report.selects);
    if (count_of(scalar.body, Op::store) == 0) {
      EXPECT_EQ(emitted.mask_operations, report.mask_operations);
    }
    for (const Options& options :
         {Options{}, {.decision_diagram = false}, {.simplify_blends = false}}) {
      EXPECT_EQ(outcomes(scalar, lanes, options), outcomes(scalar, 1, {}));
    }
    ++files;
  }
  EXPECT_EQ(files, 15);
}

TEST(Minima, TheFrontierMethodAloneFindsOneSelect) {
  for (const char* name :
       {"03_same_value_arms", "04_look_through", "06_two_nested_merges", "15_repaired_exit_flag"}) {
    EXPECT_EQ(blend(read_case(name), {.decision_diagram = false}).emitted.selects, 1) << name;
  }
}

TEST(Minima, TheReportShowsEachBlendBetweenBeforeAndAfter) {
  const std::string text = blend(read_case("15_repaired_exit_flag"), {}).report.text;
  const size_t blends = text.find("// %4 is gone\n// %5 = ((%1 & %0) ? %2 : %3)\n");
  ASSERT_NE(blends, std::string::npos) << text;
  EXPECT_LT(text.find("phi"), blends);
  EXPECT_NE(text.find("i32x16 = select", blends), std::string::npos);
}

TEST(Minima, ALongRowOfIfsStaysLinear) {
  constexpr int ifs = 200;
  Builder b("row");
  Expr value = b.parameter({ElementType::i32});
  for (int i = 0; i < ifs; ++i) {
    const Expr other = b.parameter({ElementType::i32});
    value = b.branch(b.parameter(condition_type), [&] { return other; }, [&] { return value; });
  }
  const Cost cost = blend(b.finish({value}), {}).emitted;
  EXPECT_EQ(cost.selects + cost.mask_operations, ifs);
}

} // namespace
} // namespace sennit::vectorize
