// Runs glslang or the validator in a process of its own, with limits on its time and memory.
//
// A few lines can keep either busy for ever or overflow its stack, and neither can be interrupted.
// The other side is src/spirv/tools/program.cpp. Its arguments are a job, and for a shader its
// path and its include folders. Its standard input is a socket, from which it reads the source and
// to which it writes a `Reply`.
#pragma once

#include <sennit/error.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::spirv {

namespace job {
inline constexpr std::string_view compile_shader = "compile-shader";
/// Keeps the functions that nothing calls.
inline constexpr std::string_view compile_functions = "compile-functions";
inline constexpr std::string_view validate = "validate";
} // namespace job

/// Is followed by the result, or else by the error's message.
struct Reply {
  std::uint64_t bytes = 0;
  std::int32_t has_failed = 0;
  ErrorKind kind = ErrorKind::invalid;
};

/// What a job may use: many times what any real source of its size needs.
struct Allowance {
  explicit Allowance(std::uint64_t source_bytes)
      : seconds(10 + 2 * (source_bytes >> 20)), mebibytes(2048 + 256 * (source_bytes >> 20)) {}

  /// Of CPU time.
  std::uint64_t seconds;
  std::uint64_t mebibytes;
};

/// Returns the job's result or throws its error. Where the process ends without either, the error
/// is an unsupported one.
std::string run_isolated(std::string_view name, std::string_view source,
                         const std::vector<std::string>& paths = {});

/// Stops early if the other side has gone, without a SIGPIPE.
void send_all(int socket, std::string_view bytes);
/// All that comes until the other side is done.
std::string receive_all(int socket);

} // namespace sennit::spirv
