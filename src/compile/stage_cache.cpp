#include "compile/stage_cache.hpp"

#include "base/stop.hpp"

#include <chrono>

namespace sennit::api {
namespace {

/// How soon a thread that waits for another's planning notices that it is to stop.
constexpr std::chrono::milliseconds patience{5};

class Key {
public:
  Key(const Routine& routine, Effort effort) {
    constexpr size_t usual_size = 256;
    bytes_.reserve(usual_size);
    add_plain(routine.identity);
    add_plain(effort);
  }

  void add(const TensorType& type) {
    add_plain(type.element);
    add_plain(type.shape.size());
    add_bytes(std::as_bytes(std::span(type.shape)));
  }

  template <typename Plain>
  void add_plain(const Plain& value) {
    add_bytes(std::as_bytes(std::span(&value, 1)));
  }

  void add_bytes(std::span<const std::byte> bytes) {
    bytes_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  Digest digest() const { return Digest::of(bytes_); }

private:
  std::string bytes_;
};

} // namespace

template <typename Lower>
SharedStage StageCache::find_or_plan(const Digest& key, const Lower& lower, Effort effort) {
  if (const std::scoped_lock lock(mutex_); SharedStage known = look_up(key)) {
    return known;
  }
  // The child of a fork would wait for ever for a claim that another thread made.
  const CompilerSection section;
  SharedStage stage = find_or_claim(key);
  if (stage) {
    return stage;
  }
  try {
    stage = std::make_shared<const Stage>(plan_stage(compiler_, lower(), effort));
  } catch (...) {
    settle(key, nullptr);
    throw;
  }
  settle(key, stage);
  return stage;
}

SharedStage StageCache::find(const Routine& routine, std::span<const Tensor> inputs,
                             Effort effort) {
  Key key(routine, effort);
  for (const Tensor& input : inputs) {
    key.add(input.type());
  }
  for (const size_t position : routine.deciding) {
    key.add_plain(position);
    key.add_bytes({inputs[position].data(), inputs[position].bytes()});
  }
  return find_or_plan(
      key.digest(), [&] { return lower_stage(compiler_, routine, types_of(inputs), inputs); },
      effort);
}

SharedStage StageCache::find(const Routine& routine, const std::vector<TensorType>& inputs,
                             Effort effort) {
  Key key(routine, effort);
  for (const TensorType& type : inputs) {
    key.add(type);
  }
  return find_or_plan(
      key.digest(), [&] { return lower_stage(compiler_, routine, inputs, {}); }, effort);
}

SharedStage StageCache::look_up(const Digest& key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) {
    return nullptr;
  }
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->second;
}

SharedStage StageCache::find_or_claim(const Digest& key) {
  std::unique_lock lock(mutex_);
  for (;;) {
    if (SharedStage known = look_up(key)) {
      return known;
    }
    if (claimed_.insert(key).second) {
      return nullptr;
    }
    settled_.wait_for(lock, patience);
    throw_if_stopped();
  }
}

void StageCache::settle(const Digest& key, const SharedStage& stage) {
  const std::scoped_lock lock(mutex_);
  claimed_.erase(key);
  settled_.notify_all();
  if (!stage) {
    return;
  }
  entries_.emplace_front(key, stage);
  by_key_.emplace(key, entries_.begin());
  own_bytes_ += stage->compiled.own_bytes;
  while (entries_.size() > (own_bytes_ > most_bytes ? fewest_stages : most_stages)) {
    own_bytes_ -= entries_.back().second->compiled.own_bytes;
    by_key_.erase(entries_.back().first);
    entries_.pop_back();
  }
}

} // namespace sennit::api
