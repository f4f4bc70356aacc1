#include "calls.hpp"

#include "errors.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <exception>
#include <mutex>
#include <thread>
#include <unistd.h>

namespace sennit::python {
namespace {

/// A child inherits locks but not the threads that hold them. So a fork waits for the calls in
/// progress, and keeps new ones out.
class ForkGate {
public:
  void enter() {
    const std::scoped_lock lock(turnstile_);
    ++calls_;
  }
  void leave() { --calls_; }

  void close() {
    turnstile_.lock();
    while (calls_ != 0) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  void open() { turnstile_.unlock(); }

private:
  std::mutex turnstile_;
  std::atomic<int> calls_{0};
};

ForkGate gate;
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
  PyThreadState* const state = PyEval_SaveThread();
  gate.enter();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  gate.leave();
  reacquire_gil(state);
  return failure;
}

void handle_signals() {
  if (PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
}

} // namespace

void Terminator::set(bool value) {
  is_set_ = value;
  if (value) {
    for (Cancellation* call : calls_) {
      call->cancel();
    }
  }
}

void Terminator::watch(Cancellation& call) {
  calls_.push_back(&call);
  if (is_set_) {
    call.cancel();
  }
}

void Terminator::forget(Cancellation& call) {
  std::erase(calls_, &call);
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
    if (terminator != nullptr) {
      terminator->watch(cancellation);
    }
    std::optional<InterruptWatch> watch;
    if (is_main) {
      watch.emplace();
    }
    const std::exception_ptr failure = attempt_released([&] { work(options); });
    watch.reset();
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
  nb::module_::import_("os").attr("register_at_fork")(
      "before"_a = nb::cpp_function([] { gate.close(); }, nb::call_guard<nb::gil_scoped_release>()),
      "after_in_parent"_a = nb::cpp_function([] { gate.open(); }),
      "after_in_child"_a = nb::cpp_function([] {
        ++forks;
        main_thread = PyThread_get_thread_ident();
        gate.open();
      }));
}

} // namespace sennit::python
