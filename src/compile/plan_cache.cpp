#include "compile/plan_cache.hpp"

#include "base/stop.hpp"

#include <chrono>

namespace sennit::pipeline {
namespace {

/// How soon a thread that waits for another's planning notices that it is to stop.
constexpr std::chrono::milliseconds patience{5};

} // namespace

template <typename Arguments>
SharedProgram PlanCache::find(const Digest& key, const graph::Body& body, Goal goal,
                              const Arguments& arguments) {
  if (const std::scoped_lock lock(mutex_); SharedProgram known = look_up(key)) {
    return known;
  }
  // The child of a fork would wait for ever for a claim that another thread made.
  const CompilerSection section;
  SharedProgram program = find_or_claim(key);
  if (program) {
    return program;
  }
  const auto make_callee = [this](const graph::SharedBody& callee) -> runtime::Callee {
    return [this, callee](std::span<const Tensor> inputs, bool sizes_vary) {
      return find(*callee, inputs, sizes_vary ? Goal::body_for_rare_sizes : Goal::body);
    };
  };
  try {
    program = std::make_shared<runtime::Program>(compiler_.compile(
        compiler_.import_graph(body, arguments()), {goal, body.cause, make_callee, observer_}));
  } catch (...) {
    settle(key, nullptr);
    throw;
  }
  settle(key, program);
  return program;
}

SharedProgram PlanCache::find(const graph::Body& body, std::span<const Tensor> inputs, Goal goal) {
  Hasher key;
  key(body.identity, goal, inputs.size());
  for (const Tensor& input : inputs) {
    key(input.type());
  }
  for (const size_t position : body.deciding) {
    key(position, std::span(inputs[position].data(), inputs[position].bytes()));
  }
  return find(key.digest(), body, goal, [&] { return arguments_of(body, inputs); });
}

SharedProgram PlanCache::find(const graph::Body& body, const std::vector<TensorType>& inputs,
                              Goal goal) {
  return find(digest_of(body.identity, goal, inputs), body, goal,
              [&] { return graph::arguments_of(inputs); });
}

SharedProgram PlanCache::look_up(const Digest& key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) {
    return nullptr;
  }
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->second;
}

SharedProgram PlanCache::find_or_claim(const Digest& key) {
  std::unique_lock lock(mutex_);
  for (;;) {
    if (SharedProgram known = look_up(key)) {
      return known;
    }
    if (claimed_.insert(key).second) {
      return nullptr;
    }
    settled_.wait_for(lock, patience);
    throw_if_stopped();
  }
}

void PlanCache::settle(const Digest& key, const SharedProgram& program) {
  const std::scoped_lock lock(mutex_);
  claimed_.erase(key);
  settled_.notify_all();
  if (!program) {
    return;
  }
  entries_.emplace_front(key, program);
  by_key_.emplace(key, entries_.begin());
  own_bytes_ += program->own_bytes();
  while (entries_.size() > (own_bytes_ > most_bytes ? fewest_plans : most_plans)) {
    own_bytes_ -= entries_.back().second->own_bytes();
    by_key_.erase(entries_.back().first);
    entries_.pop_back();
  }
}

} // namespace sennit::pipeline
