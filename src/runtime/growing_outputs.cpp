#include "runtime/growing_outputs.hpp"

#include "base/allocation.hpp"
#include "base/arithmetic.hpp"
#include "base/lists.hpp"
#include "base/memory_limit.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace sennit::runtime {
namespace {

/// A new buffer has room for a quarter more than it holds, and at least for this many positions.
constexpr int64_t least_spare = 64;

/// Whether `input` lies as the start of a row-major tensor of the shape `whole` does.
bool lies_in(const StridedTensor& input, const Shape& whole) {
  const Shape& shape = input.type.shape;
  auto wanted = static_cast<int64_t>(size_of(input.type.element));
  int64_t row_major = wanted;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] > 1 &&
        wanted != (input.byte_strides.empty() ? row_major : input.byte_strides.at(axis))) {
      return false;
    }
    wanted *= whole[axis];
    row_major *= shape[axis];
  }
  return true;
}

void copy_to_start(const StridedTensor& input, const Tensor& buffer, size_t axis) {
  const Tensor dense = input.byte_strides.empty()
                           ? Tensor::borrow(input.type, const_cast<void*>(input.data))
                           : copy_strided(input.type, input.data, input.byte_strides);
  const size_t runs = element_count(part_of(dense.shape(), 0, axis));
  const size_t from = dense.bytes() / runs;
  const size_t to = buffer.bytes() / runs;
  for (size_t run = 0; run < runs; ++run) {
    std::copy_n(dense.data() + run * from, from, buffer.data() + run * to);
  }
}

} // namespace

bool GrowingOutputs::knows(const StridedTensor& input) {
  const std::scoped_lock lock(mutex_);
  const auto found = buffers_.find(input.data);
  return found != buffers_.end() && !found->second.memory.expired();
}

std::optional<Tensor> GrowingOutputs::extend(const StridedTensor& input, const TensorType& type,
                                             size_t axis) {
  const std::scoped_lock lock(mutex_);
  const auto found = buffers_.find(input.data);
  const std::shared_ptr<std::byte> memory =
      found != buffers_.end() ? found->second.memory.lock() : nullptr;
  if (!memory) {
    return std::nullopt;
  }
  Buffer& buffer = found->second;
  if (buffer.used != input.type.shape || buffer.type.element != type.element ||
      !lies_in(input, buffer.type.shape) || buffer.type.shape[axis] <= type.shape[axis]) {
    return std::nullopt;
  }
  buffer.used = type.shape;
  return Tensor::borrow(buffer.type, memory.get(), memory);
}

Tensor GrowingOutputs::allocate_buffer(const TensorType& type, size_t axis, int64_t spare) {
  TensorType roomy = type;
  roomy.shape[axis] += spare;
  const std::shared_ptr<std::byte> memory = allocate(roomy.bytes());
  const std::scoped_lock lock(mutex_);
  buffers_[memory.get()] = {memory, roomy, type.shape};
  return Tensor::borrow(std::move(roomy), memory.get(), memory);
}

int64_t GrowingOutputs::prepare(std::span<const Growth> growths,
                                std::span<const StridedTensor> inputs,
                                std::span<const TensorType> types, std::span<Tensor> outputs) {
  std::optional<int64_t> common;
  const auto extends = [&](const Growth& growth) {
    const auto& [input, output, axis] = growth;
    outputs[output] = extend(inputs[input], types[output], axis).value_or(Tensor());
    if (outputs[output].data() == nullptr) {
      return false;
    }
    const int64_t spare = outputs[output].shape()[axis] - types[output].shape[axis];
    return std::exchange(common, spare).value_or(spare) == spare;
  };
  if (std::ranges::all_of(growths, extends)) {
    return common.value_or(0);
  }

  int64_t spare = 0;
  if (std::ranges::any_of(growths,
                          [&](const Growth& growth) { return knows(inputs[growth.input]); }) &&
      is_memory_plentiful(types[growths[0].output].bytes() * growths.size())) {
    spare = std::max(least_spare, types[growths[0].output].shape[growths[0].axis] / 4);
  }
  for (const auto& [input, output, axis] : growths) {
    outputs[output] = allocate_buffer(types[output], axis, spare);
    if (spare != 0) {
      copy_to_start(inputs[input], outputs[output], axis);
    }
  }
  const std::scoped_lock lock(mutex_);
  std::erase_if(buffers_, [](const auto& entry) { return entry.second.memory.expired(); });
  return spare;
}

} // namespace sennit::runtime
