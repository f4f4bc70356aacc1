#include "io/file_bytes.hpp"

#include "base/file_pages.hpp"
#include "io/descriptor.hpp"

#include <cstdlib>
#include <fcntl.h>
#include <functional>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <utility>
#include <vector>

namespace sennit::io {
namespace {

/// A copy in memory of anything smaller costs no more than a mapping.
constexpr size_t least_mapped_bytes = size_t{1} << 20;

SharedBytes share(std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return {*owner, owner};
}

/// Absent where the file system cannot map. The mapping outlives the descriptor.
std::optional<SharedBytes> try_to_map(const Descriptor& file, size_t size) {
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (start == MAP_FAILED) {
    return std::nullopt;
  }
  const Bytes bytes(static_cast<const std::byte*>(start), size);
  std::shared_ptr<void> owner(start, [bytes](void* address) {
    withdraw_file_pages(bytes);
    munmap(address, bytes.size());
  });
  declare_file_pages(bytes);
  return SharedBytes{bytes, std::move(owner)};
}

/// Appends some of a content, from `offset` on, to the file `copy`. Returns what `write` would.
using Append = std::function<ssize_t(int copy, off_t offset)>;

/// Absent if the content is small, or the temporary folder cannot take it.
std::optional<SharedBytes> try_to_spill(size_t size, const Append& append) {
  // Writing past RLIMIT_FSIZE would raise SIGXFSZ.
  rlimit largest{};
  if (size < least_mapped_bytes || getrlimit(RLIMIT_FSIZE, &largest) != 0 ||
      size > largest.rlim_cur) {
    return std::nullopt;
  }
  // /tmp is often a tmpfs, whose pages the system cannot drop.
  const char* chosen = std::getenv("TMPDIR");
  const int number = open(chosen != nullptr && *chosen != 0 ? chosen : "/var/tmp",
                          O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR);
  if (number < 0) {
    return std::nullopt;
  }
  const Descriptor copy(number, "copy the file");
  for (off_t offset = 0; std::cmp_less(offset, size);) {
    const ssize_t count = append(number, offset);
    if (count > 0) {
      offset += count;
    } else if (count == 0 || errno != EINTR) {
      return std::nullopt;
    }
  }
  return try_to_map(copy, size);
}

class OpenFile {
public:
  explicit OpenFile(const std::filesystem::path& path)
      : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open the file"), opened_(status()) {
    require(S_ISREG(opened_.st_mode) || S_ISFIFO(opened_.st_mode), "expected a file, found a ",
            S_ISDIR(opened_.st_mode) ? "folder" : "device");
  }

  std::optional<SharedBytes> map() const {
    return size() >= least_mapped_bytes ? try_to_map(file_, size()) : std::nullopt;
  }

  std::optional<SharedBytes> spill() const {
    return try_to_spill(size(), [&](int copy, off_t offset) {
      // This shares the blocks where the file system can, but does not cross to another one.
      const size_t rest = size() - offset;
      const ssize_t count = copy_file_range(file_.number(), &offset, copy, nullptr, rest, 0);
      return count > 0 ? count : sendfile(copy, file_.number(), &offset, rest);
    });
  }

  SharedBytes read_to_end() const {
    std::vector<std::byte> bytes;
    bytes.reserve(size());
    std::vector<std::byte> chunk(size_t{1} << 16);
    while (const ssize_t count = read(file_.number(), chunk.data(), chunk.size())) {
      if (count > 0) {
        bytes.insert(bytes.end(), chunk.begin(), chunk.begin() + count);
      } else if (errno != EINTR) {
        fail_system_call("read the file");
      }
    }
    require(!bytes.empty(), "the file is empty");
    return share(std::move(bytes));
  }

  void require_unchanged() const {
    const struct stat now = status();
    require(S_ISFIFO(now.st_mode) ||
                (now.st_size == opened_.st_size && now.st_mtim.tv_sec == opened_.st_mtim.tv_sec &&
                 now.st_mtim.tv_nsec == opened_.st_mtim.tv_nsec),
            "the file was written to while it was being read");
  }

private:
  size_t size() const { return static_cast<size_t>(opened_.st_size); }

  struct stat status() const {
    struct stat result{};
    if (fstat(file_.number(), &result) != 0) {
      fail_system_call("read the file");
    }
    return result;
  }

  Descriptor file_;
  struct stat opened_;
};

} // namespace

SharedBytes map_file(const std::filesystem::path& path) {
  const OpenFile file(path);
  const std::optional<SharedBytes> mapped = file.map();
  return mapped ? *mapped : file.read_to_end();
}

SharedBytes snapshot_file(const std::filesystem::path& path) {
  const OpenFile file(path);
  const std::optional<SharedBytes> spilled = file.spill();
  SharedBytes copy = spilled ? *spilled : file.read_to_end();
  file.require_unchanged();
  return copy;
}

SharedBytes snapshot_bytes(Bytes bytes) {
  const std::optional<SharedBytes> spilled =
      try_to_spill(bytes.size(), [&](int copy, off_t offset) {
        return write(copy, bytes.data() + offset, bytes.size() - offset);
      });
  return spilled ? *spilled : share({bytes.begin(), bytes.end()});
}

} // namespace sennit::io
