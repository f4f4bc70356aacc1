#include "runtime/offenders.hpp"

#include "base/element.hpp"
#include "base/error.hpp"

namespace sennit::runtime {

void clear_offender(const Tensor& offender) {
  lowest(offender.element()).store(offender.data(), 0);
}

void require_no_offender(const Tensor& offender, std::string_view expectation,
                         const Valuation& sizes) {
  const int64_t found = Scalar::load(offender.element(), offender.data(), 0).to_integer();
  if (found != lowest(offender.element()).to_integer()) {
    fail_invalid(sizes.fill(expectation), ", but got ", found);
  }
}

} // namespace sennit::runtime
