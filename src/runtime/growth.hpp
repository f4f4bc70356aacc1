// An output that appends to an input, as a cache of keys and values does:
//
//   present = concat(past, new)
//
// Its plan takes a number of spare positions along that axis, which is the last symbol of the tape.
// With none, the run is an ordinary one. With some, the output's buffer is that much longer, the
// caller has put the input's elements into it already, and only the new ones are written.
#pragma once

#include <cstddef>

namespace sennit::runtime {

struct Growth {
  std::size_t input = 0;
  std::size_t output = 0;
  std::size_t axis = 0;

  bool operator==(const Growth&) const = default;
};

} // namespace sennit::runtime
