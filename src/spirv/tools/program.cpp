// The program that does one job of glslang's or the validator's: see spirv/isolated.hpp.
#include "base/error.hpp"
#include "spirv/isolated.hpp"
#include "spirv/tools/glslang.hpp"
#include "spirv/tools/module.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace sennit::spirv_tools {
namespace {

/// Passing a hard limit on time kills the process, whichever signals it inherited as blocked.
void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_cur, most);
  setrlimit(resource, &limit);
}

void confine(const spirv::Allowance& allowance) {
  // What is mapped already does not count, since under a sanitizer that is terabytes.
  rlim_t mapped_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages;
  lower_limit(RLIMIT_AS, mapped_pages * sysconf(_SC_PAGESIZE) + (allowance.mebibytes << 20));
  lower_limit(RLIMIT_CPU, allowance.seconds);
  // A crash is an answer here, and needs no core dump.
  prctl(PR_SET_DUMPABLE, 0);
}

std::string run(std::string_view name, const std::string& source, const Includes& includes) {
  constexpr std::size_t word_bytes = sizeof(std::uint32_t);
  if (name == spirv::job::validate) {
    spirv::Words words(source.size() / word_bytes);
    std::memcpy(words.data(), source.data(), words.size() * word_bytes);
    sennit_spirv_tools.validate(words);
    return {};
  }
  const spirv::Words words = compile_glsl(source, includes, name == spirv::job::compile_functions);
  return {reinterpret_cast<const char*>(words.data()), words.size() * word_bytes};
}

void serve(std::string_view name, const Includes& includes) {
  const std::string source = spirv::receive_all(STDIN_FILENO);
  confine(spirv::Allowance(source.size()));
  spirv::Reply reply;
  std::string answer;
  try {
    answer = run(name, source, includes);
  } catch (const Error& error) {
    reply = {.has_failed = 1, .kind = error.kind()};
    answer = error.what();
  }
  reply.bytes = answer.size();
  spirv::send_all(STDIN_FILENO, {reinterpret_cast<const char*>(&reply), sizeof reply});
  spirv::send_all(STDIN_FILENO, answer);
}

} // namespace
} // namespace sennit::spirv_tools

int main(int count, char** arguments) {
  if (count < 2) {
    return EXIT_FAILURE;
  }
  sennit::spirv_tools::Includes includes;
  if (count > 2) {
    includes = {arguments[2], {arguments + 3, arguments + count}};
  }
  sennit::spirv_tools::serve(arguments[1], includes);
  // The caller is waiting, and has no use for the destructors of glslang's tables.
  std::_Exit(EXIT_SUCCESS);
}
