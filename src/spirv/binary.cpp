// Byte order, and the calls into SPIRV-Tools' assembler and validator.
#include "spirv/binary.hpp"

#include "base/error.hpp"

#include <spirv-tools/libspirv.hpp>
#include <spirv/unified1/spirv.hpp11>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace sennit::spirv {
namespace {

constexpr spv_target_env environment = SPV_ENV_UNIVERSAL_1_6;
constexpr std::uint32_t swapped_magic = __builtin_bswap32(spv::MagicNumber);

/// The first error that SPIRV-Tools reports.
struct Finding {
  std::string message;
  std::size_t line = 0;

  spvtools::MessageConsumer recorder() {
    return [this](spv_message_level_t level, const char*, const spv_position_t& position,
                  const char* report) {
      if (level <= SPV_MSG_ERROR && message.empty()) {
        message = report;
        message.erase(message.find_last_not_of(" \n") + 1);
        line = position.line + 1;
      }
    };
  }
};

} // namespace

std::string_view without_byte_order_mark(std::string_view source) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return source.starts_with(mark) ? source.substr(mark.size()) : source;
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
    skip_to(source.find('\n'));
    skip_to(source.find_first_not_of(blanks));
  }
  return source.starts_with("Op") || source.starts_with('%');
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
  Finding finding;
  spvtools::SpirvTools tools(environment);
  tools.SetMessageConsumer(finding.recorder());
  Words words;
  // The assembler may look for a terminating zero, which a mapped file lacks.
  if (!tools.Assemble(std::string(without_byte_order_mark(source)), &words)) {
    fail_invalid("line ", finding.line, " of the SPIR-V assembly: ", finding.message);
  }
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
  std::string source;
  ensure(
      spvtools::SpirvTools(environment)
          .Disassemble(words, &source,
                       SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES | SPV_BINARY_TO_TEXT_OPTION_INDENT),
      "a SPIR-V module cannot be disassembled");
  return source;
}

void validate(const Words& words) {
  Finding finding;
  spvtools::SpirvTools tools(environment);
  tools.SetMessageConsumer(finding.recorder());
  // Which block layouts a device allows is its own affair: Sennit follows any offsets.
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(true);
  bool is_valid = false;
  try {
    is_valid = tools.Validate(words.data(), words.size(), options);
  } catch (const std::logic_error& error) {
    // It reads past the operands of a tensor's shape that is a replicated composite.
    fail_unsupported("the SPIR-V validator failed on this module: ", error.what());
  }
  if (!is_valid) {
    fail_invalid("an invalid or truncated SPIR-V module: ", finding.message);
  }
}

} // namespace sennit::spirv
