#include "base/denormals.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace sennit {
namespace {

#ifdef __x86_64__
constexpr std::uint64_t flush_bits = 0x8040; // Flush results, and read operands as zero.

std::uint64_t read_mode() {
  return _mm_getcsr();
}

void write_mode(std::uint64_t mode) {
  _mm_setcsr(static_cast<unsigned>(mode));
}
#else
constexpr std::uint64_t flush_bits = 1U << 24; // FPCR.FZ

std::uint64_t read_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void write_mode(std::uint64_t mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode));
}
#endif

} // namespace

DenormalMode::DenormalMode(bool flushes) : saved_(read_mode()), current_(saved_) {
  set(flushes);
}

DenormalMode::~DenormalMode() {
  write_mode(saved_);
}

void DenormalMode::set(bool flushes) {
  const std::uint64_t wanted = flushes ? saved_ | flush_bits : saved_ & ~flush_bits;
  if (wanted != current_) {
    current_ = wanted;
    write_mode(wanted);
  }
}

} // namespace sennit
