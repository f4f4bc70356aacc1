#include "open_sizes.hpp"

#include "module_editor.hpp"

#include <algorithm>

namespace sennit::layer {

Words open_sizes(const Words& words) {
  using spv::Op;
  const spirv::Module module(words);
  ModuleEditor editor(module, std::span(words).first(5));
  std::map<Id, Id> open_types;
  const auto opened = [&](Id type) { return open_types.contains(type) ? open_types[type] : type; };

  for (spirv::Instruction instruction : module.instructions()) {
    editor.move_to(instruction);
    Words operands(instruction.operands.begin(), instruction.operands.end());
    instruction.operands = operands;
    switch (instruction.op) {
    case Op::OpTypeTensorARM:
      if (operands.size() > 1) {
        open_types[instruction.result] = editor.type(instruction.op, {operands[0]});
      }
      break;
    case Op::OpTypeGraphARM:
      // Two graphs' types may become one.
      std::transform(operands.begin() + 1, operands.end(), operands.begin() + 1, opened);
      open_types[instruction.result] = editor.type(instruction.op, operands);
      continue;
    case Op::OpTypePointer:
      operands[1] = opened(operands[1]);
      break;
    case Op::OpTypeArray:
    case Op::OpTypeStruct:
      std::ranges::transform(operands, operands.begin(), opened);
      break;
    case Op::OpGraphARM:
    case Op::OpGraphInputARM:
    case Op::OpExtInst:
    case Op::OpCompositeExtract:
      instruction.type = opened(instruction.type);
      break;
    default:
      break;
    }
    editor.write(instruction);
  }
  return editor.finish();
}

} // namespace sennit::layer
