// Uses two models as a busy server would, and watches what the process holds. Arguments: two ONNX
// files with one f32 input of a fixed shape.
#include <sennit/sennit.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <malloc.h>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace sennit;
using namespace std::chrono_literals;
using std::int64_t;
using Tensors = std::vector<Tensor>;

constexpr int callers = 8;
constexpr int shared_runs = 100'000;
constexpr int cycles = 1'000;
/// Inputs differ from run to run, so that a result that reaches the wrong caller shows.
constexpr int inputs_of_each = 5;

struct Holdings {
  int64_t heap_bytes = 0;
  int64_t resident_bytes = 0;
  /// Generated code lies in executable mappings that have no file.
  int64_t code_bytes = 0;
  int64_t mappings = 0;
  int64_t files = 0;

  static Holdings now() {
    Holdings held;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line); ++held.mappings) {
      std::uint64_t first = 0;
      std::uint64_t end = 0;
      char dash = 0;
      std::string rights;
      std::istringstream(line) >> std::hex >> first >> dash >> end >> rights;
      if (rights[2] == 'x' && line.find_first_of("/[") == std::string::npos) {
        held.code_bytes += static_cast<int64_t>(end - first);
      }
    }
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;) {
      if (word == "VmRSS:" && status >> held.resident_bytes) {
        held.resident_bytes *= 1024;
      }
    }
    held.files = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    const struct mallinfo heap = mallinfo();
    held.heap_bytes = int64_t{heap.uordblks} + heap.hblkhd;
    return held;
  }
};

/// Flat means that the heap grew by less than half its smallest block in each of `repetitions`.
bool is_flat(const Holdings& before, const Holdings& after, int64_t repetitions) {
  const int64_t heap_slack = 16 * repetitions;
  constexpr int64_t resident_slack = 2 << 20;
  constexpr int64_t mappings_slack = 16;
  std::cout << "growth: heap " << after.heap_bytes - before.heap_bytes << " B, resident "
            << after.resident_bytes - before.resident_bytes << " B, code "
            << after.code_bytes - before.code_bytes << " B, " << after.mappings - before.mappings
            << " mappings, " << after.files - before.files << " files\n";
  return after.heap_bytes - before.heap_bytes <= heap_slack &&
         after.resident_bytes - before.resident_bytes <= resident_slack &&
         after.mappings - before.mappings <= mappings_slack &&
         after.code_bytes <= before.code_bytes && after.files <= before.files;
}

struct NoCache final : CodeCache {
  std::optional<std::string> load(const std::string&) override { return std::nullopt; }
  void save(const std::string&, const std::string&) override {}
};

/// A model, and what one thread makes of a few inputs.
struct Subject {
  explicit Subject(const char* file) : path(file) {
    const CompiledModel alone = compile(Model::load(path), {.threads = 1});
    for (int seed = 0; seed < inputs_of_each; ++seed) {
      const Tensor input(ElementType::f32, alone.info().inputs.at(0).fixed_shape().value());
      for (int i = seed; float& value : input.values<float>()) {
        value = std::sin(static_cast<float>(i++));
      }
      inputs.push_back(input);
      expected.push_back(alone.run({input}).at(0));
    }
  }

  CompiledModel load(bool afresh = false) const {
    return compile(Model::load(path),
                   {.threads = 2, .cache = afresh ? std::make_shared<NoCache>() : nullptr});
  }

  bool runs_right(const CompiledModel& model, int turn, const RunOptions& options = {}) const {
    const Tensor actual = model.run({inputs[turn % inputs_of_each]}, options).at(0);
    return std::ranges::equal(actual.values<float>(),
                              expected[turn % inputs_of_each].values<float>());
  }

  std::filesystem::path path;
  Tensors inputs;
  Tensors expected;
};

using Subjects = std::array<Subject, 2>;

bool shares(const Subjects& subjects) {
  const std::array models{subjects[0].load(), subjects[1].load()};
  std::atomic<int> wrong = 0;
  const auto serve = [&](int runs) {
    std::atomic<int> next = 0;
    std::array<std::jthread, callers> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int turn = next++; turn < runs; turn = next++) {
          const RunOptions options = turn % 3 == 0 ? RunOptions{1h} : RunOptions{};
          wrong += subjects.at(turn % 2).runs_right(models.at(turn % 2), turn, options) ? 0 : 1;
        }
      });
    }
  };
  // By then each model has its plan, and about as many executions as it will ever have.
  serve(shared_runs / 5);
  const Holdings before = Holdings::now();
  serve(shared_runs);
  std::cout << callers << " threads, " << shared_runs << " runs: " << wrong << " wrong; ";
  return is_flat(before, Holdings::now(), shared_runs) && wrong == 0;
}

bool unloads(const Subjects& subjects) {
  int wrong = 0;
  const auto cycle = [&](int count) {
    for (int turn = 0; turn < count; ++turn) {
      // Most cycles find their code in the cache, and every fiftieth generates it.
      const Subject& subject = subjects.at(turn % 2);
      wrong += subject.runs_right(subject.load(turn % 50 == 0), turn) ? 0 : 1;
    }
  };
  cycle(cycles / 5);
  const Holdings before = Holdings::now();
  cycle(cycles);
  std::cout << cycles << " loads and unloads: " << wrong << " wrong; ";
  return is_flat(before, Holdings::now(), cycles) && wrong == 0;
}

bool idles(const Subject& subject) {
  const CompiledModel model = subject.load();
  const Cancellation cancellation;
  const bool is_right = subject.runs_right(model, 0, {1h, &cancellation});
  std::this_thread::sleep_for(100ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(2s);
  const double milliseconds = 1000.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  std::cout << "an idle model: " << milliseconds << " ms of CPU time in 2 s\n";
  return is_right && milliseconds < 1;
}

} // namespace

int main(int count, char** words) try {
  if (count != 3) {
    std::cerr << "usage: soak FIRST.onnx SECOND.onnx\n";
    return 2;
  }
  const Subjects subjects{Subject(words[1]), Subject(words[2])};
  const std::array verdicts{shares(subjects), unloads(subjects), idles(subjects[1])};
  return std::ranges::count(verdicts, false) == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
