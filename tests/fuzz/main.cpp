// libFuzzer's entry points: `fuzzer --format=NAME [--run-all] LIBFUZZER_ARGUMENTS...`
//
// A finding is a sanitizer's report, a crash, a hang, or any failure that does not blame the file.
#include "exercise.hpp"
#include "mutate.hpp"

#include <sennit/error.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>

namespace sennit::fuzz {
namespace {

struct Format {
  std::string_view name;
  void (*mutate)(std::string& file, Dice& dice);
  void (*exercise)(io::Bytes file, Depth depth);
};

constexpr std::array formats{
    Format{"tensor", mutate_bytes, exercise_data},   Format{"image", mutate_image, exercise_data},
    Format{"onnx", mutate_protobuf, exercise_model}, Format{"tosa", mutate_cells, exercise_model},
    Format{"vgf", mutate_cells, exercise_model},     Format{"graph", mutate_spirv, exercise_model},
    Format{"shader", mutate_spirv, exercise_model},  Format{"saved", mutate_saved, exercise_saved},
};

const Format* format = nullptr;
bool runs_all = false;

void read_arguments(std::span<char*> arguments) {
  for (const std::string_view argument : arguments) {
    runs_all |= argument == "--run-all";
    for (const Format& each : formats) {
      format = argument == "--format=" + std::string(each.name) ? &each : format;
    }
  }
  if (format == nullptr) {
    std::cerr << "--format=NAME is missing, or names no format\n";
    std::exit(EXIT_FAILURE);
  }
}

/// Generating machine code takes many times as long as the rest, so only some files get that far.
/// The content decides, which makes a finding repeatable.
Depth choose_depth(io::Bytes file) {
  constexpr std::size_t share = 32;
  const bool is_chosen = std::hash<std::string_view>{}(io::as_text(file)) % share == 0;
  return runs_all || is_chosen ? Depth::run : Depth::plan;
}

void try_file(io::Bytes file) {
  try {
    format->exercise(file, choose_depth(file));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::internal) {
      throw;
    }
  }
}

std::size_t mutate(std::span<char> room, std::size_t size, unsigned seed) {
  Dice dice(seed);
  std::string file(room.data(), size);
  // The parsers need their share of files with a broken structure.
  (dice.one_in(10) ? mutate_bytes : format->mutate)(file, dice);
  return file.copy(room.data(), room.size());
}

} // namespace
} // namespace sennit::fuzz

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  sennit::fuzz::read_arguments({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  sennit::fuzz::try_file({data, size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity,
                                    unsigned seed) {
  return sennit::fuzz::mutate({data, capacity}, size, seed);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
