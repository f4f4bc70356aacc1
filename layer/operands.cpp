#include "operands.hpp"

#include "descriptors.hpp"

namespace sennit::layer {
namespace {

std::shared_ptr<const TensorObject> find_tensor(const GraphSets& sets,
                                                const GraphResource& resource) {
  const auto set = sets.find(resource.binding.set);
  const bool has_set = set != sets.end() && set->second;
  const auto view =
      has_set ? set->second->find(resource.binding.binding, resource.array_element) : nullptr;
  if (!view && !resource.is_used) {
    return nullptr;
  }
  require(has_set, "no set with tensors is bound for it");
  require(view != nullptr, "its descriptor has no tensor");
  const TensorType given{view->element, view->tensor->layout.type.shape};
  const TensorType& expected = resource.layout.type;
  require(can_stand_for(given.element, expected.element) && given.shape == expected.shape,
          "the pipeline is for ", expected, ", but got ", given);
  require(view->tensor->buffer.is_bound(), "its tensor has no memory");
  view->tensor->has_fixed_layout = true;
  return view->tensor;
}

/// The first output, from position `first` on, that shares memory with `tensor`. Null if none does.
const GraphResource* find_overlapping_output(const TensorObject& tensor, size_t first,
                                             const Operands& operands, const Session& session) {
  for (size_t i = first; i < operands.size(); ++i) {
    const GraphResource& resource = session.pipeline().resources[i];
    if (resource.is_output && tensor.buffer.overlaps(operands[i].tensor->buffer)) {
      return &resource;
    }
  }
  return nullptr;
}

Place choose_place(size_t index, const Operands& operands, Session& session) {
  const GraphResource& resource = session.pipeline().resources[index];
  const std::shared_ptr<const TensorObject>& tensor = operands[index].tensor;
  if (!tensor) {
    return session.staging_place(index, "has no tensor, but the graph does not read it");
  }
  require(!tensor->buffer.overlaps(session.memory()), resource.title,
          " shares memory with the session");
  // The inputs come first.
  if (const GraphResource* output =
          find_overlapping_output(*tensor, index + 1, operands, session)) {
    require(!resource.is_output, output->title, " shares memory with ", resource.title);
    return session.staging_place(index,
                                 text("shares memory with ", output->title, ", so it is copied"));
  }
  if (resource.staging || !tensor->layout.is_packed()) {
    return session.staging_place(index, text("is described as packed, but has the strides ",
                                             join(tensor->layout.strides), ", so it is copied"));
  }
  return {{tensor, &tensor->buffer}};
}

} // namespace

Operands find_operands(const GraphSets& sets, Session& session) {
  Operands operands;
  for (const GraphResource& resource : session.pipeline().resources) {
    operands.push_back({with_context(resource.title, [&] { return find_tensor(sets, resource); })});
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i].place = choose_place(i, operands, session);
  }
  return operands;
}

} // namespace sennit::layer
