#include "compile/save/shapes.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "runtime/host/tensors.hpp"
#include "runtime/validate.hpp"

#include <algorithm>

namespace sennit::pipeline {
namespace {

using Given = std::map<std::string, ShapeRange>;

/// Empty if the axis has none.
std::string name_of_axis(const TensorInfo& input, size_t axis) {
  return input.shape && axis < input.shape->size() ? (*input.shape)[axis].symbol : "";
}

std::vector<TensorType> at_end(const InputRanges& ranges, int64_t SizeRange::* end) {
  std::vector<TensorType> types;
  for (const auto& [element, shape] : ranges) {
    std::ranges::transform(shape, std::back_inserter(types.emplace_back(element).shape), end);
  }
  return types;
}

std::map<std::string, SizeRange> ranges_by_name(const ModelInfo& model, const Given& given) {
  std::map<std::string, SizeRange> named;
  for (const auto& [name, shape] : given) {
    const auto input = std::ranges::find(model.inputs, name, &TensorInfo::name);
    require(input != model.inputs.end(), "a shape is given for '", name, "', which is no input");
    // Said first, since the names that it would miss leave other inputs open.
    require(!input->shape || input->binding || input->shape->size() <= shape.size(), "input '",
            name, "': expected ", to_string(*input), ", but got ",
            to_string(TypeRange{input->element, shape}));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const auto [least, most] = shape[axis];
      require(least >= 0 && least <= most, "input '", name, "': ", least, "..", most,
              " is no range of sizes");
      limits::elements.check(most);
      named.emplace(name_of_axis(*input, axis), shape[axis]);
    }
  }
  named.erase("");
  return named;
}

ShapeRange declared_range(const TensorInfo& input, const std::map<std::string, SizeRange>& named) {
  const auto is_known = [&](const Dimension& axis) {
    return axis.size || named.contains(axis.symbol);
  };
  require(input.shape && std::ranges::all_of(*input.shape, is_known), "the input '", input.name,
          "', ", to_string(input), ", has open sizes: give the shape or the range to save it for");
  ShapeRange range;
  for (const auto& [size, symbol] : *input.shape) {
    range.push_back(size ? SizeRange{*size} : named.at(symbol));
  }
  return range;
}

InputRanges complete(const ModelInfo& model, const Given& given) {
  const std::map<std::string, SizeRange> named = ranges_by_name(model, given);
  InputRanges ranges;
  for (const TensorInfo& input : model.inputs) {
    const auto own = given.find(input.name);
    ranges.push_back(
        {input.element, own != given.end() ? own->second : declared_range(input, named)});
  }
  runtime::validate_inputs(model, at_end(ranges, &SizeRange::least));
  runtime::validate_inputs(model, at_end(ranges, &SizeRange::most));
  return ranges;
}

InputRanges ranges_of(const ModelInfo& model, std::span<const Tensor> example) {
  runtime::validate_inputs(model, runtime::types_of(example));
  InputRanges ranges;
  for (const Tensor& input : example) {
    ShapeRange& range = ranges.emplace_back(input.element()).shape;
    for (const int64_t size : input.shape()) {
      range.push_back({size});
    }
  }
  return ranges;
}

} // namespace

std::vector<InputRanges> resolve_shapes(const ModelInfo& model, const SaveOptions& options) {
  std::vector<InputRanges> shapes;
  const auto add = [&](InputRanges ranges) {
    if (std::ranges::count(shapes, ranges) == 0) {
      shapes.push_back(std::move(ranges));
    }
  };
  for (const Given& given : options.shapes) {
    add(complete(model, given));
  }
  for (const std::vector<Tensor>& example : options.examples) {
    add(with_context("an example", [&] { return ranges_of(model, example); }));
  }
  if (shapes.empty()) {
    add(complete(model, {}));
  }
  return shapes;
}

std::vector<TensorInfo> narrow_inputs(std::vector<TensorInfo> inputs,
                                      std::span<const InputRanges> shapes) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TypeRange& first = shapes.front()[i];
    if (!std::ranges::all_of(shapes, [&](const InputRanges& ranges) {
          return ranges[i].element == first.element && ranges[i].shape.size() == first.shape.size();
        })) {
      continue;
    }
    std::vector<Dimension> narrow;
    for (size_t axis = 0; axis < first.shape.size(); ++axis) {
      const int64_t size = first.shape[axis].least;
      const bool is_fixed = std::ranges::all_of(shapes, [&](const InputRanges& ranges) {
        return ranges[i].shape[axis] == SizeRange{size};
      });
      narrow.push_back(is_fixed ? Dimension{size} : Dimension{{}, name_of_axis(inputs[i], axis)});
    }
    inputs[i].element = first.element;
    inputs[i].shape = std::move(narrow);
  }
  return inputs;
}

ShapeChooser::ShapeChooser(const ModelInfo& model, const InputRanges& ranges) {
  // Some exporters give all open axes one name, so within an input a name ties nothing.
  std::map<std::tuple<std::string, int, int64_t, int64_t>, size_t> tied;
  for (size_t i = 0; i < ranges.size(); ++i) {
    Shape& positions = types_.emplace_back(ranges[i].element).shape;
    std::map<std::string, int> occurrences;
    for (const SizeRange range : ranges[i].shape) {
      const std::string name = name_of_axis(model.inputs[i], positions.size());
      size_t position = variables_.size();
      if (!name.empty()) {
        position = tied.try_emplace({name, occurrences[name]++, range.least, range.most}, position)
                       .first->second;
      }
      if (position == variables_.size()) {
        variables_.push_back(range);
      }
      positions.push_back(static_cast<int64_t>(position));
    }
  }
}

std::vector<TensorType> ShapeChooser::choose(Path& path) const {
  Shape values;
  for (const auto [least, most] : variables_) {
    values.push_back(path.choose(least, most));
  }
  std::vector<TensorType> types = types_;
  for (TensorType& type : types) {
    std::ranges::for_each(type.shape, [&](int64_t& extent) { extent = values[extent]; });
  }
  return types;
}

} // namespace sennit::pipeline
