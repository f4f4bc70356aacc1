#include "inputs.hpp"

#include "base/binding.hpp"
#include "base/element.hpp"
#include "base/error.hpp"
#include "cli/io/data_file.hpp"
#include "cli/io/npy.hpp"
#include "cli/io/npz.hpp"
#include "io/conversion.hpp"
#include "terminal.hpp"
#include "values.hpp"

#include <algorithm>
#include <random>

namespace sennit::cli {
namespace {

/// Drawing is slow and no time limit covers it, so a huge tensor repeats its first elements.
Tensor random_tensor(const TensorType& type, uint64_t seed) {
  // A prime, so that neighbouring rows and planes still differ.
  constexpr int64_t period = 16'777'213;
  std::mt19937_64 random(seed);
  Tensor tensor(type);
  const bool floats = is_float(type.element);
  for (int64_t i = 0, count = std::min(tensor.size(), period); i < count; ++i) {
    const double uniform = static_cast<double>(random() >> 40) * 0x1p-24;
    Scalar::from_double(type.element, floats ? uniform : 2 * uniform).store(tensor.data(), i);
  }
  const size_t drawn = period * size_of(type.element);
  for (size_t filled = drawn; filled < tensor.bytes(); filled += drawn) {
    std::copy_n(tensor.data(), std::min(drawn, tensor.bytes() - filled), tensor.data() + filled);
  }
  return tensor;
}

Input given(const TensorInfo& declared, const Tensor& tensor, const std::string& source) {
  return {declared.name, tensor.type(), tensor, source};
}

/// A shader may view any tensor as bytes, so for a binding only NumPy's default types are taken
/// for a slip. One of u8 holds mixed types.
bool needs_conversion(ElementType held, const TensorInfo& declared) {
  const ElementType wanted = declared.element;
  const bool is_default = held == ElementType::f64 || held == ElementType::i64;
  return held != wanted && io::is_convertible(held, wanted) &&
         (!declared.binding || (is_default && wanted != ElementType::u8));
}

/// In the declared type, where that changes no value by more than rounding.
Input from_tensor(const TensorInfo& declared, const Tensor& saved, const std::string& file) {
  return with_context(text(file, " as '", declared.name, "'"), [&] {
    const Tensor tensor = io::from_stand_in(saved, declared.element);
    if (!needs_conversion(tensor.element(), declared)) {
      return given(declared, tensor, file);
    }
    const Tensor converted = io::convert_checked(tensor, declared.element);
    const std::string source =
        text(file, ": converted from ", tensor.element(), " to ", declared.element);
    print_message(text(source, " for '", declared.name, "'"));
    return given(declared, converted, source);
  });
}

const Tensor& pick(const io::NamedTensors& tensors, const std::string& name) {
  const auto found = tensors.size() == 1 ? tensors.begin() : tensors.find(name);
  require(found != tensors.end(), "none of its ", tensors.size(), " tensors is called '", name,
          "'");
  return found->second;
}

/// A shader's buffer of integers takes a picture's pixels as they are: four bytes each.
TensorInfo as_picture(TensorInfo declared) {
  if (declared.binding && !declared.shape && !is_float(declared.element)) {
    declared.element = ElementType::u8;
    declared.shape = {{}, {}, {4}};
  }
  return declared;
}

/// Large enough that no bounds check decides the code.
Shape invent_shape(const TensorInfo& binding) {
  constexpr int64_t buffer_elements = 1 << 16;
  constexpr int64_t side = 64;
  if (!binding.shape) {
    return {buffer_elements};
  }
  Shape shape;
  for (const Dimension& dimension : *binding.shape) {
    shape.push_back(dimension.size.value_or(side));
  }
  return shape;
}

Input to_input(const io::Data& data, const std::string& file, const TensorInfo& declared,
               const io::ImageOptions& options) {
  if (const auto* tensor = std::get_if<Tensor>(&data)) {
    return from_tensor(declared, *tensor, file);
  }
  const std::string context = text(file, " as '", declared.name, "'");
  if (const auto* named = std::get_if<io::NamedTensors>(&data)) {
    const Tensor tensor = with_context(context, [&] { return pick(*named, declared.name); });
    return from_tensor(declared, tensor, file);
  }
  const io::ImageTensor converted = with_context(context, [&] {
    return io::image_to_tensor(std::get<io::Image>(data), as_picture(declared), options);
  });
  return given(declared, converted.tensor, text(file, ": ", converted.applied));
}

/// Each array that `numpy.savez` was given without a name counts as a file of its own.
std::vector<io::Data> separate(const io::Data& data) {
  const auto* named = std::get_if<io::NamedTensors>(&data);
  const std::vector<Tensor> arrays =
      named != nullptr ? io::positional_arrays(*named) : std::vector<Tensor>();
  return arrays.empty() ? std::vector{data} : std::vector<io::Data>(arrays.begin(), arrays.end());
}

std::string_view before_equals(std::string_view word) {
  return word.substr(0, word.find('='));
}

/// The inputs of one model, while the command line's words are matched to them.
class InputReader {
public:
  InputReader(const ModelInfo& model, const Arguments& arguments)
      : model_(model), arguments_(arguments), declared_(model.inputs), inputs_(declared_.size()),
        fixed_(declared_.size()) {}

  std::vector<Input> read(Missing missing) {
    for (const std::string& word : arguments_.shapes) {
      with_context("--shape", [&] { fix_shape(word); });
    }
    // Files without a name take the places that the named ones leave, wherever those stand.
    std::vector<std::pair<std::string, io::Data>> unnamed;
    for (const std::string& word : arguments_.inputs) {
      if (std::optional<io::Data> data = read_by_name(word)) {
        for (io::Data& part : separate(*data)) {
          unnamed.emplace_back(word, std::move(part));
        }
      }
    }
    for (const auto& [file, data] : unnamed) {
      const size_t index = first_vacancy();
      require(index < inputs_.size(), file, ": one input too many; the model takes ",
              inputs_.size());
      assign(index, to_input(data, file, declared_[index], arguments_.image));
    }
    for (size_t index = first_vacancy(); index < inputs_.size(); index = first_vacancy()) {
      const TensorInfo& declared = declared_[index];
      const BindingInfo* binding = find_binding(model_, declared);
      require(missing != Missing::refuse, "the input '", declared.name, "', ", to_string(declared),
              ", is missing; give it with -i",
              binding != nullptr && binding->is_writable ? " or --output" : "");
      const Shape shape = binding != nullptr && missing == Missing::invent
                              ? invent_shape(declared)
                              : infer_shape(declared, binding == nullptr);
      assign(index, {declared.name, {declared.element, shape}, {}, "random"});
    }
    return inputs_;
  }

private:
  void fix_shape(const std::string& word) {
    const auto [index, sizes] = match_shape(word, declared_);
    const Shape shape = parse_shape(sizes);
    TensorInfo& declared = declared_[index];
    learn_symbols(declared, shape);
    declared.shape.emplace();
    for (const int64_t extent : shape) {
      declared.shape->push_back({extent});
    }
    fixed_[index] = shape;
  }

  /// Assigns what `word` or its file names. Otherwise it returns the file's content.
  std::optional<io::Data> read_by_name(const std::string& word) {
    if (const std::optional<Assignment> assignment = match_assignment(word, declared_)) {
      const auto& [index, file] = *assignment;
      assign(index, read_input(file, declared_[index], arguments_.image));
      return std::nullopt;
    }
    std::error_code error;
    if (before_equals(word) != word && !std::filesystem::exists(word, error)) {
      fail_unknown_name("input", before_equals(word), declared_);
    }
    io::Data data = io::read_data_file(word);
    const auto* tensors = std::get_if<io::NamedTensors>(&data);
    if (tensors != nullptr && assign_namesakes(*tensors, word)) {
      return std::nullopt;
    }
    return data;
  }

  bool assign_namesakes(const io::NamedTensors& tensors, const std::string& file) {
    bool any = false;
    for (size_t index = 0; index < declared_.size(); ++index) {
      if (const auto found = tensors.find(declared_[index].name); found != tensors.end()) {
        assign(index, from_tensor(declared_[index], found->second, file));
        any = true;
      }
    }
    return any;
  }

  void assign(size_t index, Input input) {
    require(inputs_[index].source.empty(), "the input '", input.name, "' is given twice");
    const Shape shape = fixed_[index].value_or(input.type.shape);
    require(shape == input.type.shape, input.source, ": expected the shape ", shape,
            " that --shape gives '", input.name, "', found ", input.type.shape);
    learn_symbols(declared_[index], shape);
    inputs_[index] = std::move(input);
  }

  size_t first_vacancy() const {
    return std::ranges::find(inputs_, "", &Input::source) - inputs_.begin();
  }

  void learn_symbols(const TensorInfo& declared, const Shape& shape) {
    if (!declared.shape || declared.shape->size() != shape.size()) {
      return;
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (const std::string& symbol = (*declared.shape)[axis].symbol; !symbol.empty()) {
        symbols_.emplace(symbol, shape[axis]);
      }
    }
  }

  /// A named size is what it is in the other inputs, and an open batch is 1.
  Shape infer_shape(const TensorInfo& declared, bool has_batch) const {
    const auto require_known = [&](bool known) {
      require(known, "the input '", declared.name, "', ", to_string(declared),
              ", has open sizes; give them with --shape ", declared.name, "=AxBx...");
    };
    require_known(declared.shape.has_value());
    Shape shape;
    bool guessed = false;
    for (const auto& [size, symbol] : *declared.shape) {
      const auto known = symbols_.find(symbol);
      if (size || known != symbols_.end()) {
        shape.push_back(size ? *size : known->second);
      } else {
        require_known(has_batch && shape.empty());
        shape.push_back(1);
        guessed = true;
      }
    }
    if (guessed) {
      print_message(
          text("taking 1 as the open first size of '", declared.name, "'; --shape sets another"));
    }
    return shape;
  }

  const ModelInfo& model_;
  const Arguments& arguments_;
  /// With the shapes of --shape in place of the model's.
  std::vector<TensorInfo> declared_;
  /// One without a source is still vacant.
  std::vector<Input> inputs_;
  std::vector<std::optional<Shape>> fixed_;
  std::map<std::string, int64_t> symbols_;
};

/// A graph constant goes by its id or by its name.
std::optional<uint32_t> find_constant(const ModelInfo& model, std::string_view key) {
  auto found = std::ranges::find_if(model.constants,
                                    [&](const auto& entry) { return text(entry.first) == key; });
  if (found == model.constants.end()) {
    found = std::ranges::find_if(model.constants,
                                 [&](const auto& entry) { return entry.second.name == key; });
  }
  return found != model.constants.end() ? std::optional(found->first) : std::nullopt;
}

uint32_t constant_id(const ModelInfo& model, std::string_view key) {
  const std::optional<uint32_t> id = find_constant(model, key);
  if (!id) {
    std::vector<TensorInfo> named_by_id;
    for (const auto& [known, declared] : model.constants) {
      named_by_id.push_back({text(known)});
    }
    fail_unknown_name("graph constant", key, named_by_id);
  }
  return *id;
}

/// What one -c gives: ID=FILE, or a file of tensors whose names are those of the constants.
std::vector<std::pair<uint32_t, Tensor>> read_constant_option(const ModelInfo& model,
                                                              const std::string& word) {
  const std::string_view key = before_equals(word);
  std::error_code error;
  if (key != word && (find_constant(model, key) || !std::filesystem::exists(word, error))) {
    const uint32_t id = constant_id(model, key);
    const std::string file = word.substr(key.size() + 1);
    const io::Data data = io::read_data_file(file);
    TensorInfo declared = model.constants.at(id);
    const auto* tensors = std::get_if<io::NamedTensors>(&data);
    if (tensors == nullptr || !tensors->contains(declared.name)) {
      declared.name = text(id);
    }
    return {{id, *to_input(data, file, declared, {}).tensor}};
  }
  const io::Data data = io::read_data_file(word);
  const auto* tensors = std::get_if<io::NamedTensors>(&data);
  require(tensors != nullptr, "-c: expected ID=FILE or a safetensors or .npz file, found '", word,
          "'");
  std::vector<std::pair<uint32_t, Tensor>> constants;
  for (const auto& [name, tensor] : *tensors) {
    const uint32_t id = with_context(word, [&] { return constant_id(model, name); });
    constants.emplace_back(id, *from_tensor(model.constants.at(id), tensor, word).tensor);
  }
  return constants;
}

} // namespace

Input read_input(const std::string& file, const TensorInfo& declared,
                 const io::ImageOptions& options) {
  return to_input(io::read_data_file(file), file, declared, options);
}

std::vector<Input> read_inputs(const ModelInfo& model, const Arguments& arguments,
                               Missing missing) {
  return InputReader(model, arguments).read(missing);
}

std::map<uint32_t, Tensor> read_constants(const ModelInfo& model, const Arguments& arguments,
                                          Missing missing) {
  std::map<uint32_t, Tensor> constants;
  for (const std::string& word : arguments.constants) {
    for (const auto& [id, tensor] : read_constant_option(model, word)) {
      require(constants.emplace(id, tensor).second, "graph constant ", id, " is given twice");
    }
  }

  // Those that stay missing are for the compiler to report.
  for (const auto& [id, declared] : model.constants) {
    const std::optional<Shape> shape = declared.fixed_shape();
    if (missing != Missing::refuse && shape && !constants.contains(id)) {
      constants[id] = random_tensor({declared.element, *shape}, ~uint64_t{id});
    }
  }
  return constants;
}

std::vector<TensorType> types_of(const std::vector<Input>& inputs) {
  std::vector<TensorType> types;
  std::ranges::transform(inputs, std::back_inserter(types), &Input::type);
  return types;
}

std::vector<Tensor> tensors_of(const std::vector<Input>& inputs) {
  std::vector<Tensor> tensors;
  for (const Input& input : inputs) {
    tensors.push_back(input.tensor ? *input.tensor : random_tensor(input.type, tensors.size()));
  }
  return tensors;
}

Table input_table(const std::vector<Input>& inputs) {
  Table table{"Inputs", std::vector<Column>(3)};
  for (const Input& input : inputs) {
    table.rows.push_back({input.name, to_string(input.type), input.source});
  }
  return table;
}

} // namespace sennit::cli
