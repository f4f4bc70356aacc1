// An application's own store for compiled code.
#pragma once

#include <sennit/export.h>

#include <optional>
#include <string>

namespace sennit {

/// Several threads call it at once. A key covers all that the code depends on, including the
/// version of the compiler. Sennit runs what `load` returns, so it must be exactly what was saved.
class SENNIT_API CodeCache {
public:
  virtual ~CodeCache() = default;

  virtual std::optional<std::string> load(const std::string& key) = 0;
  virtual void save(const std::string& key, const std::string& code) = 0;
};

} // namespace sennit
