#include "base/limits.hpp"

#include "base/error.hpp"

namespace sennit::limits {

void Limit::refuse(std::int64_t count) const {
  fail_unsupported("too many ", counted, ": ", count, ", and the limit is ", most);
}

} // namespace sennit::limits
