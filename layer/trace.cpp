#include "trace.hpp"

#include <nlohmann/json.hpp>

#include <chrono>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace sennit::layer {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view ending = "\n]\n";
constexpr double microseconds_per_millisecond = 1000;

/// `time` is in milliseconds of the steady clock, which all processes share.
std::string event(const std::string& name, const std::string& category, StepTime time,
                  const Json& details) {
  const Json fields{{"name", name},
                    {"cat", category},
                    {"ph", "X"},
                    {"ts", time.start_ms * microseconds_per_millisecond},
                    {"dur", time.duration_ms * microseconds_per_millisecond},
                    {"pid", getpid()},
                    {"tid", syscall(SYS_gettid)},
                    {"args", details}};
  return fields.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace

Trace::Trace(const std::string& path)
    : path_(path), file_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  require(file_ >= 0, "cannot write the trace '", path, "': ", std::strerror(errno));
}

Trace::~Trace() {
  close(file_);
}

void Trace::add(const GraphPipeline& pipeline, std::span<const StepTime> times) {
  const double now =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch())
          .count();
  const double duration = times.empty() ? 0 : times.back().start_ms + times.back().duration_ms;
  std::string events =
      event(pipeline.name, "dispatch", {now - duration, duration}, {{"steps", times.size()}});
  for (size_t i = 0; i < times.size(); ++i) {
    const StepReport& step = pipeline.steps[i];
    events +=
        ",\n" + event(step.node, step.kind,
                      {now - duration + times[i].start_ms, times[i].duration_ms}, {{"step", i}});
  }
  append(events);
}

void Trace::append(const std::string& events) {
  const std::scoped_lock lock(mutex_);
  flock(file_, LOCK_EX);
  const off_t size = lseek(file_, 0, SEEK_END);
  const off_t position = std::max<off_t>(size - std::ssize(ending), 0);
  std::string tail(ending.size(), 0);
  const bool is_trace =
      size == 0 || (pread(file_, tail.data(), tail.size(), position) > 0 && tail == ending);
  const std::string added = text(size == 0 ? "[\n" : position == 1 ? "\n" : ",\n", events, ending);
  const bool is_written =
      is_trace && pwrite(file_, added.data(), added.size(), position) == std::ssize(added);
  flock(file_, LOCK_UN);
  require(is_written, "cannot add to the trace '", path_,
          is_trace ? "'" : "': it holds something else");
}

} // namespace sennit::layer
