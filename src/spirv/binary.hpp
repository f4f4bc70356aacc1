// Gets the words of a SPIR-V module from a binary or from assembly text, and validates them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::spirv {

/// A module in this machine's byte order.
using Words = std::vector<std::uint32_t>;

/// What comes before a module's first instruction.
inline constexpr std::size_t header_words = 5;

std::string_view without_byte_order_mark(std::string_view source);
/// Without a byte-order mark, and with LF at the end of lines that had CR or CRLF.
std::string plain_text(std::string_view source);

/// Whether the bytes start with SPIR-V's magic number, in either byte order.
bool is_binary(std::span<const std::byte> bytes);
/// Whether the first thing after any comments looks like an instruction.
bool is_assembly(std::string_view source);

/// Visits each opcode with the words after it, up to the first instruction of an impossible length.
void for_each_instruction(
    const Words& words,
    const std::function<void(std::uint32_t opcode, std::span<const std::uint32_t> rest)>& visit);

/// `operands` start with the type and the result, where the instruction has them.
void append_instruction(Words& words, std::uint32_t opcode,
                        std::span<const std::uint32_t> operands);
Words string_literal(std::string_view characters);

Words read_binary(std::span<const std::byte> bytes);
/// Accepts what `plain_text` does. Throws an invalid-input error that names the line.
Words assemble(std::string_view source);
std::string disassemble(const Words& words);

/// Throws an invalid-input error with the validator's finding. Nothing bounds its time, so this is
/// for Sennit's own modules, and `Module` for those of others.
void validate(const Words& words);

} // namespace sennit::spirv
