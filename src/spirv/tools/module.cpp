// Turns what SPIRV-Tools reports into errors.
#include "spirv/tools/module.hpp"

#include "base/error.hpp"

#include <spirv-tools/libspirv.hpp>

#include <stdexcept>

namespace sennit::spirv_tools {
namespace {

using spirv::Words;

constexpr spv_target_env environment = SPV_ENV_UNIVERSAL_1_6;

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

Words assemble(std::string_view source) {
  Finding finding;
  spvtools::SpirvTools tools(environment);
  tools.SetMessageConsumer(finding.recorder());
  Words words;
  // The assembler may look for a terminating zero, which a mapped file lacks.
  if (!tools.Assemble(std::string(source), &words)) {
    fail_invalid("line ", finding.line, " of the SPIR-V assembly: ", finding.message);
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

std::vector<spirv::ParsedInstruction> parse(const Words& words) {
  std::vector<spirv::ParsedInstruction> instructions;
  const auto skip_header = [](spv_endianness_t, const spv_parsed_header_t&) { return SPV_SUCCESS; };
  const auto take_instruction = [&](const spv_parsed_instruction_t& parsed) {
    instructions.push_back({parsed.opcode, parsed.num_words, parsed.type_id, parsed.result_id});
    return SPV_SUCCESS;
  };
  spvtools::SpirvTools tools(environment);
  ensure(tools.Parse(words, skip_header, take_instruction), "cannot parse a valid SPIR-V module");
  return instructions;
}

} // namespace
} // namespace sennit::spirv_tools

const sennit::spirv::Tools sennit_spirv_tools{.assemble = sennit::spirv_tools::assemble,
                                              .disassemble = sennit::spirv_tools::disassemble,
                                              .validate = sennit::spirv_tools::validate,
                                              .parse = sennit::spirv_tools::parse,
                                              .opcode_name = spvOpcodeString};
