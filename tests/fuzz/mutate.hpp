// Changes to a file that keep most of its structure, so that they get past its parser.
#pragma once

#include <cstdint>
#include <random>
#include <string>

namespace sennit::fuzz {

class Dice {
public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  /// From 0 up to but not including `count`.
  std::size_t below(std::size_t count) { return engine_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  auto& pick(auto&& range) { return range[below(std::size(range))]; }

private:
  std::mt19937_64 engine_;
};

/// A neighbour of `value`, a small number, or one at the edge of some integer type.
std::int64_t mutate_integer(std::int64_t value, Dice& dice);

/// libFuzzer's own mutations, which know nothing of the format.
void mutate_bytes(std::string& file, Dice& dice);
/// Changes one aligned number in place, which leaves a flatbuffer's offsets valid.
void mutate_cells(std::string& file, Dice& dice);
/// Also mends the checksum of each chunk, if the file is a PNG.
void mutate_image(std::string& file, Dice& dice);
/// Changes a saved model, most often its index, and then mends its size and its checksum.
void mutate_saved(std::string& file, Dice& dice);
/// Changes, removes or repeats a field at any depth, or takes one from an earlier file.
void mutate_protobuf(std::string& file, Dice& dice);
/// Changes, removes, repeats or moves an instruction.
void mutate_spirv(std::string& file, Dice& dice);

} // namespace sennit::fuzz
