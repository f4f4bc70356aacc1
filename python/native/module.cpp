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

LoadOptions read_options(const nb::dict& settings) {
  LoadOptions options;
  read_field(settings, "entry_point", options.entry_point);
  read_field(settings, "specialization", options.specialization);
  read_field(settings, "functions", options.functions);
  read_field(settings, "groups", options.shader.groups);
  read_field(settings, "push", options.shader.push);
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

/// Paths come as bytes, since not every file name is text.
Model load_file(const nb::bytes& path, const nb::dict& settings) {
  const std::string name(path.c_str(), path.size());
  const LoadOptions options = read_options(settings);
  return make_released([&] { return Model::load(name, options); });
}

Model load_bytes(const nb::bytes& content, const nb::bytes& path, const nb::dict& settings) {
  const std::span bytes(static_cast<const std::byte*>(content.data()), content.size());
  const std::string name(path.c_str(), path.size());
  const LoadOptions options = read_options(settings);
  return make_released([&] { return Model::from_bytes(bytes, name, options); });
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

  nb::class_<Model>(module, "Model").def("describe", [](const Model& model) {
    return describe(model.info());
  });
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
