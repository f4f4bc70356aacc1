// Tells SPIR-V's binary and text forms apart, and deals with their byte order and version.
#include "spirv/binary.hpp"

#include "base/error.hpp"
#include "spirv/tools.hpp"

#include <spirv/unified1/spirv.hpp11>

#include <algorithm>
#include <cstring>

namespace sennit::spirv {
namespace {

constexpr std::uint32_t swapped_magic = __builtin_bswap32(spv::MagicNumber);

} // namespace

std::string_view without_byte_order_mark(std::string_view source) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return source.starts_with(mark) ? source.substr(mark.size()) : source;
}

std::string plain_text(std::string_view source) {
  std::string plain;
  for (char last = 0; const char character : without_byte_order_mark(source)) {
    if (last != '\r' || character != '\n') {
      plain += character == '\r' ? '\n' : character;
    }
    last = character;
  }
  return plain;
}

bool is_binary(std::span<const std::byte> bytes) {
  std::uint32_t magic = 0;
  if (bytes.size() >= sizeof magic) {
    std::memcpy(&magic, bytes.data(), sizeof magic);
  }
  return magic == spv::MagicNumber || magic == swapped_magic;
}

bool is_assembly(std::string_view source) {
  source = without_byte_order_mark(source);
  const auto skip_to = [&](std::size_t position) {
    source.remove_prefix(std::min(position, source.size()));
  };
  constexpr std::string_view blanks = " \t\r\n";
  skip_to(source.find_first_not_of(blanks));
  while (source.starts_with(';')) {
    skip_to(source.find_first_of("\r\n"));
    skip_to(source.find_first_not_of(blanks));
  }
  return source.starts_with("Op") || source.starts_with('%');
}

void for_each_instruction(
    const Words& words,
    const std::function<void(std::uint32_t opcode, std::span<const std::uint32_t> rest)>& visit) {
  for (std::size_t at = header_words; at < words.size();) {
    const std::size_t count = words[at] >> spv::WordCountShift;
    if (count == 0 || count > words.size() - at) {
      return;
    }
    visit(words[at] & spv::OpCodeMask, std::span(words).subspan(at + 1, count - 1));
    at += count;
  }
}

void append_instruction(Words& words, std::uint32_t opcode,
                        std::span<const std::uint32_t> operands) {
  const size_t length = operands.size() + 1;
  ensure(length <= 0xffff, "a SPIR-V instruction cannot have ", length, " words");
  words.push_back(static_cast<std::uint32_t>(length) << 16U | opcode);
  words.insert(words.end(), operands.begin(), operands.end());
}

Words string_literal(std::string_view characters) {
  Words words(characters.size() / sizeof(std::uint32_t) + 1);
  std::memcpy(words.data(), characters.data(), characters.size());
  return words;
}

Words read_binary(std::span<const std::byte> bytes) {
  require(is_binary(bytes), "not a SPIR-V module: it lacks the magic number");
  require(bytes.size() % sizeof(std::uint32_t) == 0, "a truncated SPIR-V module: its ",
          bytes.size(), " bytes are no whole number of words");
  Words words(bytes.size() / sizeof(std::uint32_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  if (words.front() == swapped_magic) {
    for (std::uint32_t& word : words) {
      word = __builtin_bswap32(word);
    }
  }
  return words;
}

Words assemble(std::string_view source) {
  Words words = tools().assemble(plain_text(source));
  // Some rules depend on the version, which the disassembler notes in a comment.
  constexpr std::string_view note = "; Version: 1.";
  const std::size_t position = source.find(note);
  const std::string_view minor = position == std::string_view::npos
                                     ? std::string_view()
                                     : source.substr(position + note.size(), 1);
  if (minor >= "0" && minor < "6") {
    words.at(1) = 1 << 16 | (minor[0] - '0') << 8;
  }
  return words;
}

std::string disassemble(const Words& words) {
  return tools().disassemble(words);
}

void validate(const Words& words) {
  tools().validate(words);
}

} // namespace sennit::spirv
