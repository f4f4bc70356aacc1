// Calls into the library that let other Python threads run, answer Ctrl-C, and are safe to fork in.
#pragma once

#include <sennit/run_options.hpp>

#include <functional>
#include <nanobind/nanobind.h>
#include <optional>
#include <vector>

namespace sennit::python {

/// Lets one Python thread stop the calls of others. The GIL guards it.
class Terminator {
public:
  bool is_set() const { return is_set_; }
  void set(bool value);

  void watch(Cancellation& call);
  void forget(Cancellation& call);

private:
  struct Call {
    Cancellation* cancellation;
    int fork_depth;
  };

  bool is_set_ = false;
  std::vector<Call> calls_;
};

/// Runs `work`, which must touch no Python object, without the GIL.
void call_released(const std::function<void()>& work);

/// Likewise for work that can be stopped. On the main thread, Ctrl-C stops it and runs Python's
/// handler. If that raises nothing, `work` starts again with the time that is left.
void call_stoppable(std::optional<double> timeout, Terminator* terminator,
                    const std::function<void(const RunOptions&)>& work);

/// How many forks lie between this process and the one that imported the module.
int fork_depth();

void bind_calls(nanobind::module_& module);

} // namespace sennit::python
