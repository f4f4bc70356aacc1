#include "runtime/cpu/executor.hpp"

#include "base/denormals.hpp"

#include <algorithm>
#include <cstring>
#include <thread>

namespace sennit::cpu {

// UBSan looks for a function's type in the bytes before it, which here may not be mapped.
#ifdef __clang__
[[clang::no_sanitize("function")]]
#endif
bool run_task(KernelEntry entry, std::byte* const* buffers, const int64_t* arguments, int64_t task,
              const StopWord* stop) {
  return entry(buffers, arguments, task, stop);
}

Executor::Executor(const Program& program, int threads, std::byte* arena)
    : program_(program), most_threads_(threads), given_arena_(arena),
      done_(program.launches.size()) {
  const auto add = [&](Formula number) {
    if (number.term != 0) {
      open_numbers_.emplace_back(numbers_.size(), number.term);
    }
    numbers_.push_back(number.value);
  };
  for (const Launch& launch : program.launches) {
    starts_.push_back(numbers_.size());
    add(launch.tasks);
    std::ranges::for_each(launch.buffers, add, &Binding::byte_offset);
    std::ranges::for_each(launch.arguments, add);
  }
}

void Executor::bind(const Valuation& sizes) {
  int64_t most_tasks = 1;
  size_t most_buffers = 0;
  for (const Launch& launch : program_.launches) {
    most_tasks = std::max(most_tasks, sizes(launch.tasks));
    most_buffers = std::max(most_buffers, launch.buffers.size());
  }
  const auto threads = static_cast<size_t>(std::min<int64_t>(most_threads_, most_tasks));
  const size_t scratch_stride = round_up(sizes(program_.scratch_bytes), cache_line_bytes);
  const size_t arena_bytes = sizes(program_.arena_bytes);
  // What can fail comes first, and leaves the last binding intact.
  if (threads > buffers_.size()) {
    next_ = std::vector<Counter>(done_.size() * threads);
    // The padding keeps one worker's addresses off the cache lines of the next.
    buffers_.resize(threads,
                    std::vector<std::byte*>(most_buffers + cache_line_bytes / sizeof(void*)));
    // Starting workers allocates, which a run must not.
    parallel_for(threads, static_cast<int>(threads), [](size_t, int) {});
  }
  if (const size_t needed = threads * scratch_stride + (given_arena_ != nullptr ? 0 : arena_bytes);
      !memory_ || needed > memory_bytes_) {
    const size_t bytes = std::max(needed, memory_bytes_ + memory_bytes_ / 4);
    memory_ = allocate(bytes);
    memory_bytes_ = bytes;
  }
  threads_ = static_cast<int>(threads);
  trials_ = {};
  scratch_stride_ = scratch_stride;
  arena_bytes_ = arena_bytes;
  arena_ = given_arena_ != nullptr ? given_arena_ : memory_.get() + threads * scratch_stride;
  for (const auto& [position, term] : open_numbers_) {
    numbers_[position] = sizes({numbers_[position], term});
  }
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
      const int64_t first = tasks_of(launch) * worker / threads_;
      next_[launch * threads_ + worker].value.store(first, std::memory_order_relaxed);
    }
  }
  if (threads_ == 1) {
    work(0);
  } else {
    // Alone, a worker takes the others' shares after its own.
    const Clock::time_point start = Clock::now();
    run_team(*this, trials_.wants_team() ? threads_ : 1);
    trials_.record(Clock::now() - start);
  }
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
  std::memset(arena_, 0xff, arena_bytes_);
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
  const int64_t tasks = tasks_of(index);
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
  return const_cast<std::byte*>(program_.constants[binding.index].data.get());
}

bool Executor::take_part(size_t index, int worker) {
  const Launch& launch = program_.launches[index];
  const int64_t tasks = tasks_of(index);
  const int64_t* const offsets = numbers_.data() + starts_[index] + 1;
  const int64_t* const arguments = offsets + launch.buffers.size();
  std::byte** buffers = buffers_[worker].data();
  for (size_t i = 0; i < launch.buffers.size(); ++i) {
    buffers[i] = resolve(launch.buffers[i], worker) + offsets[i];
  }
  int64_t done = 0;
  for (int turn = 0; turn < threads_; ++turn) {
    const int owner = (worker + turn) % threads_;
    std::atomic<int64_t>& next = next_[index * threads_ + owner].value;
    const int64_t end = tasks * (owner + 1) / threads_;
    // Looking before taking leaves the cache lines of finished shares unwritten.
    while (next.load(std::memory_order_relaxed) < end) {
      if (const int64_t task = next.fetch_add(1, std::memory_order_relaxed); task < end) {
        if (stop_->load(std::memory_order_relaxed) != 0 ||
            !run_task(launch.entry, buffers, arguments, task, stop_)) {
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
      done_[index].value.fetch_add(done, std::memory_order_release) + done == tasks;
  if (is_last && !finished_.empty()) {
    finished_[index] = Clock::now();
  }
  return true;
}

} // namespace sennit::cpu
