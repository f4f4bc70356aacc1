// The one exception type that Sennit throws.
#pragma once

#include <sennit/export.h>

#include <stdexcept>
#include <string>

namespace sennit {

/// Who is to blame for an error.
enum class ErrorKind {
  invalid,     ///< Wrong usage, or a model or input that breaks its format's rules.
  unsupported, ///< A valid model that Sennit cannot run.
  resource,    ///< Out of memory, or a device failure.
  internal,    ///< A bug in Sennit.
  cancelled,   ///< The caller stopped the run, or its time ran out.
};

class SENNIT_API Error : public std::runtime_error {
public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const noexcept { return kind_; }

private:
  ErrorKind kind_;
};

} // namespace sennit
