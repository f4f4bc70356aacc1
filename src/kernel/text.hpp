// The kernel IR's text form. Parsing what was printed gives the same function.
#pragma once

#include "base/hasher.hpp"
#include "kernel/ir.hpp"

#include <iosfwd>
#include <string_view>

namespace sennit::kernel {

std::ostream& operator<<(std::ostream& out, Type type);
std::string print(const Function& function);
/// Throws an invalid-input error that names the line.
Function parse(std::string_view source);

/// A hash of everything but the name.
Digest digest(const Function& function);

inline void hash(Hasher& hasher, const SharedFunction& function) {
  hasher(function ? digest(*function) : Digest{});
}

} // namespace sennit::kernel
