// The library's reports as dictionaries, from which `sennit._reports` makes its classes.
#pragma once

#include <sennit/reports.hpp>

#include <nanobind/nanobind.h>

namespace sennit::python {

nanobind::dict describe(const ModelInfo& info);
nanobind::dict describe(const Explanation& explanation);
nanobind::dict describe(const CompileStatistics& statistics);
nanobind::dict describe(const DeviceInfo& device);

} // namespace sennit::python
