#include "runtime/offenders.hpp"

#include "base/element.hpp"
#include "base/error.hpp"

namespace sennit::runtime {

void clear_offender(const Tensor& offender) {
  lowest(offender.element()).store(offender.data(), 0);
}

void require_no_offender(const Tensor& offender, std::string_view expectation) {
  const int64_t found = Scalar::load(offender.element(), offender.data(), 0).to_integer();
  require(found == lowest(offender.element()).to_integer(), expectation, ", but got ", found);
}

} // namespace sennit::runtime
