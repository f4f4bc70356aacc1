#include "runtime/cpu/executor.hpp"

#include "base/denormals.hpp"

#include <algorithm>
#include <cstring>
#include <thread>

namespace sennit::cpu {
namespace {

int useful_threads(const Program& program, int threads) {
  int64_t most_tasks = 1;
  for (const Launch& launch : program.launches) {
    most_tasks = std::max(most_tasks, launch.tasks);
  }
  return static_cast<int>(std::min<int64_t>(threads, most_tasks));
}

} // namespace

// UBSan looks for a function's type in the bytes before it, which here may not be mapped.
#ifdef __clang__
[[clang::no_sanitize("function")]]
#endif
bool run_task(KernelEntry entry, std::byte* const* buffers, const int64_t* arguments, int64_t task,
              const StopWord* stop) {
  return entry(buffers, arguments, task, stop);
}

Executor::Executor(const Program& program, int threads, std::byte* arena)
    : program_(program), threads_(useful_threads(program, threads)),
      scratch_stride_(round_up(program.scratch_bytes, cache_line_bytes)),
      memory_(allocate(threads_ * scratch_stride_ + (arena != nullptr ? 0 : program.arena_bytes))),
      arena_(arena != nullptr ? arena : memory_.get() + threads_ * scratch_stride_),
      next_(program.launches.size() * threads_), done_(program.launches.size()) {
  size_t most_buffers = 0;
  for (const Launch& launch : program.launches) {
    most_buffers = std::max(most_buffers, launch.buffers.size());
  }
  // The padding keeps one worker's addresses off the cache lines of the next.
  buffers_.assign(threads_,
                  std::vector<std::byte*>(most_buffers + cache_line_bytes / sizeof(void*)));
  // Starting workers allocates, which a run must not.
  parallel_for(threads_, threads_, [](size_t, int) {});
}

void Executor::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                   std::span<Clock::time_point> finished) {
  inputs_ = inputs;
  outputs_ = outputs;
  finished_ = finished;
  stop_ = &stop_word();
  is_given_up_.store(false, std::memory_order_relaxed);
  for (size_t launch = 0; launch < done_.size(); ++launch) {
    done_[launch].value.store(0, std::memory_order_relaxed);
    for (int worker = 0; worker < threads_; ++worker) {
      const int64_t first = program_.launches[launch].tasks * worker / threads_;
      next_[launch * threads_ + worker].value.store(first, std::memory_order_relaxed);
    }
  }
  run_team(*this, threads_);
  if (is_given_up_.load(std::memory_order_relaxed)) {
    fail_stopped();
  }
}

std::vector<StepTime> Executor::profile(std::span<const Tensor> inputs,
                                        std::span<const Tensor> outputs) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  std::vector<Clock::time_point> finished(done_.size());
  const Clock::time_point start = Clock::now();
  run(inputs, outputs, finished);

  std::vector<StepTime> times;
  Clock::time_point before = start;
  for (Clock::time_point end : finished) {
    // Threads read the clock on their own, so a short step can seem to end before it began.
    end = std::max(end, before);
    times.push_back({Milliseconds(before - start).count(), Milliseconds(end - before).count()});
    before = end;
  }
  return times;
}

void Executor::poison() {
  std::memset(memory_.get(), 0xff, threads_ * scratch_stride_);
  std::memset(arena_, 0xff, program_.arena_bytes);
}

void Executor::work(int worker) noexcept {
  DenormalMode mode(false);
  for (size_t launch = 0; launch < done_.size(); ++launch) {
    mode.set(program_.launches[launch].flushes_denormals);
    if (!take_part(launch, worker) || !wait_for(launch)) {
      is_given_up_.store(true, std::memory_order_relaxed);
      return;
    }
  }
}

/// Launches follow each other within microseconds, so waiting spins. It yields after a while, in
/// case the thread that it waits for needs this core.
bool Executor::wait_for(size_t index) const {
  constexpr int64_t patience = 2000;
  const int64_t tasks = program_.launches[index].tasks;
  for (int64_t spins = 0; done_[index].value.load(std::memory_order_acquire) != tasks; ++spins) {
    if (is_given_up_.load(std::memory_order_relaxed)) {
      return false;
    }
    if (spins > patience) {
      std::this_thread::yield();
    }
    pause_spinning();
  }
  return true;
}

std::byte* Executor::resolve(const Binding& binding, int worker) const {
  using Base = Binding::Base;
  switch (binding.base) {
  case Base::arena:
    return arena_;
  case Base::scratch:
    return memory_.get() + worker * scratch_stride_;
  case Base::input:
    return inputs_[binding.index].data();
  case Base::output:
    return outputs_[binding.index].data();
  case Base::constant:
    break;
  }
  return const_cast<std::byte*>(program_.constants[binding.index].get());
}

bool Executor::take_part(size_t index, int worker) {
  const Launch& launch = program_.launches[index];
  std::byte** buffers = buffers_[worker].data();
  for (size_t i = 0; i < launch.buffers.size(); ++i) {
    buffers[i] = resolve(launch.buffers[i], worker) + launch.buffers[i].byte_offset;
  }
  int64_t done = 0;
  for (int turn = 0; turn < threads_; ++turn) {
    const int owner = (worker + turn) % threads_;
    std::atomic<int64_t>& next = next_[index * threads_ + owner].value;
    const int64_t end = launch.tasks * (owner + 1) / threads_;
    // Looking before taking leaves the cache lines of finished shares unwritten.
    while (next.load(std::memory_order_relaxed) < end) {
      if (const int64_t task = next.fetch_add(1, std::memory_order_relaxed); task < end) {
        if (stop_->load(std::memory_order_relaxed) != 0 ||
            !run_task(launch.entry, buffers, launch.arguments.data(), task, stop_)) {
          return false;
        }
        ++done;
      }
    }
  }
  if (done == 0) {
    return true;
  }
  const bool is_last =
      done_[index].value.fetch_add(done, std::memory_order_release) + done == launch.tasks;
  if (is_last && !finished_.empty()) {
    finished_[index] = Clock::now();
  }
  return true;
}

} // namespace sennit::cpu
