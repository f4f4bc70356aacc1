// `sennit compile`: saves a compiled model, which then runs without the compiler.
#include "base/error.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "plan_tables.hpp"
#include "terminal.hpp"
#include "values.hpp"
#include "workload.hpp"

#include <algorithm>

namespace sennit::cli {
namespace {

/// The first shapes of all inputs go together, then the second ones, and so on. An input with only
/// one has it throughout.
std::vector<std::map<std::string, ShapeRange>> read_shapes(const std::vector<std::string>& words,
                                                           const std::vector<TensorInfo>& inputs) {
  std::map<std::string, std::vector<ShapeRange>> by_input;
  size_t count = 0;
  for (const std::string& word : words) {
    const auto [index, value] = match_shape(word, inputs);
    std::vector<ShapeRange>& ranges = by_input[inputs[index].name];
    ranges.push_back(parse_shape_range(value));
    count = std::max(count, ranges.size());
  }
  std::vector<std::map<std::string, ShapeRange>> shapes(count);
  for (const auto& [name, ranges] : by_input) {
    require(ranges.size() == 1 || ranges.size() == count, "'", name, "' has ", ranges.size(),
            " shapes, and another input ", count, ": give each input one, or as many");
    for (size_t i = 0; i < count; ++i) {
      shapes[i][name] = ranges[i % ranges.size()];
    }
  }
  return shapes;
}

} // namespace

Status compile_command(const Arguments& arguments) {
  SaveOptions options = arguments.save;
  Arguments rest = arguments;
  rest.shapes.clear();
  // Notices are then about a target that is saved.
  rest.compile.target = options.targets.empty() ? "host" : options.targets.front();
  const CompiledModel model = open_model(rest, Missing::refuse);
  options.shapes =
      with_context("--shape", [&] { return read_shapes(arguments.shapes, model.info().inputs); });
  if (!arguments.inputs.empty()) {
    options.examples = {tensors_of(read_inputs(model.info(), rest, Missing::refuse))};
  }
  print_notices(model);

  const SavedInfo saved = model.save(arguments.saved_file, options, arguments.run);
  for (const std::string& gap : saved.gaps) {
    print_message("some runs will find no plan: " + gap);
  }
  if (arguments.json) {
    print_compile_json(saved);
  } else {
    print_table(saved_table(saved, model.info()));
  }
  return Status::success;
}

} // namespace sennit::cli
