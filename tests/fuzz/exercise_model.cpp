#include "base/element.hpp"
#include "base/lists.hpp"
#include "base/stop.hpp"
#include "compile/devices.hpp"
#include "compile/plan_cache.hpp"
#include "exercise.hpp"
#include "import/load.hpp"
#include "import/shader/source.hpp"
#include "runtime/context.hpp"
#include "spirv/binary.hpp"

#include <algorithm>
#include <filesystem>
#include <unistd.h>

namespace sennit::fuzz {
namespace {

using namespace std::chrono_literals;

/// A valid model may take any time. What counts is that it stops when it is told to.
const RunOptions briefly{.timeout = 400ms};

/// For open sizes. The first two are of one class, and so share a plan if its guards allow.
constexpr std::array open_sizes{4, 7, 1};

TensorType choose_type(const TensorInfo& declared, std::int64_t open_size = open_sizes[0]) {
  constexpr std::int64_t buffer_size = 256;
  if (!declared.shape) {
    return {declared.element, {buffer_size}};
  }
  Shape shape;
  for (const Dimension& dimension : *declared.shape) {
    shape.push_back(dimension.size.value_or(open_size));
  }
  return {declared.element, shape};
}

/// Small numbers, of which some are good indices or sizes and some are not.
Tensor make_tensor(const TensorType& type) {
  constexpr std::int64_t filled = 1024;
  const Tensor tensor(type);
  for (std::int64_t i = 0; i < std::min(tensor.size(), filled); ++i) {
    const auto value = static_cast<double>((i * 3 + 2) % 7 - 1);
    Scalar::from_double(type.element, value).store(tensor.data(), i);
  }
  return tensor;
}

/// Of a type such as "f32" or "f32x4". Others count none, and are left as zeros.
std::size_t count_components(std::string_view type) {
  for (std::size_t count = 2; count <= 4; ++count) {
    if (type.ends_with(text('x', count)) && parse_element_type(type.substr(0, type.size() - 2))) {
      return count;
    }
  }
  return parse_element_type(type) ? 1 : 0;
}

/// Supplies what the model leaves open. Only loading it tells what that is.
std::shared_ptr<const import::Source> load_completed(io::Bytes file, LoadOptions& options) {
  if (spirv::is_binary(file) && import::shader::is_shader(spirv::read_binary(file))) {
    options.shader.groups = {2, 2, 1};
  }
  std::shared_ptr<const import::Source> source = import::load(file, options).source;
  const ModelInfo& info = source->info();
  if (info.entry_points.size() > 1) {
    options.entry_point = info.entry_points.back();
  }
  for (const ParameterInfo& constant : info.push_constants) {
    options.shader.push[text(constant.id)].resize(count_components(constant.type), std::int64_t{3});
  }
  const bool is_complete = options.entry_point.empty() && options.shader.push.empty();
  return is_complete ? source : import::load(file, options).source;
}

/// The inputs' types at each of `open_sizes`, or only once if the model fixes them.
std::vector<std::vector<TensorType>> choose_inputs(const ModelInfo& info) {
  std::vector<std::vector<TensorType>> choices;
  for (const std::int64_t size : open_sizes) {
    std::vector<TensorType> types;
    for (const TensorInfo& input : info.inputs) {
      types.push_back(choose_type(input, size));
    }
    if (choices.empty() || types != choices[0]) {
      choices.push_back(types);
    }
  }
  return choices;
}

/// In a file of its own, which is gone when this returns.
CompiledModel save_and_load(const CompiledModel& compiled, const std::vector<Tensor>& inputs) {
  const auto path = std::filesystem::temp_directory_path() / text("fuzz-", getpid(), ".sennit");
  compiled.save(path, {.examples = {inputs}, .threads = {1}, .largest_size = 16}, briefly);
  const Model saved = Model::load(path);
  std::filesystem::remove(path);
  return compile(saved, {.threads = 1});
}

void run(const Model& model, const CompileOptions& options) {
  const CompiledModel compiled = compile(model, options);
  std::vector<std::vector<Tensor>> runs;
  for (const std::vector<TensorType>& types : choose_inputs(model.info())) {
    std::ranges::transform(types, std::back_inserter(runs.emplace_back()), make_tensor);
  }
  const std::vector<Tensor> outputs = compiled.run(runs[0], briefly);
  const std::vector<Tensor> again = save_and_load(compiled, runs[0]).run(runs[0], briefly);
  const auto are_same = [](const Tensor& a, const Tensor& b) {
    return a.type() == b.type() && std::equal(a.data(), a.data() + a.bytes(), b.data());
  };
  // A shader's invocations may race, or read what none has written.
  ensure(std::ranges::equal(outputs, again, are_same) || !model.info().bindings.empty(),
         "the saved model gives other results");
  for (const std::vector<Tensor>& inputs : std::span(runs).subspan(1)) {
    compiled.run(inputs, briefly);
  }
}

void exercise(io::Bytes file, Depth depth) {
  LoadOptions load_options{.allow_saved = false};
  const std::shared_ptr<const import::Source> source = load_completed(file, load_options);
  CompileOptions options{.threads = 1, .seed = 0};
  for (const auto& [id, declared] : source->info().constants) {
    options.constants[id] = make_tensor(choose_type(declared));
  }
  if (depth == Depth::run) {
    run(Model::from_bytes(file, "model", load_options), options);
    return;
  }
  const StopScope scope(briefly);
  pipeline::Compiler compiler(source, "model", options, pipeline::make_backend(options));
  pipeline::Observer observer{.form = "place", .only_dumps = true};
  pipeline::PlanCache plans(compiler, &observer);
  for (const std::vector<TensorType>& types : choose_inputs(source->info())) {
    plans.find(types);
  }
}

} // namespace

void exercise_model(io::Bytes file, Depth depth) {
  runtime::for_model("model", [&] { exercise(file, depth); });
}

void exercise_saved(io::Bytes file, Depth /*depth*/) {
  const Model model = Model::from_bytes(file, "model");
  std::string description;
  for (const TensorInfo& tensor : joined(model.info().inputs, model.info().outputs)) {
    description += to_string(tensor);
  }
  for (const std::vector<TypeRange>& ranges : model.saved().value_or(SavedInfo{}).shapes) {
    for (const TypeRange& range : ranges) {
      description += to_string(range);
    }
  }
}

} // namespace sennit::fuzz
