#include "backend/vulkan/tuner.hpp"

#include "backend/vulkan/select/product.hpp"
#include "backend/vulkan/shaders.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/vulkan/executor.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace sennit::vulkan {

Digest Tuner::entry_of(const Digest& product) const {
  return Digest::of(text("tile ", device_->hardware.driver.hex(), product.hex()));
}

size_t Tuner::pick(const Digest& product) {
  if (const auto found = fastest_.find(product); found != fastest_.end()) {
    return found->second;
  }
  const auto [entry, is_new] = stored_.try_emplace(product);
  if (is_new && store_) {
    const std::string rank = store_->load(entry_of(product)).value_or("");
    std::from_chars(rank.data(), rank.data() + rank.size(), entry->second);
  }
  return entry->second;
}

std::map<Digest, double> Tuner::time(const graph::Graph& graph, const memory::Schedule& schedule,
                                     const Settings& settings) const {
  // The first run warms the device up.
  constexpr int runs = 4;
  Shaders made = make_shaders(graph, schedule, settings);
  // Only the products run, since other kernels may depend on their data. Each counts as a step.
  std::vector<Digest> products;
  std::vector<ComputeShader> shaders;
  std::vector<Launch> launches;
  for (size_t i = 0; i < made.products.size(); ++i) {
    const std::optional<Digest>& product = made.products[i];
    if (product && !fastest_.contains(*product) && std::ranges::count(products, *product) == 0) {
      Launch& launch = launches.emplace_back(made.program.work.launches[i]);
      shaders.push_back(made.program.shaders[launch.shader]);
      launch.step = launch.shader = products.size();
      products.push_back(*product);
    }
  }
  if (products.empty()) {
    return {};
  }
  made.program.shaders = std::move(shaders);
  made.program.work.launches = std::move(launches);
  Executor executor(ProgramLoader(device_, {.store = store_}, for_each_).load(made.program));
  std::vector<Tensor> zeros;
  for (const size_t bytes : executor.program().input_bytes) {
    zeros.emplace_back(ElementType::u8, Shape{static_cast<int64_t>(bytes)});
  }
  executor.poison();
  std::map<Digest, double> least;
  for (int run = 0; run < runs; ++run) {
    const std::vector<StepTime> times =
        sum_by_step(executor.program(), executor.profile(zeros, {}), products.size());
    for (size_t i = 0; i < products.size(); ++i) {
      double& ms = least.try_emplace(products[i], HUGE_VAL).first->second;
      ms = std::min(ms, times[i].duration_ms);
    }
  }
  return least;
}

void Tuner::tune(const graph::Graph& graph, const memory::Schedule& schedule, Settings settings) {
  // A smaller gain may be noise, and a lower rank is the cost model's preference.
  constexpr double least_gain = 1.03;
  require(device_->queue != nullptr, "tuning needs a device that Sennit has opened itself");
  std::map<Digest, std::pair<size_t, double>> best;
  for (size_t rank = 0; rank < most_candidates; ++rank) {
    settings.pick = [rank](const Digest&) { return rank; };
    for (const auto& [product, ms] : time(graph, schedule, settings)) {
      std::pair<size_t, double>& so_far = best.try_emplace(product, rank, ms).first->second;
      so_far = ms * least_gain < so_far.second ? std::pair(rank, ms) : so_far;
    }
  }
  for (const auto& [product, winner] : best) {
    fastest_[product] = winner.first;
    if (store_) {
      store_->save(entry_of(product), text(winner.first));
    }
  }
}

} // namespace sennit::vulkan
