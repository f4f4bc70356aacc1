// The `sennit` program: runs one command, and turns its failure into a message and a status.
#include "arguments.hpp"
#include "base/error.hpp"
#include "interrupt.hpp"
#include "terminal.hpp"

#include <cstdlib>
#include <iostream>

namespace sennit::cli {
namespace {

Status status_for(ErrorKind kind) {
  switch (kind) {
  case ErrorKind::invalid:
    return Status::invalid;
  case ErrorKind::unsupported:
    return Status::unsupported;
  case ErrorKind::resource:
  case ErrorKind::cancelled:
    return Status::resource;
  case ErrorKind::internal:
    break;
  }
  return Status::internal;
}

Status run_interruptibly(Arguments arguments) {
  arguments.run.cancellation = &catch_interrupts();
  return arguments.command(arguments);
}

Status run_program(int count, const char* const* words) {
  try {
    const std::optional<Arguments> arguments = parse_arguments(count, words);
    const Status status = arguments ? run_interruptibly(*arguments) : Status::success;
    if (!std::cout.flush()) {
      fail_resource("cannot write to standard output");
    }
    return status;
  } catch (const Error& error) {
    end_if_interrupted();
    print_message(error.what());
    if (error.kind() == ErrorKind::cancelled) {
      // A Vulkan driver may still be at work, and would not survive its own exit handlers.
      std::cout.flush();
      std::_Exit(static_cast<int>(status_for(error.kind())));
    }
    return status_for(error.kind());
  } catch (const std::bad_alloc&) {
    std::cerr << "sennit: out of memory\n";
    return Status::resource;
  } catch (const std::exception& error) {
    print_message(text("internal error: ", error.what()));
  } catch (...) {
    print_message("internal error: an exception of unknown type");
  }
  return Status::internal;
}

} // namespace
} // namespace sennit::cli

int main(int count, char** words) {
  const sennit::cli::Status status = sennit::cli::run_program(count, words);
  sennit::cli::end_if_interrupted();
  return static_cast<int>(status);
}
