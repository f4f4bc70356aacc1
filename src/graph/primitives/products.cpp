#include "graph/primitives/products.hpp"

#include "graph/graph.hpp"

#include <algorithm>
#include <bit>

namespace sennit::graph {
namespace {

/// Checks the input and the weights of a convolution or a matrix product.
ElementType element_of_sums(const Operands& in, int64_t zero_point) {
  using enum ElementType;
  const ElementType input = in[Convolution::input].element;
  const ElementType weights = in[Convolution::weights].element;
  if (input == f32) {
    in.support(is_float(weights) && size_of(weights) > 1);
    in.expect(zero_point == 0, "no zero point for floats");
    return f32;
  }
  in.support((input == u8 || input == i8) && (weights == i8 || weights == i16) &&
             in.producer(Convolution::weights).is<Constant>());
  in.expect(Scalar::from_integer(input, zero_point).to_integer() == zero_point,
            "an input that can hold the zero point ", zero_point);
  return i32;
}

Sizes shape_of_product(const Operands& in, Sizes a, const Sizes& b) {
  in.expect(a.size() >= 2 && a.size() == b.size() && std::equal(a.begin(), a.end() - 2, b.begin()),
            "matrices with equal leading axes");
  in.expect(a.back() == b[b.size() - 2], "as many columns on the left as rows on the right");
  a.back() = b.back();
  return a;
}

} // namespace

SizedType Convolution::infer(const Operands& in) const {
  in.expect_count(2);
  SizedType result = after_window(in, window);
  const Sizes filters = in[weights].shape;
  const Size channels = result.shape[1];
  in.expect(filters.size() == 4, "weights of rank 4");
  in.expect(groups > 0 && channels % groups == 0 && filters[0] % groups == 0,
            "input and output channels that divide into ", groups, " groups");
  in.expect(filters[1] == channels / groups, "weights for ", channels / groups,
            " channels in each of ", groups, " groups");
  in.expect(filters[2] == window[0].taps && filters[3] == window[1].taps,
            "weights for a window of ", window[0].taps, 'x', window[1].taps);
  result.element = element_of_sums(in, input_zero_point);
  result.shape[1] = filters[0];
  return result;
}

SizedType SeparableConvolution::infer(const Operands& in) const {
  in.expect_count(3);
  SizedType result = after_window(in, window);
  in.expect(in[weights].shape.size() == 4, "weights of rank 4");
  SizedType sums = in[input];
  result.shape[1] = sums.shape[1] = in[weights].shape[0];
  in.expect(in[weights].shape == Sizes{sums.shape[1], in[input].shape[1], 1, 1} &&
                in[filters].shape == Sizes{sums.shape[1], 1, window[0].taps, window[1].taps},
            "pointwise weights, and a filter for each of their outputs");
  in.expect(std::ranges::all_of(window, &WindowAxis::always_sees_input),
            "pads shorter than the window");
  for (const size_t operand : {weights, filters}) {
    in.expect(in.producer(operand).is<Constant>(), "constant weights");
    in.support(is_float(in[operand].element) && size_of(in[operand].element) > 1);
  }
  in.support(in.is_f32(input));
  in.expect(in.after(in.node().prologue, sums) == sums, "a prologue that gives f32");
  return result;
}

SizedType MatrixProduct::infer(const Operands& in) const {
  in.expect_count(2);
  Sizes shape = shape_of_product(in, in[left].shape, in[right].shape);
  return {element_of_sums(in, input_zero_point), std::move(shape)};
}

SizedType CompressedProduct::infer(const Operands& in) const {
  in.expect(in.size() == 3 || in.size() == 4, "3 or 4 operands");
  in.expect(bits_of(code) <= 8 && packed_axis < 2 && (is_integer(code) || !rounds_input) &&
                std::abs(zero_point) < 256,
            "codes of up to 8 bits, and integers if the input is rounded");
  in.expect(block >= least_block && block <= largest_block && std::has_single_bit<uint64_t>(block),
            "blocks of a power of two from ", least_block, " to ", largest_block);
  in.support(in.is_f32(rows) && in[codes].element == ElementType::u8);
  SizedType result = in[rows];
  Sizes weights = in[codes].shape;
  in.expect(result.shape.size() >= 2 && weights.size() == 2, "matrices");
  weights[packed_axis] *= codes_per_byte(code);
  in.expect(weights[1] == result.shape.back() && weights[1] % block == 0,
            "whole blocks of as many codes as a row has elements");
  for (size_t i = codes; i < in.size(); ++i) {
    in.expect(in.producer(i).is<Constant>(), "constant weights");
    in.expect(i == codes || in[i].shape == Sizes{weights[0], weights[1] / block},
              "a scale and a zero point for each block");
  }
  result.shape.back() = weights[0];
  return result;
}

SizedType Attention::infer(const Operands& in) const {
  in.expect_count(3);
  const SizedType scores{ElementType::f32, shape_of_product(in, in[queries].shape, in[keys].shape)};
  in.expect(in.after(in.node().prologue, scores) == scores, "a prologue that gives f32");
  in.expect(in.after({function, {}}, scores) == scores, "a function that gives f32");
  in.support(in.is_f32(queries) && in.is_f32(keys) && in.is_f32(values));
  return {ElementType::f32, shape_of_product(in, scores.shape, in[values].shape)};
}

} // namespace sennit::graph
