// Ownership of a POSIX file descriptor, and the errors of calls on files.
#pragma once

#include "base/error.hpp"

#include <cerrno>
#include <system_error>
#include <unistd.h>

namespace sennit::io {

/// Throws for the current `errno`. A machine that ran out of something is not the caller's fault.
[[noreturn]] inline void fail_system_call(const char* action) {
  const int code = errno;
  const bool exhausted =
      code == ENOMEM || code == ENOSPC || code == EDQUOT || code == EFBIG || code == EMFILE;
  throw Error(exhausted ? ErrorKind::resource : ErrorKind::invalid,
              text("cannot ", action, ": ", std::generic_category().message(code)));
}

class Descriptor {
public:
  /// Takes the result of `open`, and throws "cannot `action`" if that failed.
  Descriptor(int number, const char* action) : number_(number) {
    if (number < 0) {
      fail_system_call(action);
    }
  }
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

private:
  int number_;
};

} // namespace sennit::io
