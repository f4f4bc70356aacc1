// Where the back ends keep compiled code beyond the process.
#pragma once

#include "base/digest.hpp"

#include <optional>

namespace sennit {

/// Threads call it at once.
class ObjectStore {
public:
  virtual ~ObjectStore() = default;

  virtual std::optional<std::string> load(const Digest& key) = 0;
  virtual void save(const Digest& key, const std::string& object) = 0;
};

} // namespace sennit
