// The steps of each dispatch, in the JSON format of Perfetto's and Chrome's trace viewers.
#pragma once

#include "graph.hpp"

namespace sennit::layer {

/// The file is a whole array of events after each dispatch, so it survives a crash. Threads and
/// processes may share it.
class Trace {
public:
  /// Adds to the file, which is missing, empty, or such a trace.
  explicit Trace(const std::string& path);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// For a dispatch that has just ended, on the thread of its queue.
  void add(const GraphPipeline& pipeline, std::span<const StepTime> times);

private:
  void append(const std::string& events);

  std::string path_;
  int file_;
  std::mutex mutex_;
};

} // namespace sennit::layer
