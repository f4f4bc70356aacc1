// Several models as one source, which lowers each into the same graph.
#include "api/compiler/imported_model.hpp"
#include "api/state.hpp"
#include "base/binding.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "runtime/validate.hpp"

#include <algorithm>
#include <ranges>

namespace sennit {
namespace {

using graph::NodeId;
using graph::NodeIds;
using import::GraphConstants;

struct Part {
  std::string name;
  std::shared_ptr<const import::Source> source;
  /// How many of its first inputs the part before gives.
  size_t fed = 0;
  /// What is added to the ids of its graph constants.
  uint32_t first_constant = 0;
};

/// The shape under which `declared` takes these elements in the same order: with leading axes of
/// extent 1 added or dropped, or any fixed shape for a flat buffer. Otherwise it stays as it is.
Shape adapted_shape(const Shape& given, const TensorInfo& declared) {
  if (!declared.shape) {
    return given;
  }
  const std::optional<Shape> fixed = declared.fixed_shape();
  if (fixed && given.size() == 1 && element_count(*fixed) == given[0]) {
    return *fixed;
  }
  Shape shape = given;
  const size_t rank = declared.shape->size();
  while (shape.size() > rank && shape[0] == 1) {
    shape.erase(shape.begin());
  }
  shape.insert(shape.begin(), rank - std::min(rank, shape.size()), 1);
  return shape;
}

/// As "POSITION/NAME" if one of `others` has its name.
TensorInfo renamed(TensorInfo tensor, size_t position, const std::vector<TensorInfo>& others) {
  while (std::ranges::count(others, tensor.name, &TensorInfo::name) != 0) {
    tensor.name = text(position, '/', tensor.name);
  }
  return tensor;
}

class Chain final : public import::Source {
public:
  explicit Chain(std::vector<Part> parts) : parts_(std::move(parts)), info_{.format = "chain"} {
    for (size_t position = 0; position < parts_.size(); ++position) {
      Part& part = parts_[position];
      const ModelInfo& own = part.source->info();
      if (position > 0) {
        part.fed = std::min(own.inputs.size(), parts_[position - 1].source->info().outputs.size());
      }
      for (size_t i = part.fed; i < own.inputs.size(); ++i) {
        expose(info_.inputs, own.inputs[i], position);
      }
      add_constants(part, position);
      add_contents(own);
    }
    for (size_t position = parts_.size(); position-- > 0;) {
      const std::vector<TensorInfo>& outputs = parts_[position].source->info().outputs;
      for (size_t i = consumed_of(position); i < outputs.size(); ++i) {
        expose(info_.outputs, outputs[i], position);
      }
    }
  }

  const ModelInfo& info() const override { return info_; }

  void require_entry_point() const override {
    for (const Part& part : parts_) {
      with_context(part.name, [&] { part.source->require_entry_point(); });
    }
  }

  std::vector<std::string> notices() const override {
    std::vector<std::string> all;
    for (const Part& part : parts_) {
      append(all, part.source->notices());
    }
    return all;
  }

  NodeIds lower(graph::Builder& builder, const NodeIds& inputs,
                const GraphConstants& constants) const override {
    return lower_from(builder, 0, inputs, constants);
  }

private:
  /// `inputs` are what the part before gave, and then those of the chain's inputs that no part has
  /// taken yet. Gives the outputs of the later parts, and then this one's.
  NodeIds lower_from(graph::Builder& builder, size_t position, const NodeIds& inputs,
                     const GraphConstants& constants) const {
    const Part& part = parts_[position];
    const size_t taken = part.source->info().inputs.size();
    NodeIds outputs = with_context(
        part.name, [&] { return lower_part(part, builder, part_of(inputs, 0, taken), constants); });
    if (position + 1 == parts_.size()) {
      return outputs;
    }
    graph::Body rest{digest_of(identity_, position)};
    for (size_t later = position + 1; later < parts_.size(); ++later) {
      rest.results += parts_[later].source->info().outputs.size() - consumed_of(later);
    }
    rest.lower = [this, position, constants](graph::Builder& inner, const NodeIds& fed) {
      return lower_from(inner, position + 1, fed, constants);
    };
    const size_t consumed = consumed_of(position);
    return joined(lower_when_known(
                      builder, std::move(rest),
                      joined(part_of(outputs, 0, consumed), part_of(inputs, taken, inputs.size()))),
                  part_of(outputs, consumed, outputs.size()));
  }

  /// How many of a part's first outputs the next one takes.
  size_t consumed_of(size_t position) const {
    return position + 1 < parts_.size() ? parts_[position + 1].fed : 0;
  }

  /// Makes a part's input or output one of the chain's.
  void expose(std::vector<TensorInfo>& tensors, const TensorInfo& tensor, size_t position) {
    TensorInfo exposed = renamed(tensor, position, tensors);
    const BindingInfo* binding = find_binding(parts_[position].source->info(), tensor);
    if (binding != nullptr && find_binding(info_, exposed) == nullptr) {
      info_.bindings.emplace_back(*binding).name = exposed.name;
    }
    tensors.push_back(std::move(exposed));
  }

  void add_constants(Part& part, size_t position) {
    const auto& constants = part.source->info().constants;
    const auto is_taken = [&](const auto& entry) { return info_.constants.contains(entry.first); };
    if (std::ranges::any_of(constants, is_taken)) {
      part.first_constant = info_.constants.rbegin()->first + 1;
    }
    std::vector<TensorInfo> earlier;
    std::ranges::copy(std::views::values(info_.constants), std::back_inserter(earlier));
    for (const auto& [id, own] : constants) {
      const TensorInfo declared = own.name.empty() ? own : renamed(own, position, earlier);
      require(info_.constants.emplace(part.first_constant + id, declared).second, part.name,
              ": no id is left for the graph constant ", id);
    }
  }

  void add_contents(const ModelInfo& own) {
    info_.metadata.insert(own.metadata.begin(), own.metadata.end());
    for (const auto& [name, count] : own.operators) {
      info_.operators[name] += count;
    }
    append(info_.unsupported_operators, own.unsupported_operators);
    append(info_.specialization_constants, own.specialization_constants);
    append(info_.push_constants, own.push_constants);
  }

  static NodeIds lower_part(const Part& part, graph::Builder& builder, NodeIds inputs,
                            const GraphConstants& constants) {
    const ModelInfo& own = part.source->info();
    std::vector<TensorType> types;
    for (size_t i = 0; i < inputs.size(); ++i) {
      // Buffers take any shape, and images have rules of their own.
      const BindingInfo* binding = find_binding(own, own.inputs[i]);
      if (i < part.fed && (binding == nullptr || binding->kind == "tensor")) {
        builder.set_name(own.inputs[i].name);
        inputs[i] =
            builder.reshape(inputs[i], adapted_shape(builder.shape(inputs[i]), own.inputs[i]));
      }
      types.push_back(builder.type(inputs[i]));
    }
    runtime::validate_inputs(own, types);
    GraphConstants renumbered;
    for (const auto& [id, declared] : own.constants) {
      renumbered.emplace(id, constants.at(part.first_constant + id));
    }
    return part.source->lower(builder, inputs, renumbered);
  }

  std::vector<Part> parts_;
  ModelInfo info_;
  Digest identity_ = Digest::unique();
};

} // namespace

Model chain(const std::vector<Model>& models) {
  require(!models.empty(), "a chain needs at least one model");
  if (models.size() == 1) {
    return models[0];
  }
  std::vector<Part> parts;
  parts.reserve(models.size());
  for (const Model& model : models) {
    const auto& [name, loaded] = *model.state_;
    parts.push_back({name, api::ImportedModel::of(*loaded, name, "be chained").source()});
  }
  import::Loaded whole{.source = std::make_unique<Chain>(std::move(parts))};
  return Model(std::make_shared<Model::State>(
      "chain", std::make_shared<const api::ImportedModel>(std::move(whole))));
}

} // namespace sennit
