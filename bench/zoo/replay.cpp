// Runs one compiled model on the inputs of each folder in turn, and prints what each run cost.
#include "cli/io/data_file.hpp"
#include "cli/io/npy.hpp"

#include <sennit/sennit.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <unistd.h>
#include <variant>
#include <vector>

namespace {

using std::filesystem::path;

path array_file(const path& folder, const std::string& stem, size_t index) {
  return folder / (stem + '_' + std::to_string(index) + ".npy");
}

std::vector<sennit::Tensor> read_inputs(const path& folder, size_t count) {
  std::vector<sennit::Tensor> inputs;
  for (size_t i = 0; i < count; ++i) {
    const sennit::io::Data data = sennit::io::read_data_file(array_file(folder, "input", i));
    inputs.push_back(std::get<sennit::Tensor>(data).clone());
  }
  return inputs;
}

int64_t resident_bytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * getpagesize();
}

void replay(const std::vector<std::string>& words) {
  using Clock = std::chrono::steady_clock;
  const sennit::CompiledModel model =
      sennit::compile(sennit::Model::load(words[0]), {.threads = std::stoi(words[1])});
  const bool keeps_outputs = words[2] == "keep";
  sennit::CompileStatistics before;
  for (size_t turn = 3; turn < words.size(); ++turn) {
    const path folder = words[turn];
    const std::vector<sennit::Tensor> inputs = read_inputs(folder, model.info().inputs.size());
    const Clock::time_point start = Clock::now();
    const std::vector<sennit::Tensor> outputs = model.run(inputs);
    const std::chrono::duration<double, std::milli> taken = Clock::now() - start;

    const sennit::CompileStatistics after = model.statistics();
    std::cout << taken.count() << ' ' << resident_bytes() << ' '
              << after.kernels_compiled + after.kernels_loaded - before.kernels_compiled -
                     before.kernels_loaded
              << '\n';
    before = after;
    for (size_t i = 0; keeps_outputs && i < outputs.size(); ++i) {
      sennit::io::write_npy(array_file(folder, "output", i), outputs[i]);
    }
  }
}

} // namespace

int main(int count, char** words) {
  if (count < 5) {
    std::cerr << "usage: zoo_replay MODEL THREADS keep|drop FOLDER...\n"
                 "Prints for each run: milliseconds, resident bytes, new kernels.\n";
    return 2;
  }
  try {
    replay({words + 1, words + count});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "zoo_replay: " << error.what() << '\n';
    return 1;
  }
}
