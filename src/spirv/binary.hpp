// Gets the words of a SPIR-V module from a binary or from assembly text, and validates them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::spirv {

/// A module in this machine's byte order.
using Words = std::vector<std::uint32_t>;

std::string_view without_byte_order_mark(std::string_view source);

/// Whether the bytes start with SPIR-V's magic number, in either byte order.
bool is_binary(std::span<const std::byte> bytes);
/// Whether the first thing after any comments looks like an instruction.
bool is_assembly(std::string_view source);

Words read_binary(std::span<const std::byte> bytes);
/// Accepts a byte-order mark and CRLF. Throws an invalid-input error that names the line.
Words assemble(std::string_view source);
std::string disassemble(const Words& words);

/// Throws an invalid-input error with the validator's finding.
void validate(const Words& words);

} // namespace sennit::spirv
