// What a back end makes of a stage, and how that is run.
#pragma once

#include "base/formula.hpp"
#include <memory>
#include <sennit/sennit.hpp>
#include <span>

namespace sennit::runtime {

/// The working memory for runs of one executable, to be used by one thread at a time.
class Runner {
public:
  virtual ~Runner() = default;

  /// Sets the shape of the runs that follow. An arena that it was given must be large enough.
  virtual void bind(const Valuation& /*sizes*/) {}
  // As in `Execution`, for tensors that have been validated.
  virtual void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) = 0;
  virtual std::vector<StepTime> profile(std::span<const Tensor> inputs,
                                        std::span<const Tensor> outputs) = 0;
  virtual void poison() = 0;
};

/// The memory of a device that has its own, where tensors stay between stages. Threads may share
/// it.
class DeviceMemory {
public:
  virtual ~DeviceMemory() = default;

  /// A tensor whose elements only runners can reach, until it is fetched.
  virtual Tensor allocate(const TensorType& type) = 0;
  /// Moves the elements of such a tensor to the host for good. It leaves any other as it is.
  virtual void fetch(const Tensor& tensor) = 0;
};

/// A plan's code and constants. Threads may share it.
class Executable {
public:
  virtual ~Executable() = default;

  /// The executable must outlive the runner. Without `arena`, the runner allocates one. It
  /// can run once it is bound.
  virtual std::unique_ptr<Runner> make_runner(std::byte* arena) const = 0;
  /// Whether `make_runner` can use an arena in the host's memory.
  virtual bool takes_arena() const { return false; }
  /// Null if its runners work on the host's memory. All executables of a model have the same.
  virtual std::shared_ptr<DeviceMemory> device_memory() const { return nullptr; }
};

} // namespace sennit::runtime
