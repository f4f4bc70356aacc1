#include "runtime/cpu/code_pages.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <cerrno>
#include <sys/mman.h>

namespace sennit::cpu {

std::shared_ptr<const std::byte> map_code(std::span<const std::byte> code) {
  const size_t bytes = std::max<size_t>(code.size(), 1);
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    fail_resource("out of memory: cannot allocate ", bytes, " bytes for machine code");
  }
  std::shared_ptr<std::byte> pages(static_cast<std::byte*>(start),
                                   [bytes](std::byte* first) { munmap(first, bytes); });
  std::ranges::copy(code, pages.get());
  // Arm's instruction cache does not see stores by itself.
  __builtin___clear_cache(static_cast<char*>(start), static_cast<char*>(start) + bytes);
  if (mprotect(start, bytes, PROT_READ | PROT_EXEC) != 0) {
    fail_resource(errno == ENOMEM
                      ? "out of memory: cannot map machine code"
                      : "this process may not make memory executable, which running on the CPU "
                        "needs: lift systemd's MemoryDenyWriteExecute, SELinux's deny_execmem or a "
                        "like rule");
  }
  return pages;
}

} // namespace sennit::cpu
