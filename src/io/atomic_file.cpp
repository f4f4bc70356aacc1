#include "io/atomic_file.hpp"

#include "io/descriptor.hpp"

#include <cstdio>
#include <fcntl.h>
#include <random>

namespace sennit::io {
namespace {

namespace fs = std::filesystem;

void write_parts(const fs::path& path, int flags, ByteParts parts) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666), "write the file");
  for (std::span<const std::byte> rest : parts) {
    while (!rest.empty()) {
      const ssize_t count = write(file.number(), rest.data(), rest.size());
      if (count >= 0) {
        rest = rest.subspan(static_cast<std::size_t>(count));
      } else if (errno != EINTR) {
        fail_system_call("write the file");
      }
    }
  }
}

void replace_file(const fs::path& path, ByteParts parts) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  require(!error, "cannot make its folder: ", error.message());

  // Not the process id: containers that share a folder also share those.
  std::random_device random;
  const fs::path temporary = path.parent_path() / text(".sennit-", random(), '-', random());
  try {
    write_parts(temporary, O_CREAT | O_EXCL, parts);
    if (std::rename(temporary.c_str(), path.c_str()) != 0) {
      fail_system_call("replace the file");
    }
  } catch (...) {
    fs::remove(temporary, error);
    throw;
  }
}

} // namespace

void write_atomically(const fs::path& path, std::span<const std::byte> bytes) {
  write_parts_atomically(path, {bytes});
}

void write_atomically(const fs::path& path, std::string_view content) {
  write_parts_atomically(path, {std::as_bytes(std::span(content))});
}

void write_parts_atomically(const fs::path& path, ByteParts parts) {
  with_context(path.string(), [&] {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (fs::exists(status) && !fs::is_regular_file(status)) {
      write_parts(path, 0, parts);
      return;
    }
    const fs::path target = fs::weakly_canonical(fs::path(".") / path, error);
    require(!error, "cannot write the file: ", error.message());
    replace_file(target, parts);
  });
}

} // namespace sennit::io
