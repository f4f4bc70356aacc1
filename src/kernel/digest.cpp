// Hashes the structure of a function.
#include "kernel/text.hpp"

namespace sennit::kernel {
namespace {

/// Lays a function out as words. Every list starts with its length, so no two functions meet.
class Encoder {
public:
  void add(const Function& function) {
    add(function.types);
    add(function.body);
  }

  Digest digest() const {
    return Digest::of({reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(Word)});
  }

private:
  using Word = uint32_t;

  template <typename Item>
  void add(const std::vector<Item>& items) {
    add(static_cast<Word>(items.size()));
    for (const Item& item : items) {
      add(item);
    }
  }

  void add(Word word) { words_.push_back(word); }
  void add(Value value) { add(value.id); }
  void add(const Block& block) { add(block.instructions); }

  void add(int64_t immediate) {
    add(static_cast<Word>(immediate));
    add(static_cast<Word>(immediate >> 32));
  }

  void add(Type type) {
    add(static_cast<Word>(type.element) << 8U | static_cast<Word>(type.space));
    add(static_cast<Word>(type.lanes));
  }

  void add(const Instruction& instruction) {
    add(static_cast<Word>(instruction.op));
    add(instruction.results);
    add(instruction.operands);
    add(instruction.immediates);
    add(instruction.blocks);
    add(instruction.regions);
  }

  void add(const Region& region) {
    add(region.parameters);
    add(region.blocks);
  }

  std::vector<Word> words_;
};

} // namespace

Digest digest(const Function& function) {
  Encoder encoder;
  encoder.add(function);
  return encoder.digest();
}

} // namespace sennit::kernel
