// Turns one alias's view of a value into another's, by reshaping and by casts that fuse away.
#include "import/vgf/memory.hpp"

#include "base/error.hpp"

namespace sennit::import::vgf {
namespace {

/// Strides place a tensor's elements, but only a reader of raw bytes can tell.
bool has_gaps(const Resource& resource) {
  const std::optional<Shape> shape = resource.declared.fixed_shape();
  if (resource.strides.empty() || !shape) {
    return !resource.strides.empty();
  }
  const View dense = View::dense(*shape);
  const auto size = static_cast<int64_t>(size_of(resource.declared.element));
  for (size_t axis = 0; axis < std::min(dense.rank(), resource.strides.size()); ++axis) {
    if ((*shape)[axis] > 1 && resource.strides[axis] != dense.step(axis) * size) {
      return true;
    }
  }
  return false;
}

} // namespace

graph::NodeId reinterpret(graph::Builder& builder, graph::NodeId value, ElementType element) {
  const ElementType held = builder.type(value).element;
  if (held == element) {
    return value;
  }
  // Element code sees narrow floats widened, and booleans without their bits.
  const auto has_plain_bits = [](ElementType type) {
    return is_integer(type) || (is_float(type) && size_of(type) >= sizeof(float));
  };
  if (size_of(held) != size_of(element) || !has_plain_bits(held) || !has_plain_bits(element)) {
    fail_unsupported("elements of ", held, " cannot be read as ", element);
  }
  return builder.map("reinterpret", {value}, [&](const kernel::Exprs& elements) {
    return kernel::bit_cast(elements[0], element);
  });
}

bool Memory::is_filled(size_t index) const {
  const auto found = contents_.find(resources_[index].memory);
  if (found == contents_.end()) {
    return false;
  }
  const TensorInfo& declared = resources_[index].declared;
  const std::optional<Shape> shape = declared.fixed_shape();
  return !shape ||
         TensorType{declared.element, *shape}.bytes() == builder_.type(found->second.value).bytes();
}

graph::NodeId Memory::read_bytes(size_t index) const {
  const Resource& resource = resources_[index];
  const auto found = contents_.find(resource.memory);
  require(found != contents_.end(), "resource ", index, " is read before anything writes it");
  const auto [value, writer] = found->second;
  const bool sees_layout = writer != index || resource.kind == Resource::Kind::buffer;
  if (sees_layout && (has_gaps(resource) || has_gaps(resources_[writer]))) {
    fail_unsupported("resource ", index, ": strides are not supported on buffers or shared memory");
  }
  if (!is_filled(index)) {
    fail_unsupported("resource ", index, " is ", to_string(resource.declared),
                     ", but its memory holds ", builder_.type(value));
  }
  return value;
}

graph::NodeId Memory::read(size_t index) {
  const TensorInfo& declared = resources_[index].declared;
  const graph::NodeId value = reinterpret(builder_, read_bytes(index), declared.element);
  const std::optional<Shape> shape = declared.fixed_shape();
  return shape ? builder_.reshape(value, *shape) : value;
}

void Memory::write(size_t index, graph::NodeId value) {
  contents_[resources_[index].memory] = {value, index};
}

} // namespace sennit::import::vgf
