#include "io/mapped_file.hpp"

#include "base/file_pages.hpp"
#include "io/descriptor.hpp"

#include <atomic>
#include <chrono>
#include <ctime>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <thread>
#include <utility>

namespace sennit::io {
namespace {

/// A copy of a smaller file costs no more than a mapping, and nobody can change it.
constexpr std::size_t least_mapped_bytes = std::size_t{1} << 16;

constinit thread_local std::vector<std::shared_ptr<const MappedFile>>* recorded = nullptr;

bool operator==(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/// A mapping keeps its descriptor. Thousands of them must leave the application enough of its own.
bool can_spare(const Descriptor& file) {
  rlimit most{};
  return getrlimit(RLIMIT_NOFILE, &most) == 0 && std::cmp_less(file.number(), most.rlim_cur / 2);
}

/// Empty if the file is not to be mapped, or cannot be, as with pipes and some file systems.
std::span<std::byte> try_to_map(const Descriptor& file, std::size_t size) {
  if (size < least_mapped_bytes || !can_spare(file)) {
    return {};
  }
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  return start == MAP_FAILED ? std::span<std::byte>()
                             : std::span(static_cast<std::byte*>(start), size);
}

/// Files are stamped by a clock that ticks every few milliseconds, so a second write within the
/// same tick would leave no trace.
void wait_for_next_tick(const timespec& written) {
  timespec now{};
  timespec tick{};
  if (clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 && now == written &&
      clock_getres(CLOCK_REALTIME_COARSE, &tick) == 0) {
    std::this_thread::sleep_for(2 * std::chrono::nanoseconds(tick.tv_nsec));
  }
}

std::vector<std::byte> read_to_end(const Descriptor& file, std::size_t expected_size) {
  std::vector<std::byte> bytes;
  bytes.reserve(expected_size);
  std::vector<std::byte> chunk(std::size_t{1} << 16);
  while (const ssize_t count = read(file.number(), chunk.data(), chunk.size())) {
    if (count > 0) {
      bytes.insert(bytes.end(), chunk.begin(), chunk.begin() + count);
    } else if (errno != EINTR) {
      fail_system_call("read the file");
    }
  }
  return bytes;
}

} // namespace

class MappedFile::Mapping {
public:
  Mapping(std::filesystem::path path, std::unique_ptr<const Descriptor> file, timespec written,
          std::span<std::byte> bytes)
      : path_(std::move(path)), file_(std::move(file)), written_(written), bytes_(bytes) {
    declare_file_pages(bytes_);
  }

  ~Mapping() {
    withdraw_file_pages(bytes_);
    munmap(bytes_.data(), bytes_.size());
  }

  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  std::span<const std::byte> bytes() const { return bytes_; }

  /// The time of the last change of status is no guide: renaming and deleting set that too.
  void require_unchanged() const {
    struct stat now{};
    if (fstat(file_->number(), &now) != 0 || std::cmp_not_equal(now.st_size, bytes_.size()) ||
        now.st_mtim != written_) {
      has_changed_ = true;
    }
    require(!has_changed_, "the file '", path_.native(),
            "' was overwritten after the model was loaded: load the model again, or replace its "
            "files only by renaming new ones");
  }

private:
  std::filesystem::path path_;
  /// It follows the file through any renaming.
  std::unique_ptr<const Descriptor> file_;
  timespec written_;
  std::span<std::byte> bytes_;
  /// What was made from changed bytes may linger in caches, even if the file is put back.
  mutable std::atomic<bool> has_changed_ = false;
};

MappedFile::MappedFile() = default;
MappedFile::~MappedFile() = default;

std::shared_ptr<const MappedFile> MappedFile::open(const std::filesystem::path& path) {
  auto file =
      std::make_unique<Descriptor>(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open the file");
  struct stat status{};
  if (fstat(file->number(), &status) != 0) {
    fail_system_call("read the file");
  }
  require(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode), "expected a file, found a ",
          S_ISDIR(status.st_mode) ? "folder" : "device");

  const std::shared_ptr<MappedFile> result(new MappedFile);
  const auto size = static_cast<std::size_t>(status.st_size);
  const std::span<std::byte> mapped = try_to_map(*file, size);
  if (mapped.empty()) {
    result->copy_ = read_to_end(*file, size);
    require(!result->copy_.empty(), "the file is empty");
    return result;
  }
  result->mapping_ = std::make_unique<Mapping>(path, std::move(file), status.st_mtim, mapped);
  wait_for_next_tick(status.st_mtim);
  if (recorded != nullptr) {
    recorded->push_back(result);
  }
  return result;
}

std::vector<std::shared_ptr<const MappedFile>>
MappedFile::mapped_during(const std::function<void()>& action) {
  std::vector<std::shared_ptr<const MappedFile>> files;
  auto* const outer = std::exchange(recorded, &files);
  try {
    action();
  } catch (...) {
    recorded = outer;
    throw;
  }
  recorded = outer;
  return files;
}

std::span<const std::byte> MappedFile::bytes() const {
  return mapping_ ? mapping_->bytes() : copy_;
}

void MappedFile::require_unchanged() const {
  if (mapping_) {
    mapping_->require_unchanged();
  }
}

} // namespace sennit::io
