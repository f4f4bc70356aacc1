// The commands, each in a file of its name.
#pragma once

#include "arguments.hpp"

namespace sennit::cli {

Status run_command(const Arguments& arguments);
Status compile_command(const Arguments& arguments);
Status info_command(const Arguments& arguments);
Status bench_command(const Arguments& arguments);
Status explain_command(const Arguments& arguments);
Status check_command(const Arguments& arguments);
Status devices_command(const Arguments& arguments);
Status exec_command(const Arguments& arguments);

} // namespace sennit::cli
