// What Sennit asks of SPIRV-Tools within its own process.
//
// Loading that library costs megabytes and milliseconds that an ONNX model has no use for. The
// calls into it are therefore a module of their own, src/spirv/tools, which is loaded on demand.
#pragma once

#include "spirv/binary.hpp"

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::spirv {

/// An instruction as the parser found it. An id is zero where it has none.
struct ParsedInstruction {
  std::uint16_t opcode = 0;
  std::uint16_t word_count = 0;
  std::uint32_t type = 0;
  std::uint32_t result = 0;
};

/// Failures throw `Error`.
struct Tools {
  Words (*assemble)(std::string_view source);
  std::string (*disassemble)(const Words& words);
  void (*validate)(const Words& words);
  std::vector<ParsedInstruction> (*parse)(const Words& valid_words);
  /// Without the leading "Op".
  const char* (*opcode_name)(std::uint32_t opcode);
};

/// Where the module and the other private binaries are.
std::filesystem::path private_folder();

/// Loads the module on first use. Throws a resource error if that fails.
const Tools& tools();

} // namespace sennit::spirv
