// Ctrl-C and SIGTERM, which stop a command between its writes rather than inside one.
#pragma once

#include <sennit/run_options.hpp>

namespace sennit::cli {

/// From now on the first such signal only sets the flag that this returns. A second one kills.
const Cancellation& catch_interrupts();

/// If a signal was caught, ends the process by it, which tells a shell to stop its script too.
void end_if_interrupted();

} // namespace sennit::cli
