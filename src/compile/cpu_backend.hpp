// The CPU's compiler and executor, as a back end of the pipeline.
#pragma once

#include "backend/backend.hpp"

namespace sennit::api {

std::unique_ptr<Backend> make_cpu_backend(const CompileOptions& options);

} // namespace sennit::api
