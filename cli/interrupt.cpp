#include "interrupt.hpp"

#include <atomic>
#include <csignal>

namespace sennit::cli {
namespace {

constinit Cancellation cancellation;
constinit std::atomic<int> caught{0};

void on_signal(int number) {
  caught = number;
  cancellation.cancel();
}

} // namespace

const Cancellation& catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    // A shell has its background jobs ignore Ctrl-C.
    if (action.sa_handler != SIG_IGN) {
      action.sa_handler = on_signal;
      action.sa_flags = static_cast<int>(SA_RESETHAND);
      sigaction(number, &action, nullptr);
    }
  }
  return cancellation;
}

void end_if_interrupted() {
  if (caught != 0) {
    std::raise(caught);
  }
}

} // namespace sennit::cli
