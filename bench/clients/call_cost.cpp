// Prints the microseconds that `CompiledModel::run` takes on a model of fixed shapes.
#include <sennit/sennit.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <vector>

int main(int count, char** words) {
  if (count != 2) {
    std::fputs("usage: call_cost MODEL\n", stderr);
    return 2;
  }
  const sennit::CompiledModel model = sennit::compile(sennit::Model::load(words[1]));
  std::vector<sennit::Tensor> inputs;
  for (const sennit::TensorInfo& input : model.info().inputs) {
    inputs.emplace_back(input.element, input.fixed_shape().value());
  }
  constexpr int calls = 200;
  std::array<double, 101> rounds{};
  for (double& microseconds : rounds) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) {
      model.run(inputs);
    }
    const std::chrono::duration<double, std::micro> taken =
        std::chrono::steady_clock::now() - start;
    microseconds = taken.count() / calls;
  }
  std::ranges::sort(rounds);
  std::printf("%f\n", rounds[rounds.size() / 2]);
}
