// Mutations of numbers and of flat files.
#include "mutate.hpp"

#include "cli/io/png.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <zlib.h>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(void* data, std::size_t size, std::size_t capacity);

namespace sennit::fuzz {
namespace {

std::uint32_t odd_float(Dice& dice) {
  using Limits = std::numeric_limits<float>;
  constexpr std::array values{0.0F,
                              0.5F,
                              1.0F,
                              3.0F,
                              1e-3F,
                              1e9F,
                              1e19F,
                              Limits::max(),
                              Limits::denorm_min(),
                              Limits::infinity(),
                              Limits::quiet_NaN()};
  return std::bit_cast<std::uint32_t>(dice.one_in(3) ? -dice.pick(values) : dice.pick(values));
}

void mend_png_checksums(std::string& file) {
  constexpr std::size_t signature_bytes = 8;
  constexpr std::size_t frame_bytes = 12;
  const io::Bytes bytes = std::as_bytes(std::span(file));
  for (std::size_t at = signature_bytes; at + frame_bytes <= file.size();) {
    const std::size_t length = *io::read_unsigned(bytes, at, 4, io::ByteOrder::big);
    if (length > file.size() - at - frame_bytes) {
      return;
    }
    const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(&file[at + 4]), length + 4);
    at += frame_bytes + length;
    for (int i = 0; i < 4; ++i) {
      file[at - 1 - i] = static_cast<char>(sum >> 8 * i);
    }
  }
}

} // namespace

std::int64_t mutate_integer(std::int64_t value, Dice& dice) {
  constexpr std::array edges{7, 8, 15, 16, 20, 24, 30, 31, 32, 33, 37, 62, 63};
  const std::uint64_t step = dice.below(5) - 2;
  switch (dice.below(4)) {
  case 0:
    return static_cast<std::int64_t>(value + (step == 0 ? value : step));
  case 1:
    return static_cast<std::int64_t>(dice.below(8) - 3);
  case 2:
    return static_cast<std::int64_t>(dice.below(34));
  default:
    const std::uint64_t edge = (std::uint64_t{1} << dice.pick(edges)) + dice.below(3) - 1;
    return static_cast<std::int64_t>(dice.one_in(4) ? -edge : edge);
  }
}

void mutate_bytes(std::string& file, Dice& /*dice*/) {
  constexpr std::size_t room_to_grow = 64;
  const std::size_t size = file.size();
  file.resize(size + room_to_grow);
  file.resize(LLVMFuzzerMutate(file.data(), size, file.size()));
}

void mutate_cells(std::string& file, Dice& dice) {
  constexpr std::array<std::size_t, 6> widths{1, 2, 4, 4, 4, 8};
  const std::size_t width = dice.pick(widths);
  if (file.size() < width) {
    mutate_bytes(file, dice);
    return;
  }
  const auto some_cell = [&] { return &file[dice.below(file.size() / width) * width]; };
  char* cell = some_cell();
  std::int64_t value = 0;
  if (dice.one_in(6)) {
    std::memcpy(&value, some_cell(), width);
  } else {
    std::memcpy(&value, cell, width);
    value =
        width == sizeof(float) && dice.one_in(5) ? odd_float(dice) : mutate_integer(value, dice);
  }
  std::memcpy(cell, &value, width);
}

void mutate_image(std::string& file, Dice& dice) {
  (dice.one_in(2) ? mutate_cells : mutate_bytes)(file, dice);
  if (io::is_png(std::as_bytes(std::span(file)))) {
    mend_png_checksums(file);
  }
}

} // namespace sennit::fuzz
