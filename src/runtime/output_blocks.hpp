// Gives a run's large outputs the memory of earlier ones that nobody holds any more. New pages
// would take longer to map and to clear than most operators take to fill them.
#pragma once

#include <sennit/tensor.hpp>

#include <vector>

namespace sennit::runtime {

/// For one thread at a time, while any thread may let go of a tensor.
class OutputBlocks {
public:
  /// With any contents.
  Tensor take(const TensorType& type);
  /// Forgets the blocks that neither this run nor the last one took. A caller who holds one result
  /// while the next is made uses two sets in turn.
  void finish_run();
  size_t bytes() const;

private:
  struct Block {
    std::shared_ptr<std::byte> memory;
    size_t bytes = 0;
    /// How many runs have ended since it was taken.
    int age = 0;

    bool is_free() const { return memory.use_count() == 1; }
  };

  std::vector<Block> blocks_;
};

} // namespace sennit::runtime
