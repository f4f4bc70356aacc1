// Starts the process, and talks to it.
#include "spirv/isolated.hpp"

#include "base/error.hpp"
#include "spirv/tools.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace sennit::spirv {
namespace {

/// The status with which the loader ends a program whose libraries it cannot find.
constexpr int not_loaded = 127;

std::filesystem::path program_path() {
  return private_folder() / "sennit_shader_tools";
}

[[noreturn]] void fail_to_start(std::string_view reason) {
  fail_resource("cannot start ", program_path().string(), ": ", reason);
}

/// Returns 0, or an error number.
int spawn(pid_t& process, int socket, char* const* arguments) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, output, "/dev/null", O_WRONLY, 0);
  }
  const int error = posix_spawn(&process, arguments[0], &actions, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

class Child {
public:
  Child(std::string name, std::vector<std::string> paths) {
    std::string program = program_path();
    std::vector<char*> arguments{program.data(), name.data()};
    for (std::string& path : paths) {
      arguments.push_back(path.data());
    }
    arguments.push_back(nullptr);
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      fail_to_start(std::generic_category().message(errno));
    }
    socket_ = ends[0];
    const int error = spawn(process_, ends[1], arguments.data());
    close(ends[1]);
    if (error != 0) {
      close(socket_);
      fail_to_start(std::generic_category().message(error));
    }
  }
  ~Child() {
    if (socket_ >= 0) {
      finish();
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  std::string exchange(std::string_view source) const {
    send_all(socket_, source);
    shutdown(socket_, SHUT_WR);
    return receive_all(socket_);
  }

  /// The status as `waitpid` gives it, or 0 in an application that collects all children itself.
  int finish() {
    close(socket_);
    socket_ = -1;
    int status = 0;
    while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
  }

private:
  pid_t process_ = 0;
  int socket_ = -1;
};

} // namespace

std::string run_isolated(std::string_view name, std::string_view source,
                         const std::vector<std::string>& paths) {
  Child child(std::string(name), paths);
  std::string answer = child.exchange(source);
  const int status = child.finish();
  Reply reply;
  if (answer.size() >= sizeof reply) {
    std::memcpy(&reply, answer.data(), sizeof reply);
  }
  if (answer.size() != sizeof reply + reply.bytes) {
    if (WIFEXITED(status) && WEXITSTATUS(status) == not_loaded) {
      fail_to_start("a library is missing");
    }
    const Allowance allowance(source.size());
    fail_unsupported(name == job::validate ? "the SPIR-V validator" : "the GLSL compiler",
                     " crashed on this, or passed its limit of ", allowance.seconds, " s or ",
                     allowance.mebibytes, " MiB");
  }
  answer.erase(0, sizeof reply);
  if (reply.has_failed != 0) {
    fail(reply.kind, {answer});
  }
  return answer;
}

void send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      return;
    }
  }
}

std::string receive_all(int socket) {
  std::string bytes;
  std::array<char, 16384> chunk{};
  for (;;) {
    const ssize_t count = recv(socket, chunk.data(), chunk.size(), 0);
    if (count > 0) {
      bytes.append(chunk.data(), count);
    } else if (count == 0 || errno != EINTR) {
      return bytes;
    }
  }
}

} // namespace sennit::spirv
