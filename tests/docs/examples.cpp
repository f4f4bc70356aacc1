// Gives the C++ examples of the manual what they leave out. Each prints one number.
#include <sennit/sennit.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

extern "C" void run_c_examples(float* pixels);

namespace {

void print(double value) {
  std::printf("%g\n", value);
}

sennit::CompiledModel classify() {
#include "manual/classify.inc"
  print(outputs[0].values<float>()[0]);
  return compiled;
}

void run_in_own_buffers(const sennit::CompiledModel& compiled, float* pixels) {
  float scores[10] = {};
#include "manual/own_buffers.inc"
  print(scores[0]);
}

void run_with_time_limit(const sennit::CompiledModel& compiled, float* pixels) {
  const auto image = sennit::Tensor::borrow({sennit::ElementType::f32, {1, 3, 224, 224}}, pixels);
#include "manual/time_limit.inc"
}

void load_with_options(float* pixels) {
#include "manual/load_options.inc"
  const auto half = sennit::Tensor::borrow({sennit::ElementType::f32, {1}}, pixels);
  print(sennit::compile(draw).run({half})[0].values<std::uint8_t>().back());
  print(sennit::compile(net).run({half})[0].values<float>()[0]);
}

void give_graph_constants(float* pixels) {
  const sennit::Model model = sennit::Model::load("graph.spv");
  float padded_weights[3][4][4][4];
  for (int i = 0; i < 3 * 64; ++i) {
    const bool is_padding = i / 16 % 4 == 3 || i / 4 % 4 == 3 || i % 4 == 3;
    padded_weights[i / 64][i / 16 % 4][i / 4 % 4][i % 4] = is_padding ? NAN : 1;
  }
  float bias[] = {100, 0, 0};
#include "manual/graph_constants.inc"
  const auto picture = sennit::Tensor::borrow({type.element, {1, 3, 3, 3}}, pixels);
  print(compiled.run({picture})[0].values<float>()[0]);
}

} // namespace

int main() {
  std::vector<float> pixels(3 * 224 * 224, 0.5F);
  const sennit::CompiledModel compiled = classify();
  run_in_own_buffers(compiled, pixels.data());
  run_with_time_limit(compiled, pixels.data());
  load_with_options(pixels.data());
  give_graph_constants(pixels.data());
  run_c_examples(pixels.data());
}
