#include "base/element.hpp"
#include "base/stop.hpp"
#include "compile/compiler.hpp"
#include "compile/devices.hpp"
#include "exercise.hpp"
#include "import/load.hpp"
#include "import/shader/source.hpp"
#include "runtime/context.hpp"
#include "spirv/binary.hpp"

#include <algorithm>

namespace sennit::fuzz {
namespace {

using namespace std::chrono_literals;

/// A valid model may take any time. What counts is that it stops when it is told to.
const RunOptions briefly{.timeout = 400ms};

TensorType choose_type(const TensorInfo& declared) {
  constexpr std::int64_t open_size = 4;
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

void exercise(io::Bytes file, Depth depth) {
  LoadOptions load_options;
  const std::shared_ptr<const import::Source> source = load_completed(file, load_options);
  CompileOptions options{.threads = 1};
  for (const auto& [id, declared] : source->info().constants) {
    options.constants[id] = make_tensor(choose_type(declared));
  }
  std::vector<TensorType> types;
  std::ranges::transform(source->info().inputs, std::back_inserter(types), choose_type);

  if (depth == Depth::run) {
    std::vector<Tensor> inputs;
    std::ranges::transform(types, std::back_inserter(inputs), make_tensor);
    compile(Model::from_bytes(file, "model", load_options), options).run(inputs, briefly);
    return;
  }
  const StopScope scope(briefly);
  pipeline::Compiler compiler(source, "model", options, pipeline::make_backend(options));
  compiler.dump(compiler.import_graph(types), "place", pipeline::Goal::model);
}

} // namespace

void exercise_model(io::Bytes file, Depth depth) {
  runtime::for_model("model", [&] { exercise(file, depth); });
}

} // namespace sennit::fuzz
