// The kinds of memory that a program's buffers lie in.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace sennit::runtime {

enum class Space : std::uint8_t { arena, input, output, constant };

constexpr std::string_view name_of(Space space) {
  constexpr std::array<std::string_view, 4> names{"arena", "input", "output", "constant"};
  return names[static_cast<size_t>(space)];
}

} // namespace sennit::runtime
