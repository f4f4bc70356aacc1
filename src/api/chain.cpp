// Several models as one source, which lowers each into the same graph.
#include "api/state.hpp"
#include "api/validate.hpp"
#include "base/binding.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <ranges>

namespace sennit {
namespace {

using graph::NodeId;
using graph::NodeIds;

struct Stage {
  std::string name;
  std::shared_ptr<const import::Source> source;
  /// How many of its first inputs the stage before gives.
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

template <typename Items>
void append(Items& items, const Items& more) {
  items.insert(items.end(), more.begin(), more.end());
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
  explicit Chain(std::vector<Stage> stages) : stages_(std::move(stages)), info_{.format = "chain"} {
    for (size_t position = 0; position < stages_.size(); ++position) {
      Stage& stage = stages_[position];
      const ModelInfo& own = stage.source->info();
      if (position > 0) {
        stage.fed =
            std::min(own.inputs.size(), stages_[position - 1].source->info().outputs.size());
      }
      for (size_t i = stage.fed; i < own.inputs.size(); ++i) {
        expose(info_.inputs, own.inputs[i], position);
      }
      add_constants(stage, position);
      add_contents(own);
    }
    for (size_t position = stages_.size(); position-- > 0;) {
      const std::vector<TensorInfo>& outputs = stages_[position].source->info().outputs;
      for (size_t i = consumed_of(position); i < outputs.size(); ++i) {
        expose(info_.outputs, outputs[i], position);
      }
    }
  }

  const ModelInfo& info() const override { return info_; }

  void require_entry_point() const override {
    for (const Stage& stage : stages_) {
      with_context(stage.name, [&] { stage.source->require_entry_point(); });
    }
  }

  std::vector<std::string> notices() const override {
    std::vector<std::string> all;
    for (const Stage& stage : stages_) {
      append(all, stage.source->notices());
    }
    return all;
  }

  NodeIds lower(graph::Builder& builder, const NodeIds& inputs,
                const import::GraphConstants& constants) const override {
    auto next_input = inputs.begin();
    NodeIds passing;
    NodeIds outputs;
    for (size_t position = 0; position < stages_.size(); ++position) {
      const Stage& stage = stages_[position];
      while (passing.size() < stage.source->info().inputs.size()) {
        passing.push_back(*next_input++);
      }
      passing = with_context(stage.name, [&] { return lower(stage, builder, passing, constants); });
      const auto consumed = static_cast<int64_t>(consumed_of(position));
      outputs.insert(outputs.begin(), passing.begin() + consumed, passing.end());
      passing.resize(consumed);
    }
    return outputs;
  }

private:
  /// How many of a stage's first outputs the next one takes.
  size_t consumed_of(size_t position) const {
    return position + 1 < stages_.size() ? stages_[position + 1].fed : 0;
  }

  /// Makes a stage's input or output one of the chain's.
  void expose(std::vector<TensorInfo>& tensors, const TensorInfo& tensor, size_t position) {
    TensorInfo exposed = renamed(tensor, position, tensors);
    const BindingInfo* binding = find_binding(stages_[position].source->info(), tensor);
    if (binding != nullptr && find_binding(info_, exposed) == nullptr) {
      info_.bindings.emplace_back(*binding).name = exposed.name;
    }
    tensors.push_back(std::move(exposed));
  }

  void add_constants(Stage& stage, size_t position) {
    const auto& constants = stage.source->info().constants;
    const auto is_taken = [&](const auto& entry) { return info_.constants.contains(entry.first); };
    if (std::ranges::any_of(constants, is_taken)) {
      stage.first_constant = info_.constants.rbegin()->first + 1;
    }
    std::vector<TensorInfo> earlier;
    std::ranges::copy(std::views::values(info_.constants), std::back_inserter(earlier));
    for (const auto& [id, own] : constants) {
      const TensorInfo declared = own.name.empty() ? own : renamed(own, position, earlier);
      require(info_.constants.emplace(stage.first_constant + id, declared).second, stage.name,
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

  static NodeIds lower(const Stage& stage, graph::Builder& builder, NodeIds inputs,
                       const import::GraphConstants& constants) {
    const ModelInfo& own = stage.source->info();
    std::vector<TensorType> types;
    for (size_t i = 0; i < inputs.size(); ++i) {
      // Buffers take any shape, and images have rules of their own.
      const BindingInfo* binding = find_binding(own, own.inputs[i]);
      if (i < stage.fed && (binding == nullptr || binding->kind == "tensor")) {
        builder.set_name(own.inputs[i].name);
        inputs[i] =
            builder.reshape(inputs[i], adapted_shape(builder.shape(inputs[i]), own.inputs[i]));
      }
      types.push_back(builder.type(inputs[i]));
    }
    api::validate_inputs(own, types);
    import::GraphConstants renumbered;
    for (const auto& [id, declared] : own.constants) {
      renumbered.emplace(id, constants.at(stage.first_constant + id));
    }
    return stage.source->lower(builder, inputs, renumbered);
  }

  std::vector<Stage> stages_;
  ModelInfo info_;
};

} // namespace

Model chain(const std::vector<Model>& models) {
  require(!models.empty(), "a chain needs at least one model");
  if (models.size() == 1) {
    return models[0];
  }
  std::vector<Stage> stages;
  stages.reserve(models.size());
  for (const Model& model : models) {
    stages.push_back({model.state_->name, model.state_->source});
  }
  return Model(std::make_shared<Model::State>("chain", std::make_shared<Chain>(std::move(stages))));
}

} // namespace sennit
