#include "runtime/hidden_operands.hpp"

#include "base/element.hpp"
#include "runtime/offenders.hpp"

#include <algorithm>
#include <random>
#include <utility>

namespace sennit::runtime {
namespace {

/// The caller's tensors, and then the hidden ones.
class OperandList {
public:
  /// Each slot has room for any shape from the start, since a run must not allocate.
  OperandList(size_t visible, size_t highest_rank)
      : vacant_(ElementType::u8, Shape(highest_rank + 1, 0)), all_(visible, vacant_),
        visible_(visible) {}

  void add_hidden(const TensorType& type) { all_.emplace_back(type); }
  Tensor& hidden(size_t index) { return all_[visible_ + index]; }

  /// Holds the caller's tensors while it lives.
  class Binding {
  public:
    Binding(OperandList& list, std::span<const Tensor> tensors) : list_(list) {
      std::ranges::copy(tensors, list.all_.begin());
    }
    ~Binding() { std::fill_n(list_.all_.begin(), list_.visible_, list_.vacant_); }
    Binding(const Binding&) = delete;
    Binding& operator=(const Binding&) = delete;

    std::span<const Tensor> all() const { return list_.all_; }

  private:
    OperandList& list_;
  };

private:
  Tensor vacant_;
  std::vector<Tensor> all_;
  size_t visible_;
};

class CompletingRunner final : public Runner {
public:
  CompletingRunner(std::unique_ptr<Runner> inner, const HiddenOperands& hidden)
      : inner_(std::move(inner)), hidden_(hidden),
        inputs_(hidden.visible_inputs, hidden.highest_rank),
        outputs_(hidden.visible_outputs, hidden.highest_rank) {
    for (const HiddenOperands::Key& key : hidden.keys) {
      inputs_.add_hidden({ElementType::u64, {}});
      if (!key.sequence && !entropy_) {
        entropy_.emplace();
      }
    }
    for (const HiddenOperands::List& list : hidden.lists) {
      inputs_.add_hidden({list.element, {0}});
    }
    for (const HiddenOperands::Check& check : hidden.checks) {
      outputs_.add_hidden(check.offender);
    }
  }

  void bind(const Valuation& sizes) override {
    inner_->bind(sizes);
    for (size_t i = 0; i < hidden_.lists.size(); ++i) {
      fill(inputs_.hidden(hidden_.keys.size() + i), hidden_.lists[i], sizes);
    }
    sizes_ = sizes;
  }

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    complete(inputs, outputs,
             [&](auto all_inputs, auto all_outputs) { inner_->run(all_inputs, all_outputs); });
  }

  std::vector<StepTime> profile(std::span<const Tensor> inputs,
                                std::span<const Tensor> outputs) override {
    std::vector<StepTime> times;
    complete(inputs, outputs, [&](auto all_inputs, auto all_outputs) {
      times = inner_->profile(all_inputs, all_outputs);
    });
    return times;
  }

  void poison() override { inner_->poison(); }

private:
  template <typename Run>
  void complete(std::span<const Tensor> inputs, std::span<const Tensor> outputs, const Run& run) {
    for (size_t i = 0; i < hidden_.keys.size(); ++i) {
      KeySequence* const sequence = hidden_.keys[i].sequence.get();
      inputs_.hidden(i).values<uint64_t>()[0] =
          sequence != nullptr ? sequence->next()
                              : std::uniform_int_distribution<uint64_t>()(*entropy_);
    }
    run(OperandList::Binding(inputs_, inputs).all(), OperandList::Binding(outputs_, outputs).all());
    for (size_t i = 0; i < hidden_.checks.size(); ++i) {
      require_no_offender(outputs_.hidden(i), hidden_.checks[i].expectation, sizes_);
    }
  }

  std::unique_ptr<Runner> inner_;
  const HiddenOperands& hidden_;
  OperandList inputs_;
  OperandList outputs_;
  Valuation sizes_;
  /// Not a generator with a state, which the children of a `fork` would share.
  std::optional<std::random_device> entropy_;
};

} // namespace

void store_sizes(Tensor& tensor, std::span<const Formula> values, const Valuation& sizes) {
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    Scalar::from_integer(tensor.element(), sizes(values[i])).store(tensor.data(), i);
  }
}

void fill(Tensor& tensor, const HiddenOperands::List& list, const Valuation& sizes) {
  if (const int64_t count = sizes(list.count); count > tensor.size()) {
    tensor = Tensor(list.element, {std::max(count, 2 * tensor.size())});
    for (int64_t i = 0, end = tensor.size(); i < end; ++i) {
      Scalar::from_integer(list.element, i).store(tensor.data(), i);
    }
  }
  store_sizes(tensor, list.values, sizes);
}

std::shared_ptr<KeySequence> KeySequences::find(const KeyStream& stream) {
  const auto& [number, seed] = stream;
  if (!seed && !seed_) {
    return nullptr;
  }
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<KeySequence>& sequence = sequences_[{number, seed}];
  if (!sequence) {
    sequence = std::make_shared<KeySequence>(
        seed ? *seed : std::mt19937_64(std::mt19937_64(*seed_)() ^ number)());
  }
  return sequence;
}

std::unique_ptr<Runner> with_hidden_operands(std::unique_ptr<Runner> runner,
                                             const HiddenOperands& hidden) {
  if (hidden.keys.empty() && hidden.lists.empty() && hidden.checks.empty()) {
    return runner;
  }
  return std::make_unique<CompletingRunner>(std::move(runner), hidden);
}

} // namespace sennit::runtime
