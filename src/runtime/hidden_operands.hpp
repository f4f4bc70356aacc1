// The inputs and outputs that a program has beyond the model's: a key for each random operator,
// lists that follow from open sizes, and the result of each check on the data. They work alike on
// every back end.
#pragma once

#include "runtime/executable.hpp"
#include <atomic>
#include <mutex>
#include <optional>

namespace sennit::runtime {

/// The keys of one random operator with a seed, one for each time that it runs. Threads may share
/// it.
class KeySequence {
public:
  explicit KeySequence(uint64_t first) : next_(first) {}

  /// Seeds differ in their low half.
  uint64_t next() { return next_.fetch_add(uint64_t{1} << 32, std::memory_order_relaxed); }

private:
  std::atomic<uint64_t> next_;
};

/// Names the sequence of keys that a random operator draws from.
struct KeyStream {
  uint64_t number = 0;
  std::optional<uint32_t> seed;
};

/// A model's key sequences, which all its plans share. Threads may share it.
class KeySequences {
public:
  /// `seed` serves the streams that have none.
  explicit KeySequences(std::optional<uint64_t> seed) : seed_(seed) {}

  /// Null without any seed.
  std::shared_ptr<KeySequence> find(const KeyStream& stream);

private:
  std::optional<uint64_t> seed_;
  std::mutex mutex_;
  std::map<std::pair<uint64_t, std::optional<uint32_t>>, std::shared_ptr<KeySequence>> sequences_;
};

struct HiddenOperands {
  struct Check {
    TensorType offender;
    std::string expectation;
  };

  struct Key {
    KeyStream stream;
    /// Null stands for the system's entropy.
    std::shared_ptr<KeySequence> sequence;
  };

  struct List {
    ElementType element = ElementType::i64;
    Formula count;
    /// Without any, it holds 0, 1, 2 and so on.
    std::vector<Formula> values;
  };

  /// These follow the model's inputs.
  std::vector<Key> keys;
  /// These follow the keys.
  std::vector<List> lists;
  /// These follow the model's outputs.
  std::vector<Check> checks;
  std::size_t visible_inputs = 0;
  std::size_t visible_outputs = 0;
  std::size_t highest_rank = 0;
};

/// Writes the first elements of an integer tensor.
void store_sizes(Tensor& tensor, std::span<const Formula> values, const Valuation& sizes);

/// Makes `tensor`, which is empty or has held this list before, start with it. It may stay longer.
void fill(Tensor& tensor, const HiddenOperands::List& list, const Valuation& sizes);

/// A runner that takes the model's tensors alone, and throws if a check fails. `hidden` must
/// outlive it.
std::unique_ptr<Runner> with_hidden_operands(std::unique_ptr<Runner> runner,
                                             const HiddenOperands& hidden);

} // namespace sennit::runtime
