// The extension module `sennit._native`, and loading models. The Python around it checks the types
// of arguments and gives the public classes.
#include "arrays.hpp"
#include "calls.hpp"
#include "errors.hpp"
#include "reports.hpp"
#include "runner.hpp"

#include <sennit/sennit.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sennit::python {
namespace {

template <typename Value>
void read_field(const nb::dict& settings, const char* name, Value& value) {
  value = nb::cast<Value>(settings[name]);
}

std::span<const std::byte> span_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

/// Paths come as bytes, since not every file name is text.
std::string path_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

/// The result refers to the external data in `settings`.
LoadOptions read_options(const nb::dict& settings) {
  LoadOptions options;
  read_field(settings, "entry_point", options.entry_point);
  read_field(settings, "specialization", options.specialization);
  read_field(settings, "functions", options.functions);
  read_field(settings, "groups", options.shader.groups);
  read_field(settings, "subgroup_size", options.shader.subgroup_size);
  read_field(settings, "push", options.shader.push);
  read_field(settings, "map", options.map);
  read_field(settings, "allow_saved", options.allow_saved);
  options.external_data_folder = path_of(nb::cast<nb::bytes>(settings["external_data_folder"]));
  for (const nb::handle folder : settings["include_folders"]) {
    options.include_folders.emplace_back(path_of(nb::cast<nb::bytes>(folder)));
  }
  for (const auto [location, data] : nb::cast<nb::dict>(settings["external_data"])) {
    options.external_data[path_of(nb::cast<nb::bytes>(location))] =
        span_of(nb::cast<nb::bytes>(data));
  }
  for (const auto [name, type] : nb::cast<nb::dict>(settings["outputs"])) {
    options.shader.outputs[nb::cast<std::string>(name)] = {
        element_named(nb::cast<std::string>(type[0])), nb::cast<Shape>(type[1])};
  }
  for (const auto [name, modes] : nb::cast<nb::dict>(settings["samplers"])) {
    options.shader.samplers[nb::cast<std::string>(name)] = {
        static_cast<Sampler::Filter>(nb::cast<int>(modes[0])),
        static_cast<Sampler::Edge>(nb::cast<int>(modes[1]))};
  }
  return options;
}

Model make_released(const std::function<Model()>& make) {
  std::optional<Model> model;
  call_released([&] { model = make(); });
  return *model;
}

Model load_file(const nb::bytes& path, const nb::dict& settings) {
  const std::string name = path_of(path);
  const LoadOptions options = read_options(settings);
  return make_released([&] { return Model::load(name, options); });
}

Model load_bytes(const nb::bytes& content, const nb::bytes& path, const nb::dict& settings) {
  const std::span bytes = span_of(content);
  const std::string name = path_of(path);
  const LoadOptions options = read_options(settings);
  return make_released([&] { return Model::from_bytes(bytes, name, options); });
}

/// The model's file, and its external data by location, as arrays of bytes that keep it alive.
nb::tuple view_content(const Model& model) {
  const auto view = [&](std::span<const std::byte> bytes) {
    nb::object array = to_numpy(Tensor::borrow({ElementType::u8, {std::ssize(bytes)}},
                                               const_cast<std::byte*>(bytes.data()),
                                               std::make_shared<Model>(model)));
    array.attr("setflags")(false);
    return array;
  };
  const ModelContent content = model.content();
  nb::dict external_data;
  for (const auto& [location, bytes] : content.external_data) {
    external_data[nb::bytes(location.data(), location.size())] = view(bytes);
  }
  return nb::make_tuple(view(content.model), external_data);
}

nb::list describe_devices() {
  std::vector<DeviceInfo> found;
  call_released([&] { found = devices(); });
  nb::list described;
  for (const DeviceInfo& device : found) {
    described.append(describe(device));
  }
  return described;
}

void bind_module(nb::module_& module) {
  // Models in global variables, and the hooks around `fork`, rightly live until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  module.attr("version") = to_python(version());

  nb::class_<Model>(module, "Model")
      .def("describe", [](const Model& model) { return describe(model.info()); })
      .def("saved", [](const Model& model) { return describe(model.saved()); })
      .def("with_inputs", &Model::with_inputs)
      .def("content", &view_content);
  module.def("load_file", &load_file);
  module.def("load_bytes", &load_bytes);
  module.def("chain", &chain);
  module.def("devices", &describe_devices);
  bind_calls(module);
  bind_runner(module);
}

} // namespace
} // namespace sennit::python

NB_MODULE(_native, extension) {
  sennit::python::bind_module(extension);
}
