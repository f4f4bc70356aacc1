#include "api/entropy.hpp"

#include <cstdint>
#include <random>
#include <utility>

namespace sennit::api {
namespace {

class FedRunner final : public Runner {
public:
  FedRunner(std::unique_ptr<Runner> inner, size_t count) : inner_(std::move(inner)) {
    while (keys_.size() < count) {
      keys_.emplace_back(ElementType::u64, Shape{});
    }
  }

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    inner_->run(with_keys(inputs), outputs);
  }

  std::vector<StepTime> profile(std::span<const Tensor> inputs,
                                std::span<const Tensor> outputs) override {
    return inner_->profile(with_keys(inputs), outputs);
  }

  void poison() override { inner_->poison(); }

private:
  std::vector<Tensor> with_keys(std::span<const Tensor> inputs) {
    std::vector<Tensor> all(inputs.begin(), inputs.end());
    for (const Tensor& key : keys_) {
      key.values<uint64_t>()[0] = std::uniform_int_distribution<uint64_t>()(device_);
      all.push_back(key);
    }
    return all;
  }

  std::unique_ptr<Runner> inner_;
  std::vector<Tensor> keys_;
  /// Not a generator with a state, which the children of a `fork` would share.
  std::random_device device_;
};

class FedExecutable final : public Executable {
public:
  FedExecutable(std::unique_ptr<const Executable> inner, size_t count)
      : inner_(std::move(inner)), count_(count) {}

  std::unique_ptr<Runner> make_runner(std::byte* arena) const override {
    return std::make_unique<FedRunner>(inner_->make_runner(arena), count_);
  }
  bool takes_arena() const override { return inner_->takes_arena(); }

private:
  std::unique_ptr<const Executable> inner_;
  size_t count_;
};

} // namespace

std::unique_ptr<const Executable> with_entropy(std::unique_ptr<const Executable> executable,
                                               size_t count) {
  if (count == 0) {
    return executable;
  }
  return std::make_unique<FedExecutable>(std::move(executable), count);
}

} // namespace sennit::api
