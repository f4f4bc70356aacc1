// Mutates a SPIR-V module by whole instructions and operands, so that the validator often agrees.
#include "mutate.hpp"

#include <algorithm>
#include <spirv/unified1/spirv.hpp11>
#include <vector>

namespace sennit::fuzz {
namespace {

using Words = std::vector<std::uint32_t>;

constexpr std::size_t header_words = 5;

spv::Op opcode(const Words& instruction) {
  return spv::Op{instruction[0] & spv::OpCodeMask};
}

/// Empty if the lengths do not add up.
std::vector<Words> split(const Words& words) {
  std::vector<Words> instructions;
  for (std::size_t at = header_words; at < words.size();) {
    const std::size_t length = words[at] >> spv::WordCountShift;
    if (length == 0 || length > words.size() - at) {
      return {};
    }
    instructions.emplace_back(words.begin() + at, words.begin() + at + length);
    at += length;
  }
  return instructions;
}

/// A random instruction that is `wanted`, if a few tries find one.
Words& look_for(std::vector<Words>& instructions, Dice& dice, const auto& wanted) {
  constexpr int tries = 100;
  Words* found = &dice.pick(instructions);
  for (int i = 0; i < tries && !wanted(*found); ++i) {
    found = &dice.pick(instructions);
  }
  return *found;
}

/// Any value of a constant is valid, so these changes always reach the importer.
void change_constant(std::vector<Words>& instructions, Dice& dice) {
  Words& constant = look_for(instructions, dice, [](const Words& instruction) {
    return opcode(instruction) == spv::Op::OpConstant;
  });
  constant.back() = static_cast<std::uint32_t>(mutate_integer(constant.back(), dice));
}

/// Uses another value of the same type. Most instructions start with their type and their result.
void change_use(std::vector<Words>& instructions, Words& user, Dice& dice) {
  std::uint32_t& use = user[user.size() > 3 ? 3 + dice.below(user.size() - 3) : user.size() - 1];
  const auto definition = std::ranges::find_if(instructions, [&](const Words& instruction) {
    return instruction.size() > 3 && instruction[2] == use &&
           opcode(instruction) != spv::Op::OpName;
  });
  if (definition != instructions.end()) {
    const Words& other = look_for(instructions, dice, [&](const Words& instruction) {
      return instruction.size() > 2 && instruction[1] == (*definition)[1];
    });
    use = other[std::min<std::size_t>(2, other.size() - 1)];
  }
}

void mutate_instructions(std::vector<Words>& instructions, Dice& dice) {
  const auto place = instructions.begin() + dice.below(instructions.size());
  std::uint32_t& word = dice.pick(*place);
  switch (dice.below(12)) {
  case 0:
    instructions.erase(place);
    break;
  case 1:
    instructions.insert(place, Words(dice.pick(instructions)));
    break;
  case 2:
    std::swap(*place, dice.pick(instructions));
    break;
  case 3:
    place->resize(std::max<std::size_t>(place->size() + dice.below(3), 2) - 1, word);
    break;
  case 4:
    // Related operations have neighbouring numbers.
    place->front() += dice.below(17) - 8;
    break;
  case 5:
  case 6:
    word = static_cast<std::uint32_t>(mutate_integer(word, dice));
    break;
  case 7:
  case 8:
    change_constant(instructions, dice);
    break;
  default:
    change_use(instructions, *place, dice);
  }
}

} // namespace

void mutate_spirv(std::string& file, Dice& dice) {
  Words words(file.size() / sizeof(std::uint32_t));
  std::copy_n(file.data(), words.size() * sizeof(std::uint32_t),
              reinterpret_cast<char*>(words.data()));
  std::vector<Words> instructions = split(words);
  if (instructions.empty()) {
    mutate_bytes(file, dice);
    return;
  }
  mutate_instructions(instructions, dice);
  words.resize(header_words);
  for (Words& instruction : instructions) {
    instruction[0] = instruction.size() << spv::WordCountShift | (instruction[0] & spv::OpCodeMask);
    words.insert(words.end(), instruction.begin(), instruction.end());
  }
  file.assign(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t));
}

} // namespace sennit::fuzz
