// Compiling and running, with inputs and outputs in the model's order.
#pragma once

#include <nanobind/nanobind.h>

namespace sennit::python {

void bind_runner(nanobind::module_& module);

} // namespace sennit::python
