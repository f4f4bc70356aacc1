// The text form reads back as it was written, and bad text gets a message with its line.
#include "base/failure.hpp"
#include "evaluate/fold.hpp"
#include "graph/body.hpp"
#include "graph/tensors.hpp"
#include "graph/text.hpp"
#include "ops/for_each_index.hpp"
#include "ops/tensors.hpp"

#include <cstring>
#include <random>
#include <set>

namespace sennit::graph {
namespace {

Graph graph_of_every_operator() {
  Builder b{uncached_folder()};
  const NodeId image = b.input({f32, {1, 2, 4, 4}});
  const NodeId indices = b.input({i32, {2}});
  b.set_name("a \"name\"\nwith\\ // anything");
  const Window window{{2, 2, 1, 1, 0}, {2, 1, 2, 0, 1}};
  Node fused = b[b.convolution(image, b.constant(counting({2, 1, 2, 2}, f16)), window, 2, true)];
  fused.prologue = {scale_and_add(0.1), {image}};
  fused.epilogue = {scale_and_add(0.1),
                    {b.broadcast(b.constant(counting({2, 1, 1})), {1, 2, 2, 3})}};
  fused.fused = {"scale", "bias"};
  NodeId x = b.add(fused);
  b.set_name("");
  x = b.pool(x, {{}, {.taps = 2}}, Reducer::minimum);
  x = b.resize(x, {tensor(i32, {2, 1}, {1, 0}), tensor(i32, {3, 1}, {0, 0, 1})});
  x = b.matrix_product(x, b.transpose(x, {0, 1, 3, 2}));
  const auto ones = [&](ElementType element, const Sizes& shape) {
    return ops::filled(b, element, 1, shape);
  };
  const NodeId rows = b.broadcast(b.reduce(x, {3}, Reducer::sum), {1, 2, 2, 16});
  x = b.compressed_product({.code = Code::nf4}, {rows, ones(u8, {2, 8}), ones(f32, {2, 1})});
  x = b.add({Attention{}, {x, x, x}, b.type(x)});
  x = b.add({SeparableConvolution{Window(2)},
             {x, ones(f32, {2, 2, 1, 1}), ones(f32, {2, 1, 1, 1})},
             b.type(x)});
  x = b.normalize(plus(b, x, b.reduce(x, {2}, Reducer::product)), 3, 1e-5F);
  x = b.convert(b.partial_sort(b.convert(x, i32), b.shape(x).back()), f32);
  x = b.slice(b.reshape(b.concat({x, b.softmax(x, 1)}, 2), {16}), 0, 15, 5, -3);
  const NodeIds results = ops::for_each_index(
      b, "negate_and_double", {5}, [&](ops::Arrays& arrays, const kernel::Exprs& at) {
        const kernel::Expr element = arrays.read(x).load(at);
        arrays.write({f32, {5}}).store(at, -element);
        arrays.update(x).store(at, element * 2);
      });
  Builder inner(uncached_folder());
  const NodeId taken = inner.input({i64, {}});
  const SharedBody body = concrete_body(inner.finish({taken}), {.cause = "the body"});
  const NodeId three = b.scalar(Scalar::from_integer(i64, 3));
  const NodeId is_odd = b.convert(b.entropy({7, 8}), boolean);
  b.add_check({b.convert(b.scalar(lowest(i32)), i32), "expected nothing"});
  Graph graph =
      b.finish({plus(b, results[0], results[1]), b.gather(x, indices, 0),
                b.control(If{body, body}, {is_odd, three})[0], b.control(Call{body}, {three})[0],
                b.control(Loop{.body = body, .collected = {{"rounds", {i64, {}}}}}, {three})[0],
                b.control(Host{{runtime::HostOperator::Kind::unique, 0, false}}, {indices})[3]});
  // A builder would fold these.
  graph.nodes.push_back({SizeList{{4, -1}}, {}, {i64, {2}}});
  graph.nodes.push_back({Iota{}, {}, {i32, {2, 2}}});
  return graph;
}

Graph graph_of(const Tensor& constant) {
  Builder b{uncached_folder()};
  return b.finish({b.constant(constant)});
}

size_t occurrences(const std::string& all, std::string_view part) {
  size_t count = 0;
  for (size_t at = all.find(part); at != std::string::npos; at = all.find(part, at + 1)) {
    ++count;
  }
  return count;
}

TEST(GraphText, EveryOperatorSurvivesARoundTrip) {
  const Graph graph = graph_of_every_operator();
  const Graph parsed = parse(print(graph));
  verify(parsed);
  EXPECT_EQ(print(parsed), print(graph));
  std::set<size_t> kinds;
  for (NodeId id = 0; id < graph.size(); ++id) {
    kinds.insert(graph[id].operation.index());
    EXPECT_EQ(parsed[id].name, graph[id].name);
    EXPECT_EQ(parsed[id].fused, graph[id].fused);
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Operation>);
  const std::vector inputs{counting({1, 2, 4, 4}), tensor(i32, {2}, {3, 1})};
  EXPECT_EQ(numbers_of(evaluate(parsed, inputs)[0]), numbers_of(evaluate(graph, inputs)[0]));
}

TEST(GraphText, EqualFunctionsAreDefinedOnce) {
  EXPECT_EQ(occurrences(print(graph_of_every_operator()), "scale_and_add"), 1U);
}

TEST(GraphText, PrintsItsOwnFormUnchanged) {
  const std::string source = R"(%0: f32[1x2x3x3] = input() index=0 name="image"
%1: f32[1x2x1x3] = pool(%0) window=[{taps=3 stride=2}, {}] reducer=sum
%2: i8[2x6] = constant() values=[-1, 2] distinct=[1, 2, 1] digits=[2, 2, 3]
%3: f32[] = constant() values=[-inf]
%4: bool[0x2] = constant() values=[]
%5: u8[1x2] = constant() values=[0, 255]
%6: i32[1x6] = matrix_product(%5, %2) input_zero_point=3
outputs(%1, %2)
)";
  const Graph graph = parse(source);
  EXPECT_EQ(print(graph), source);
  EXPECT_EQ(numbers_of(evaluate(graph[2], {})),
            (Numbers{-1, -1, -1, 2, 2, 2, -1, -1, -1, 2, 2, 2}));
}

TEST(GraphText, ElementsAreExact) {
  for (const ElementType element : {boolean, i8, u8, i64, u64, f16, bf16, f32, f64}) {
    const Tensor written = tensor(element, {7}, {-0.0, 0.1, 1.0 / 3, 1e-40, -1e30, 1e30, 6e-8});
    const Tensor read = evaluate(parse(print(graph_of(written))), {})[0];
    ASSERT_EQ(read.type(), written.type());
    EXPECT_EQ(std::memcmp(read.data(), written.data(), read.bytes()), 0) << name_of(element);
  }
}

TEST(GraphText, LargeConstantsAreLeftOut) {
  const std::string printed = print(graph_of(counting({1000})));
  EXPECT_EQ(printed, "%0: f32[1000] = constant() values=...\noutputs(%0)\n");
  EXPECT_FAILURE(invalid, "line 1: this constant was printed without", parse(printed));
}

TEST(GraphText, ErrorsNameTheLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"%2: f32[2] = input()", "expected the node %1, got %2"},
      {"%1: f33[2] = input()", "expected an element type, got 'f33'"},
      {"%1: f32[2] = sort(%0)", "there is no operator 'sort'"},
      {"%1: f32[2] = softmax(%0) step=1", "there is no attribute 'step'"},
      {"%1: f32[2] = softmax(%0) axis=-1", "expected a number in range, got '-1'"},
      {"%1: f32[2] = softmax(%0", "expected ',', got the end of the line"},
      {"%1: f32[2] = softmax(%7)", "the operand %7 does not come before"},
      {"%1: f32[3] = softmax(%0)", "expected the type f32[2], got f32[3]"},
      {"%1: f32[2] = softmax(%0) name=\"\\z\"", "expected two hexadecimal digits"},
      {"%1: f32[2] = map(%0) function=@0", "@0 is not defined"},
      {"%1: f32[2] = map(%0)", "expected an element function"},
      {"%1: f32[2] = input() index=0", "input 0 is defined twice"},
      {"%1: f32[2] = constant() values=[1]", "expected 2 values, got 1"},
      {"%1: i8[1] = constant() values=[128]", "a value is out of the range of i8"},
      {"%1: f32[4] = constant() values=[1, 2] distinct=[2]", "cannot repeat [2]"},
      {"@0 = nonsense", "in @0: line 3"},
      {"outputs(%1)", "%1 is not defined"},
      {"softmax", "expected a function, a node or the outputs"}};
  const std::string start = "// A comment.\n%0: f32[2] = input()\n";
  for (const auto& [line, message] : cases) {
    EXPECT_FAILURE(invalid, "line 3: " + message, parse(start + line));
  }
  EXPECT_FAILURE(invalid, "line 3: expected 'outputs'", parse(start));
}

TEST(GraphText, DamagedTextIsRefusedOrValid) {
  const std::string source = print(graph_of_every_operator());
  constexpr std::string_view letters = "0123456789-%@x,[]()\"\\\n ";
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = source;
    damaged[random() % damaged.size()] = letters[random() % letters.size()];
    try {
      verify(parse(damaged));
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::invalid) << error.what();
    }
  }
}

} // namespace
} // namespace sennit::graph
