// `sennit check`: a run against the plain evaluator, or against an ONNX test folder.
#include "base/error.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "terminal.hpp"
#include "workload.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace sennit::cli {
namespace {

namespace fs = std::filesystem;

Comparison check_model(const Arguments& arguments) {
  const Workload workload = open_workload(arguments, Missing::invent);
  const CheckReport report =
      workload.model.check(tensors_of(workload.inputs), arguments.tolerance, arguments.run);
  if (!arguments.json) {
    print_table(input_table(workload.inputs));
  }
  return {"", !report.first_difference, report};
}

std::vector<fs::path> find_data_sets(const fs::path& folder) {
  std::vector<fs::path> data_sets;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().filename().string().starts_with("test_data_set_")) {
      data_sets.push_back(entry.path());
    }
  }
  require(!data_sets.empty(), folder.string(), ": expected test_data_set_* folders, found none");
  std::ranges::sort(data_sets, {}, [](const fs::path& path) {
    return std::pair(path.native().size(), path.native()); // 2 comes before 10.
  });
  return data_sets;
}

std::vector<Tensor> read_numbered(const fs::path& data_set, std::string_view prefix,
                                  const std::vector<TensorInfo>& declared) {
  std::vector<Tensor> tensors;
  for (const TensorInfo& info : declared) {
    tensors.push_back(*read_input(data_set / text(prefix, tensors.size(), ".pb"), info).tensor);
  }
  return tensors;
}

Comparison check_data_set(const CompiledModel& model, const fs::path& data_set,
                          const Arguments& arguments) {
  const double tolerance = arguments.tolerance;
  const ModelInfo& info = model.info();
  const std::vector<Tensor> inputs = read_numbered(data_set, "input_", info.inputs);
  const std::vector<Tensor> expected = read_numbered(data_set, "output_", info.outputs);
  const std::vector<Tensor> actual =
      with_context(data_set.string(), [&] { return model.run(inputs, arguments.run); });

  Comparison comparison{data_set.filename(), true};
  for (size_t i = 0; i < expected.size(); ++i) {
    const bool comparable = actual[i].type() == expected[i].type();
    if (!comparable) {
      print_message(text(comparison.data_set, ": the output '", info.outputs[i].name,
                         "': expected ", expected[i].type(), ", found ", actual[i].type()));
    }
    const double error = comparable ? relative_error(actual[i], expected[i]) : HUGE_VAL;
    comparison.report.outputs.push_back({info.outputs[i].name, error});
    comparison.passed = comparison.passed && error <= tolerance;
  }
  if (!comparison.passed) {
    // The files hold only outputs, so it takes the evaluator to tell where a run goes astray.
    comparison.report.first_difference =
        model.check(inputs, tolerance, arguments.run).first_difference;
  }
  return comparison;
}

std::vector<Comparison> check_folder(Arguments arguments) {
  const fs::path folder = arguments.models.front().path;
  require(arguments.inputs.empty() && arguments.shapes.empty(), folder.string(),
          ": a test folder has its own inputs, so -i and --shape do not apply");
  arguments.models.front().path = folder / "model.onnx";
  const CompiledModel model = open_model(arguments, Missing::refuse);
  std::vector<Comparison> comparisons;
  for (const fs::path& data_set : find_data_sets(folder)) {
    comparisons.push_back(check_data_set(model, data_set, arguments));
  }
  print_notices(model);
  return comparisons;
}

std::string format_error(double error) {
  return text(std::setprecision(2), error);
}

void print_comparison(const Comparison& comparison, double tolerance) {
  const auto& [data_set, passed, report] = comparison;
  Table table{text("Relative error against ", data_set.empty() ? "the evaluator" : data_set),
              std::vector<Column>(3)};
  for (const auto& [name, error] : report.outputs) {
    table.rows.push_back({name, format_error(error), error <= tolerance ? "ok" : "differs"});
  }
  print_table(table);
  if (const std::optional<Difference>& first = report.first_difference) {
    print_line(text("The first node that differs from the evaluator is '", first->node, "', by ",
                    format_error(first->relative_error), '.'));
  } else if (!passed) {
    print_line(text("The evaluator agrees with the run, not with ", data_set, '.'));
  }
}

} // namespace

Status check_command(const Arguments& arguments) {
  std::error_code error;
  const std::vector<Comparison> comparisons = fs::is_directory(arguments.models.front().path, error)
                                                  ? check_folder(arguments)
                                                  : std::vector{check_model(arguments)};
  const bool passed = std::ranges::all_of(comparisons, &Comparison::passed);
  if (arguments.json) {
    print_check_json(comparisons, passed, arguments.tolerance);
  } else {
    for (const Comparison& comparison : comparisons) {
      print_comparison(comparison, arguments.tolerance);
    }
    print_line(text(passed ? "Passed" : "Failed", " at a tolerance of ", arguments.tolerance, '.'));
  }
  return passed ? Status::success : Status::difference;
}

} // namespace sennit::cli
