// Describes a VGF file as one model, and lowers its segments in their order.
#include "import/vgf/source.hpp"

#include "base/error.hpp"
#include "import/vgf/segments.hpp"

#include <algorithm>

namespace sennit::import::vgf {
namespace {

template <typename Item, typename Key>
void add_new(std::vector<Item>& list, const std::vector<Item>& items, Key key) {
  for (const Item& item : items) {
    if (std::ranges::count(list, std::invoke(key, item), key) == 0) {
      list.push_back(item);
    }
  }
}

void add_stage(ModelInfo& model, const ModelInfo& stage) {
  for (const auto& [op, count] : stage.operators) {
    model.operators[op] += count;
  }
  add_new(model.unsupported_operators, stage.unsupported_operators, std::identity());
  add_new(model.specialization_constants, stage.specialization_constants, &ParameterInfo::id);
  add_new(model.push_constants, stage.push_constants, &ParameterInfo::name);
}

/// Each segment takes the values that it knows, so a misspelt one shows only here.
void require_known(const LoadOptions& options, const ModelInfo& info) {
  for (const auto& [id, value] : options.specialization) {
    require(std::ranges::count(info.specialization_constants, id, &ParameterInfo::id) != 0,
            "specialization constant ", id, " is unknown: no segment has it");
  }
  for (const auto& [name, values] : options.shader.push) {
    require(std::ranges::count(info.push_constants, name, &ParameterInfo::name) != 0,
            "the push constant '", name, "' is unknown: no segment has it");
  }
}

std::string context_of(const Segment& segment) {
  return "segment '" + segment.name + "'";
}

class VgfSource final : public Source {
public:
  VgfSource(Container container, const LoadOptions& options) : container_(std::move(container)) {
    info_.format = "vgf";
    info_.metadata["version"] = container_.version;
    std::ranges::transform(container_.inputs, std::back_inserter(info_.inputs), &Port::declared);
    std::ranges::transform(container_.outputs, std::back_inserter(info_.outputs), &Port::declared);
    for (const Segment& segment : container_.segments) {
      stages_.push_back(
          with_context(context_of(segment), [&] { return parse_segment(segment, options); }));
      add_stage(info_, stages_.back()->info());
    }
    require_known(options, info_);
  }

  const ModelInfo& info() const override { return info_; }

  std::vector<std::string> notices() const override {
    std::vector<std::string> all;
    for (size_t i = 0; i < stages_.size(); ++i) {
      for (const std::string& notice : stages_[i]->notices()) {
        all.push_back(context_of(container_.segments[i]) + ": " + notice);
      }
    }
    return all;
  }

  graph::NodeIds lower(graph::Builder& builder, const graph::NodeIds& inputs,
                       const GraphConstants& /*constants*/) const override {
    Memory memory(builder, container_.resources);
    for (size_t i = 0; i < inputs.size(); ++i) {
      memory.write(container_.inputs[i].resource, inputs[i]);
    }
    for (size_t i = 0; i < stages_.size(); ++i) {
      const Segment& segment = container_.segments[i];
      builder.set_name(segment.name);
      with_context(context_of(segment), [&] { stages_[i]->lower(builder, memory); });
    }
    graph::NodeIds outputs;
    for (const Port& output : container_.outputs) {
      builder.set_name(output.declared.name);
      outputs.push_back(with_context("output '" + output.declared.name + "'",
                                     [&] { return memory.read(output.resource); }));
    }
    return outputs;
  }

private:
  Container container_;
  /// One for each segment.
  std::vector<std::unique_ptr<Stage>> stages_;
  ModelInfo info_;
};

} // namespace

std::unique_ptr<Source> load(const io::SharedBytes& file, const LoadOptions& options) {
  return std::make_unique<VgfSource>(read_container(file), options);
}

} // namespace sennit::import::vgf
