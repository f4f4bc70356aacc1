#include "operands.hpp"

#include "descriptors.hpp"
#include "image_views.hpp"

namespace sennit::layer {
namespace {

std::shared_ptr<const ImageView> find_image(const Descriptor& descriptor,
                                            const GraphResource& resource) {
  const std::shared_ptr<const ImageView> view = descriptor.image.lock();
  require(view != nullptr, "its descriptor has no view of a 2-D image that vkCreateImage made for ",
          "sampling or storage, in a format of optical flow");
  const Shape& shape = resource.type.shape;
  require(view->format == resource.image->format, "the pipeline is for the format ",
          resource.image->format, ", but got ", view->format);
  require(view->extent.width == shape[1] && view->extent.height == shape[0], "the pipeline is for ",
          shape[1], 'x', shape[0], " texels, but got ", view->extent.width, 'x',
          view->extent.height);
  return view;
}

bool fits(const TensorView& view, const TensorType& expected) {
  return can_stand_for(view.element, expected.element) &&
         view.tensor->layout.type.shape == expected.shape;
}

std::shared_ptr<const TensorObject> find_tensor(const Descriptor& descriptor,
                                                const GraphResource& resource) {
  const std::shared_ptr<const TensorView> view = descriptor.tensor.lock();
  require(view != nullptr, "its descriptor has no tensor");
  require(fits(*view, resource.layout.type), "the pipeline is for ", resource.layout.type,
          ", but got ", TensorType{view->element, view->tensor->layout.type.shape});
  require(view->tensor->buffer.is_bound(), "its tensor has no memory");
  view->tensor->has_fixed_layout = true;
  return view->tensor;
}

Operand find_operand(const GraphSets& sets, const GraphResource& resource) {
  const auto set = sets.find(resource.binding.set);
  const bool has_set = set != sets.end() && set->second;
  const Descriptor descriptor =
      has_set ? set->second->find(resource.binding.binding, resource.array_element) : Descriptor{};
  if (const auto view = descriptor.tensor.lock();
      !resource.is_used && !(view && fits(*view, resource.layout.type))) {
    return {};
  }
  require(has_set, "no set with ", resource.image ? "images" : "tensors", " is bound for it");
  return resource.image ? Operand{.image = find_image(descriptor, resource)}
                        : Operand{find_tensor(descriptor, resource)};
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
    // Only an unused input is a surprise: an image always has its place in the session.
    return session.staging_place(index, "has no tensor that fits, but the graph does not read it");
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
    operands.push_back(with_context(resource.title, [&] { return find_operand(sets, resource); }));
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i].place = choose_place(i, operands, session);
  }
  return operands;
}

} // namespace sennit::layer
