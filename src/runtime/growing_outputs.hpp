// The buffers of the outputs that grow in place: see `Growth`.
#pragma once

#include "base/fork.hpp"
#include "runtime/growth.hpp"

#include <map>
#include <sennit/strided.hpp>
#include <span>

namespace sennit::runtime {

/// For one model. Threads may share it.
///
/// Each position of a buffer is written once, so a result keeps its values however many later ones
/// share its memory. Only the longest of them can grow, and any other is copied.
class GrowingOutputs {
public:
  /// Whether it starts where a buffer from here does.
  bool knows(const StridedTensor& input);

  /// Sets the outputs that grow to tensors of their `types` with spare room, which start with the
  /// elements of their inputs. Returns how much room that is. There is none, and nothing is copied,
  /// unless one of those inputs is known: only then is it likely that the outputs come back too.
  int64_t prepare(std::span<const Growth> growths, std::span<const StridedTensor> inputs,
                  std::span<const TensorType> types, std::span<Tensor> outputs);

private:
  struct Buffer {
    std::weak_ptr<std::byte> memory;
    TensorType type;
    /// Of the longest result in it.
    Shape used;
  };

  /// Takes the room after `input` for an output of `type`, if that is free, and returns the buffer.
  std::optional<Tensor> extend(const StridedTensor& input, const TensorType& type, size_t axis);
  Tensor allocate_buffer(const TensorType& type, size_t axis, int64_t spare);

  ForkSafeMutex mutex_;
  std::map<const void*, Buffer> buffers_;
};

} // namespace sennit::runtime
