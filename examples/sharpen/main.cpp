// Sharpens a picture with a SPIR-V graph whose weights and bias are graph constants, and draws the
// result next to the original with a compute shader. The two are compiled as one program.
#include "cli/io/image_tensor.hpp"
#include "cli/io/png.hpp"
#include "picture.hpp"

#include <sennit/sennit.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <utility>

namespace {

using sennit::ElementType;
using sennit::Tensor;

constexpr std::string_view graph_source =
#include "sharpen.spvasm.inc"
    ;

constexpr std::string_view shader_source =
#include "draw_tensors.comp.inc"
    ;

/// Takes two tensors of [1, rows, columns, 3], and gives an RGBA picture of them side by side.
sennit::Model load_drawing_shader(const sennit::Shape& tensor) {
  constexpr int64_t margin = 8;
  constexpr int64_t workgroup_side = 16;
  const int64_t rows = tensor[1] + 2 * margin;
  const int64_t columns = 2 * (tensor[2] + 2 * margin);
  const auto groups = [](int64_t pixels) {
    return static_cast<uint32_t>((pixels + workgroup_side - 1) / workgroup_side);
  };
  const sennit::ShaderOptions dispatch{
      .groups = {{groups(columns), groups(rows), 1}},
      .push = {{"rows", {tensor[1]}}, {"columns", {tensor[2]}}},
      .outputs = {{"picture", {ElementType::u8, {rows, columns, 4}}}}};
  return sennit::Model::from_bytes(std::as_bytes(std::span(shader_source)), "draw_tensors.comp",
                                   {.shader = dispatch});
}

/// An unsharp mask: each channel gains a multiple of its difference from a blur of itself.
Tensor sharpening_weights() {
  constexpr float strength = 2.5F;
  constexpr std::array<float, 5> blur{1 / 16.F, 4 / 16.F, 6 / 16.F, 4 / 16.F, 1 / 16.F};
  Tensor weights(ElementType::f32, {3, 5, 5, 3});
  for (int channel = 0; channel < 3; ++channel) {
    for (int row = 0; row < 5; ++row) {
      for (int column = 0; column < 5; ++column) {
        const float itself = row == 2 && column == 2 ? 1 : 0;
        weights.values<float>()[((channel * 5 + row) * 5 + column) * 3 + channel] =
            itself + strength * (itself - blur[row] * blur[column]);
      }
    }
  }
  return weights;
}

/// A touch of red and green.
Tensor warming_bias() {
  Tensor bias(ElementType::f32, {3});
  std::ranges::copy(std::array{0.02F, 0.01F, 0.F}, bias.values<float>().begin());
  return bias;
}

/// Restarts the clock at `start`, and returns the milliseconds that it showed.
double lap(std::chrono::steady_clock::time_point& start) {
  const auto previous = std::exchange(start, std::chrono::steady_clock::now());
  return std::chrono::duration<double, std::milli>(start - previous).count();
}

void print_plan(const sennit::ModelInfo& info, const sennit::Explanation& plan) {
  std::cout << "SPIR-V graph '" << info.entry_points.front() << "'\n";
  std::cout << "  input       " << to_string(info.inputs.front()) << '\n';
  for (const auto& [id, constant] : info.constants) {
    std::cout << "  constant " << id << "  " << to_string(constant) << '\n';
  }
  std::cout << "\nPlan for " << plan.target << '\n';
  for (const sennit::StepReport& step : plan.steps) {
    std::cout << "  " << step.kind << " -> " << to_string(step.result) << ' ' << step.layout << ", "
              << step.flops / 1e6 << " MFLOP\n";
  }
  std::cout << "  " << plan.copies.size() << " copies, " << plan.arena_bytes
            << " bytes of working memory\n\n";
}

void run_demo(const std::filesystem::path& folder) {
  auto clock = std::chrono::steady_clock::now();
  const sennit::Model model =
      sennit::Model::from_bytes(std::as_bytes(std::span(graph_source)), "sharpen.spvasm");
  const sennit::Shape shape = *model.info().inputs.front().fixed_shape();
  // The graph's output is the shader's first tensor. Its second becomes a further input.
  const sennit::CompiledModel compiled =
      sennit::compile(sennit::chain({model, load_drawing_shader(shape)}),
                      {.constants = {{0, sharpening_weights()}, {1, warming_bias()}}});
  const sennit::Plan plan = compiled.prepare({shape, shape});
  const double compile_ms = lap(clock);

  const Tensor soft = sharpen::paint_soft_picture(shape[1], shape[2]);
  const std::array inputs{soft, soft};
  const std::array outputs{Tensor(plan.outputs().front())};
  sennit::Execution execution(plan);
  std::array<double, 21> run_ms{};
  for (double& sample : run_ms) {
    lap(clock);
    execution.run(inputs, outputs);
    sample = lap(clock);
  }
  std::ranges::sort(run_ms);

  const std::filesystem::path file = folder / "comparison.png";
  sennit::io::write_png(file, sennit::io::tensor_to_image(outputs[0]));

  std::cout << std::fixed << std::setprecision(1);
  print_plan(model.info(), plan.explain());
  std::cout << "Compiled in " << compile_ms << " ms. A run takes " << std::setprecision(2)
            << run_ms[run_ms.size() / 2] << " ms (threads: " << compiled.threads() << ").\n"
            << "Wrote " << file.string() << ": sharpened on the left, the original on the right.\n";
}

} // namespace

int main(int count, char** words) {
  if (count != 2) {
    std::cerr << "usage: sennit-demo OUTPUT_DIR\n";
    return 2;
  }
  try {
    run_demo(words[1]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "sennit-demo: " << error.what() << '\n';
    return 1;
  }
}
