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

FlushDenormals::FlushDenormals() : saved_(read_mode()) {
  write_mode(saved_ | flush_bits);
}

FlushDenormals::~FlushDenormals() {
  write_mode(saved_);
}

} // namespace sennit
