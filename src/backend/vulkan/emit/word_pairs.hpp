// Arithmetic on 64-bit integers for devices that lack them: each is a vector of its low and its
// high word.
#pragma once

#include "backend/vulkan/emit/scalars.hpp"

namespace sennit::vulkan {

class WordPairs {
public:
  WordPairs(ModuleWriter& writer, ScalarWriter& scalars) : writer_(writer), scalars_(scalars) {}

  // As in `ScalarWriter`. Of a conversion, one type is i64 or u64.
  Id apply(kernel::Op op, ElementType element, const Ids& operands);
  Id convert(Id value, ElementType source, ElementType target);

private:
  struct Pair {
    Id low;
    Id high;
  };

  Pair split(Id value);
  Id join(Pair pair);
  /// On unsigned words, and on unsigned pairs.
  Id on_words(kernel::Op op, const Ids& operands);
  Id on_pairs(kernel::Op op, const Ids& operands);
  Id one_if(Id condition);
  Id is_negative(Id value);
  Id negated_if(Id condition, Id value);

  Id less(Pair a, Pair b, ElementType high_word);
  Pair multiply(Pair a, Pair b);
  Pair shift_left(Pair a, Id count);
  Pair shift_right(Pair a, Id count, ElementType high_word);
  /// The quotient and the remainder of unsigned pairs.
  Ids divide(Id dividend, Id divisor);
  Id to_float(Id magnitude, ElementType element);
  Id from_float(Id magnitude, ElementType element);

  ModuleWriter& writer_;
  ScalarWriter& scalars_;
};

} // namespace sennit::vulkan
