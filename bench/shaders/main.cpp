// Times one of the C++ loops on .npy files, which it updates, and prints the median in ms.
#include "cli/io/data_file.hpp"
#include "cli/io/npy.hpp"
#include "loops.hpp"

#include <algorithm>
#include <chrono>
#include <iostream>

namespace {

sennit::Tensor read_tensor(const std::string& file) {
  return std::get<sennit::Tensor>(sennit::io::read_data_file(file)).clone();
}

double median_ms(void (*run)(const loops::Job&), const loops::Job& job, double seconds) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (times.empty() || Clock::now() < end) {
    const Clock::time_point start = Clock::now();
    run(job);
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void run_job(const std::vector<std::string>& words) {
  const std::span<const std::string> files = std::span(words).subspan(4);
  loops::Job job{.push = read_tensor(words[3]), .threads = std::stoi(words[1])};
  std::ranges::transform(files, std::back_inserter(job.bindings), read_tensor);
  const auto run = loops::shaders().at(words[0]);
  run(job);
  std::cout << median_ms(run, job, std::stod(words[2])) << '\n';
  for (size_t i = 0; i < files.size(); ++i) {
    sennit::io::write_npy(files[i], job.bindings[i]);
  }
}

} // namespace

int main(int count, char** words) {
  if (count < 6) {
    std::cerr << "usage: shader_loops SHADER THREADS SECONDS PUSH.npy BINDING.npy...\n";
    return 2;
  }
  try {
    run_job({words + 1, words + count});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "shader_loops: " << error.what() << '\n';
    return 1;
  }
}
