// The result of a check on the data: an integer scalar that holds an element which breaks a rule,
// or else the lowest value of its type.
#pragma once

#include "base/formula.hpp"
#include <sennit/tensor.hpp>

namespace sennit::runtime {

/// Makes `offender` say that there was none.
void clear_offender(const Tensor& offender);
/// Throws an invalid-input error, unless `offender` says that there was none.
void require_no_offender(const Tensor& offender, std::string_view expectation,
                         const Valuation& sizes = {});

} // namespace sennit::runtime
