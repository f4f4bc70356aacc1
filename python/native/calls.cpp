#include "calls.hpp"

#include "errors.hpp"

#include <sennit/fork.hpp>

#include <atomic>
#include <chrono>
#include <csignal>
#include <exception>
#include <thread>
#include <unistd.h>

namespace sennit::python {
namespace {

/// How many threads are inside the library.
std::atomic<int> calls_in_progress{0};
/// Set when the interpreter has shut down.
Terminator exiting;
/// Between the hooks around a fork.
thread_local std::optional<ForkScope> fork_scope;
int forks = 0;
/// The only thread on which Python handles signals.
unsigned long main_thread = 0;
/// For the main thread's calls. It is static because the signal handler may run on any thread, and
/// outlast a call.
Cancellation interruption;
struct sigaction outer_action;

void interrupt(int number, siginfo_t* details, void* context) {
  if ((outer_action.sa_flags & SA_SIGINFO) != 0) {
    outer_action.sa_sigaction(number, details, context);
  } else {
    outer_action.sa_handler(number);
  }
  interruption.cancel();
}

/// Python's handler only sets a flag for the interpreter, which generated code never looks at.
/// While this lives, SIGINT sets `interruption` too.
class InterruptWatch {
public:
  InterruptWatch() {
    sigaction(SIGINT, nullptr, &outer_action);
    is_installed_ = outer_action.sa_handler != SIG_DFL && outer_action.sa_handler != SIG_IGN;
    if (is_installed_) {
      struct sigaction action = outer_action;
      action.sa_sigaction = interrupt;
      action.sa_flags |= SA_SIGINFO;
      sigaction(SIGINT, &action, nullptr);
    }
  }
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch() {
    if (is_installed_) {
      sigaction(SIGINT, &outer_action, nullptr);
    }
  }

private:
  bool is_installed_ = false;
};

/// While the interpreter shuts down, it ends a daemon thread that asks for the GIL by unwinding its
/// stack, which would release Python objects without the GIL. Such a thread waits for the exit.
void reacquire_gil(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    for (;;) {
      pause();
    }
  }
}

std::exception_ptr attempt_released(const std::function<void()>& work) {
  std::exception_ptr failure;
  ++calls_in_progress;
  PyThreadState* const state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  --calls_in_progress;
  reacquire_gil(state);
  return failure;
}

/// Daemon threads may still be at work, in a Vulkan driver that `exit` is about to shut down. Not
/// every call can be stopped, such as one that reads a pipe.
void stop_calls_before_exit() {
  exiting.set(true);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (calls_in_progress != 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void handle_signals() {
  if (PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
}

} // namespace

void Terminator::set(bool value) {
  is_set_ = value;
  for (const auto [call, depth] : calls_) {
    // The calls of other threads do not exist in the child of a fork.
    if (value && depth == fork_depth()) {
      call->cancel();
    }
  }
}

void Terminator::watch(Cancellation& call) {
  calls_.push_back({&call, fork_depth()});
  if (is_set_) {
    call.cancel();
  }
}

void Terminator::forget(Cancellation& call) {
  std::erase_if(calls_, [&](const Call& each) { return each.cancellation == &call; });
}

void call_released(const std::function<void()>& work) {
  if (const std::exception_ptr failure = attempt_released(work)) {
    std::rethrow_exception(failure);
  }
}

void call_stoppable(std::optional<double> timeout, Terminator* terminator,
                    const std::function<void(const RunOptions&)>& work) {
  const bool is_main = PyThread_get_thread_ident() == main_thread;
  Cancellation own;
  Cancellation& cancellation = is_main ? interruption : own;
  RunOptions options{.cancellation = &cancellation};
  if (timeout) {
    options.timeout.emplace(*timeout);
  }
  handle_signals();
  for (;;) {
    const auto start = std::chrono::steady_clock::now();
    cancellation.reset();
    exiting.watch(cancellation);
    if (terminator != nullptr) {
      terminator->watch(cancellation);
    }
    std::optional<InterruptWatch> watch;
    if (is_main) {
      watch.emplace();
    }
    const std::exception_ptr failure = attempt_released([&] { work(options); });
    watch.reset();
    exiting.forget(cancellation);
    if (terminator != nullptr) {
      terminator->forget(cancellation);
    }
    if (!failure) {
      return;
    }
    const bool was_cancelled = cancellation.is_cancelled();
    handle_signals();
    if (options.timeout) {
      *options.timeout -= std::chrono::steady_clock::now() - start;
    }
    const bool is_late = options.timeout && options.timeout->count() <= 0;
    if (!is_main || !was_cancelled || is_late || (terminator != nullptr && terminator->is_set())) {
      std::rethrow_exception(failure);
    }
  }
}

int fork_depth() {
  return forks;
}

void bind_calls(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Terminator>(module, "Terminator")
      .def(nb::init<>())
      .def_prop_rw("is_set", &Terminator::is_set, &Terminator::set);

  const nb::object thread = nb::module_::import_("threading").attr("main_thread")();
  main_thread = nb::cast<unsigned long>(thread.attr("ident"));
  // `fork` would wait for other threads' compiling by itself, but with the GIL held.
  nb::module_::import_("os").attr("register_at_fork")(
      "before"_a =
          nb::cpp_function([] { fork_scope.emplace(); }, nb::call_guard<nb::gil_scoped_release>()),
      "after_in_parent"_a = nb::cpp_function([] { fork_scope.reset(); }),
      "after_in_child"_a = nb::cpp_function([] {
        ++forks;
        calls_in_progress = 0;
        main_thread = PyThread_get_thread_ident();
        fork_scope.reset();
      }));
  Py_AtExit(stop_calls_before_exit);
}

} // namespace sennit::python
