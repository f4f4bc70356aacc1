// Turns exceptions into the C ABI's statuses and messages.
#include "api/c/boundary.hpp"

#include <exception>
#include <new>

namespace sennit::api::c {
namespace {

/// The exception itself is kept, since copying its message could fail too.
struct Failure {
  std::exception_ptr exception;
  const char* message = "";
};

thread_local Failure last_failure;

SennitStatus status_for(ErrorKind kind) {
  switch (kind) {
  case ErrorKind::invalid:
    return SENNIT_INVALID;
  case ErrorKind::unsupported:
    return SENNIT_UNSUPPORTED;
  case ErrorKind::resource:
    return SENNIT_RESOURCE;
  case ErrorKind::cancelled:
    return SENNIT_CANCELLED;
  case ErrorKind::internal:
    break;
  }
  return SENNIT_INTERNAL;
}

} // namespace

SennitStatus record_failure() noexcept {
  last_failure = {std::current_exception(), "internal error: an exception of unknown type"};
  try {
    throw;
  } catch (const Error& error) {
    last_failure.message = error.what();
    return status_for(error.kind());
  } catch (const std::bad_alloc&) {
    last_failure.message = "out of memory";
    return SENNIT_RESOURCE;
  } catch (const std::exception& error) {
    last_failure.message = error.what();
    return SENNIT_INTERNAL;
  } catch (...) {
    return SENNIT_INTERNAL;
  }
}

} // namespace sennit::api::c

const char* sennit_last_error() {
  return sennit::api::c::last_failure.message;
}

const char* sennit_version() {
  return SENNIT_VERSION;
}
