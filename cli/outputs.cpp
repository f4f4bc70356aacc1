#include "outputs.hpp"

#include "base/binding.hpp"
#include "base/element.hpp"
#include "base/error.hpp"
#include "cli/io/image_tensor.hpp"
#include "cli/io/npy.hpp"
#include "cli/io/png.hpp"
#include "values.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace sennit::cli {
namespace {

namespace fs = std::filesystem;

bool is_png_name(std::string_view file) {
  return file.ends_with(".png") || file.ends_with(".PNG");
}

bool is_file_name(std::string_view file) {
  return file.ends_with(".npy") || is_png_name(file);
}

void assign(const std::string& word, const ModelInfo& model, std::vector<Output>& outputs) {
  if (const std::optional<Assignment> assignment = match_assignment(word, model.outputs)) {
    const auto& [index, file] = *assignment;
    require(is_file_name(file), "expected a .npy or .png file, found '", file, "'");
    outputs[index].files.push_back(file);
  } else if (!is_file_name(word)) {
    for (size_t index = 0; index < outputs.size(); ++index) {
      outputs[index].files.push_back(fs::path(word) / text("output_", index, ".npy"));
    }
  } else if (const size_t equals = word.find('='); equals != std::string::npos) {
    fail_unknown_name("output", word.substr(0, equals), model.outputs);
  } else {
    require(outputs.size() == 1, "the model has ", outputs.size(),
            " outputs; choose one with NAME=", word);
    outputs[0].files.push_back(word);
  }
}

/// Enough of the values to see at a glance whether they are sane.
std::string summarize(const Tensor& tensor) {
  constexpr int64_t most_listed = 6;
  const int64_t count = tensor.size();
  const auto element = [&](int64_t i) { return Scalar::load(tensor.element(), tensor.data(), i); };
  if (count <= most_listed) {
    std::vector<std::string> values;
    for (int64_t i = 0; i < count; ++i) {
      values.push_back(is_float(tensor.element())    ? text(element(i).to_double())
                       : is_signed(tensor.element()) ? text(element(i).to_integer())
                                                     : text(element(i).bits));
    }
    return text('[', join(values), ']');
  }
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double value = element(i).to_double();
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    sum += value;
  }
  return text(least, " to ", greatest, ", mean ", sum / static_cast<double>(count));
}

} // namespace

std::vector<Output> assign_files(const ModelInfo& model, const std::vector<std::string>& words) {
  std::vector<Output> outputs;
  for (const TensorInfo& declared : model.outputs) {
    const BindingInfo* binding = find_binding(model, declared);
    outputs.push_back({.name = declared.name,
                       .is_image = binding != nullptr && binding->kind.ends_with("image")});
  }
  for (const std::string& word : words) {
    with_context("-o", [&] { assign(word, model, outputs); });
  }
  std::set<fs::path> taken;
  for (const Output& output : outputs) {
    for (const std::string& file : output.files) {
      require(taken.insert(fs::path(file).lexically_normal()).second, "-o: ", file,
              " would be written twice");
    }
  }
  return outputs;
}

void write_outputs(std::vector<Output>& outputs, const std::vector<Tensor>& tensors) {
  io::FileSet files;
  for (size_t index = 0; index < outputs.size(); ++index) {
    Output& output = outputs[index];
    output.tensor = tensors.at(index);
    for (const std::string& file : output.files) {
      if (is_png_name(file)) {
        io::add_png(files, file, with_context(text('\'', output.name, "' as ", file), [&] {
                      return io::tensor_to_image(output.tensor, output.is_image);
                    }));
      } else {
        io::add_npy(files, file, output.tensor);
      }
    }
  }
  files.commit();
}

Table output_table(const std::vector<Output>& outputs) {
  Table table{"Outputs", std::vector<Column>(4)};
  for (const auto& [name, files, tensor, is_image] : outputs) {
    table.rows.push_back({name, to_string(tensor.type()), summarize(tensor), join(files)});
  }
  return table;
}

} // namespace sennit::cli
