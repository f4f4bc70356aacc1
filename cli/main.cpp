// The `sennit` program: runs one command, and turns its failure into a message and a status.
#include "arguments.hpp"
#include "base/error.hpp"
#include "terminal.hpp"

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

Status run_program(int count, const char* const* words) {
  try {
    const std::optional<Arguments> arguments = parse_arguments(count, words);
    const Status status = arguments ? arguments->command(*arguments) : Status::success;
    if (!std::cout.flush()) {
      fail_resource("cannot write to standard output");
    }
    return status;
  } catch (const Error& error) {
    print_message(error.what());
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
  return static_cast<int>(sennit::cli::run_program(count, words));
}
