// The one place that throws.
#include "base/error.hpp"

namespace sennit {

void fail(ErrorKind kind, std::initializer_list<Printable> message) {
  throw Error(kind, concatenate(message));
}

} // namespace sennit
