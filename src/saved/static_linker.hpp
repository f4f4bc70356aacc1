// Links the object files of kernels into one block of position-independent code, for x86-64 or
// AArch64. Kernels call no library, so loading the block takes no more than copying it to a page.
#pragma once

#include "base/digest.hpp"

#include <map>

namespace sennit::saved {

class StaticLinker {
public:
  /// Takes an ELF object that defines one function, and returns that function's offset in the
  /// block. Equal objects are linked once.
  std::uint64_t add(std::string_view object);
  const std::string& block() const { return block_; }

private:
  std::uint64_t link(std::string_view bytes);

  std::string block_;
  std::map<Digest, std::uint64_t> entries_;
};

} // namespace sennit::saved
