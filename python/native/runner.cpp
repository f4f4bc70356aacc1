#include "runner.hpp"

#include "arrays.hpp"
#include "calls.hpp"
#include "errors.hpp"
#include "reports.hpp"

#include <sennit/sennit.hpp>

#include <algorithm>
#include <cstdint>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sennit::python {
namespace {

using Types = std::vector<std::pair<std::string, Shape>>;
using Ranges = std::map<std::size_t, std::vector<std::pair<std::int64_t, std::int64_t>>>;

/// A driver's threads and connections stay in the parent, and the child would wait for them.
void require_own_driver() {
  static const int depth_of_first_use = fork_depth();
  if (fork_depth() != depth_of_first_use) {
    throw Error(ErrorKind::resource,
                "Vulkan cannot be used after a fork: start processes with the method 'spawn'");
  }
}

CompiledModel compile_released(const Model& model, const CompileOptions& options) {
  if (options.device != "cpu") {
    require_own_driver();
  }
  std::optional<CompiledModel> compiled;
  call_released([&] { compiled.emplace(model, options); });
  return *compiled;
}

template <typename Result>
std::vector<Result> map(const std::vector<BorrowedArray>& arrays,
                        Result (BorrowedArray::*form)() const) {
  std::vector<Result> results;
  results.reserve(arrays.size());
  for (const BorrowedArray& array : arrays) {
    results.push_back((array.*form)());
  }
  return results;
}

std::vector<TensorType> types_of(const Types& named) {
  std::vector<TensorType> types;
  for (const auto& [element, shape] : named) {
    types.push_back({element_named(element), shape});
  }
  return types;
}

class Runner {
public:
  Runner(const Model& model, const CompileOptions& options)
      : compiled_(compile_released(model, options)), is_on_cpu_(options.device == "cpu"),
        has_open_inputs_(std::ranges::any_of(
            model.info().inputs, [](const TensorInfo& input) { return !input.fixed_shape(); })) {}

  const CompiledModel& compiled() const { return compiled_; }

  Plan prepare(const Types& inputs, std::optional<double> timeout) const {
    require_device();
    const std::vector<TensorType> types = types_of(inputs);
    std::optional<Plan> plan;
    call_stoppable(timeout, nullptr, [&](const RunOptions& options) {
      plan = compiled_.prepare_for(types, options);
    });
    return *plan;
  }

  /// The element's name and the shape of each output, or None.
  nb::list infer_outputs(const Types& inputs) const {
    const std::vector<TensorType> given = types_of(inputs);
    std::vector<std::optional<TensorType>> types;
    call_released([&] { types = compiled_.infer_outputs(given); });
    nb::list described;
    for (const std::optional<TensorType>& type : types) {
      described.append(
          type ? nb::object(nb::make_tuple(to_python(name_of(type->element)), type->shape))
               : nb::none());
    }
    return described;
  }

  /// `out` has an array or None for each output.
  nb::list run(const nb::list& inputs, const std::optional<nb::list>& out,
               std::optional<double> timeout, Terminator* terminator) const {
    require_device();
    const ModelInfo& info = compiled_.info();
    const std::vector<BorrowedArray> arrays = borrow_inputs(inputs);
    std::vector<std::optional<BorrowedArray>> targets(out ? out->size() : 0);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (const nb::object value = (*out)[i]; !value.is_none()) {
        targets[i] = BorrowedArray::to_write(value, info.outputs.at(i));
      }
    }

    std::vector<Tensor> outputs;
    std::map<std::size_t, Shape> grown;
    call_stoppable(timeout, terminator, [&](const RunOptions& options) {
      outputs = run_borrowed(arrays, targets, grown, options);
    });

    nb::list results;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (out && targets[i]) {
        results.append((*out)[i]);
      } else {
        results.append(grown.contains(i) ? start_to_numpy(std::move(outputs[i]), grown[i])
                                         : to_numpy(std::move(outputs[i])));
      }
    }
    return results;
  }

  /// `shapes` has groups that give ranges by the input's position.
  nb::object save(const nb::bytes& path, const nb::dict& settings,
                  const std::vector<Ranges>& shapes, const std::vector<nb::list>& examples,
                  std::optional<double> timeout) const {
    SaveOptions options{.targets = nb::cast<std::vector<std::string>>(settings["targets"]),
                        .threads = nb::cast<std::vector<int>>(settings["threads"]),
                        .largest_size = nb::cast<std::int64_t>(settings["largest_size"])};
    for (const Ranges& group : shapes) {
      auto& by_name = options.shapes.emplace_back();
      for (const auto& [position, axes] : group) {
        ShapeRange& range = by_name[compiled_.info().inputs.at(position).name] = {};
        for (const auto& [least, most] : axes) {
          range.push_back({least, most});
        }
      }
    }
    std::vector<std::vector<BorrowedArray>> arrays;
    for (const nb::list& inputs : examples) {
      options.examples.push_back(
          map(arrays.emplace_back(borrow_inputs(inputs)), &BorrowedArray::dense));
    }
    const std::string file(path.c_str(), path.size());
    SavedInfo saved;
    call_stoppable(timeout, nullptr, [&](const RunOptions& limits) {
      saved = compiled_.save(file, options, limits);
    });
    return describe(saved);
  }

private:
  std::vector<BorrowedArray> borrow_inputs(const nb::list& inputs) const {
    const std::vector<TensorInfo>& declared = compiled_.info().inputs;
    std::vector<BorrowedArray> arrays;
    arrays.reserve(declared.size());
    for (const nb::handle value : inputs) {
      arrays.push_back(BorrowedArray::to_read(value, "input", declared.at(arrays.size())));
    }
    return arrays;
  }

  std::vector<Tensor> run_borrowed(const std::vector<BorrowedArray>& arrays,
                                   const std::vector<std::optional<BorrowedArray>>& targets,
                                   std::map<std::size_t, Shape>& grown,
                                   const RunOptions& options) const {
    std::vector<Tensor> outputs(compiled_.info().outputs.size());
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (targets[i]) {
        outputs.at(i) = targets[i]->dense();
      }
    }
    if (has_open_inputs_) {
      grown = compiled_.run_growing(map(arrays, &BorrowedArray::strided), outputs, options);
    } else if (std::ranges::all_of(arrays, &BorrowedArray::is_row_major)) {
      compiled_.run_into(map(arrays, &BorrowedArray::dense), outputs, options);
    } else {
      compiled_.run_strided(map(arrays, &BorrowedArray::strided), outputs, options);
    }
    return outputs;
  }

  void require_device() const {
    if (!is_on_cpu_) {
      require_own_driver();
    }
  }

  CompiledModel compiled_;
  bool is_on_cpu_;
  bool has_open_inputs_;
};

CompileOptions read_options(const ModelInfo& info, const nb::dict& settings,
                            const nb::dict& constants) {
  CompileOptions options{.threads = nb::cast<int>(settings["threads"]),
                         .target = nb::cast<std::string>(settings["target"]),
                         .layout = static_cast<Layout>(nb::cast<int>(settings["layout"]))};
  options.device =
      nb::cast<std::optional<std::string>>(settings["device"]).value_or(options.device);
  if (const auto precision = nb::cast<std::optional<int>>(settings["precision"])) {
    options.precision = static_cast<Precision>(*precision);
  }
  options.seed = nb::cast<std::optional<std::uint64_t>>(settings["seed"]);
  for (const nb::handle name : settings["disable"]) {
    options.disabled.insert(nb::cast<std::string>(name));
  }
  for (const auto [key, value] : constants) {
    const auto id = nb::cast<std::uint32_t>(key);
    // The dictionary keeps the memory alive, as these are arrays that `copy_constant` gave.
    options.constants.emplace(
        id, BorrowedArray::to_read(value, "graph constant", info.constants.at(id)).dense());
  }
  return options;
}

nb::object copy_constant(const Model& model, std::uint32_t id, nb::handle value) {
  const TensorInfo& declared = model.info().constants.at(id);
  return to_numpy(BorrowedArray::to_read(value, "graph constant", declared).dense().clone());
}

} // namespace

void bind_runner(nb::module_& module) {
  using namespace nb::literals;
  module.def("copy_constant", &copy_constant, "model"_a, "number"_a, "value"_a.none());
  module.def("make_runner",
             [](const Model& model, const nb::dict& settings, const nb::dict& constants) {
               return Runner(model, read_options(model.info(), settings, constants));
             });
  nb::class_<Runner>(module, "Runner")
      .def("run", &Runner::run, "inputs"_a, "out"_a.none(), "timeout"_a.none(),
           "terminator"_a.none())
      .def(
          "prepare",
          [](const Runner& runner, const Types& inputs, std::optional<double> timeout) {
            runner.prepare(inputs, timeout);
          },
          "inputs"_a, "timeout"_a.none())
      .def("explain",
           [](const Runner& runner, const Types& inputs) {
             const Plan plan = runner.prepare(inputs, std::nullopt);
             Explanation explanation;
             // A model with long loops is unrolled and compiled for this.
             call_released([&] { explanation = plan.explain(); });
             return describe(explanation);
           })
      .def("infer_outputs", &Runner::infer_outputs)
      .def("save", &Runner::save, "path"_a, "settings"_a, "shapes"_a, "examples"_a,
           "timeout"_a.none())
      .def("threads", [](const Runner& runner) { return runner.compiled().threads(); })
      .def("notices",
           [](const Runner& runner) {
             nb::list notices;
             for (const std::string& notice : runner.compiled().notices()) {
               notices.append(to_python(notice));
             }
             return notices;
           })
      .def("statistics", [](const Runner& runner) {
        CompileStatistics statistics;
        call_released([&] { statistics = runner.compiled().statistics(); });
        return describe(statistics);
      });
}

} // namespace sennit::python
