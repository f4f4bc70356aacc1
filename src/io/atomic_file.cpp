// A file is written without a name, so that it vanishes with a writer that is killed. Only then
// does it get a passing name, which is renamed over its target.
#include "io/atomic_file.hpp"

#include "io/descriptor.hpp"

#include <cstdio>
#include <fcntl.h>
#include <optional>
#include <random>
#include <string>
#include <sys/stat.h>

namespace sennit::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_prefix = ".sennit-";
constexpr const char* writing = "write the file";
constexpr int write_flags = O_WRONLY | O_CLOEXEC;
/// Each nameless file holds a descriptor, of which a process may have only a thousand.
constexpr size_t most_nameless = 128;

void write_parts(const Descriptor& file, ByteParts parts) {
  for (std::span<const std::byte> rest : parts) {
    while (!rest.empty()) {
      const ssize_t count = write(file.number(), rest.data(), rest.size());
      if (count >= 0) {
        rest = rest.subspan(static_cast<std::size_t>(count));
      } else if (errno != EINTR) {
        fail_system_call(writing);
      }
    }
  }
  // Network file systems report a full disk only when a descriptor is closed.
  const int copy = fcntl(file.number(), F_DUPFD_CLOEXEC, 0);
  if (copy < 0 || (close(copy) != 0 && errno != EINTR)) {
    fail_system_call(writing);
  }
}

fs::path draft_beside(const fs::path& target) {
  // Not the process id: containers that share a folder also share those.
  std::random_device random;
  return target.parent_path() / text(draft_prefix, random(), '-', random());
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    errno = error.value();
    fail_system_call("make its folder");
  }
}

} // namespace

class FileSet::Draft {
public:
  /// `label` is the target as the user wrote it.
  Draft(std::string label, fs::path target)
      : label_(std::move(label)), target_(std::move(target)), name_(draft_beside(target_)) {}
  ~Draft() { unlink(name_.c_str()); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const std::string& label() const { return label_; }

  void write(ByteParts parts, mode_t permissions, bool may_be_nameless) {
    make_folder(target_.parent_path());
    // Only by way of this folder can a nameless file get a name without privileges.
    int number = may_be_nameless && access("/proc/self/fd", X_OK) == 0
                     ? open(target_.parent_path().c_str(), write_flags | O_TMPFILE, permissions)
                     : -1;
    const bool is_named = number < 0;
    if (is_named) {
      number = open(name_.c_str(), write_flags | O_CREAT | O_EXCL, permissions);
    }
    const Descriptor& file = file_.emplace(number, writing);
    if (struct stat old{}; stat(target_.c_str(), &old) == 0) {
      fchmod(number, old.st_mode & ACCESSPERMS); // Some file systems have no permissions.
    }
    write_parts(file, parts);
    if (is_named) {
      file_.reset();
    }
  }

  /// The last step that can find the disk full.
  void take_name() {
    if (file_ && linkat(AT_FDCWD, text("/proc/self/fd/", file_->number()).c_str(), AT_FDCWD,
                        name_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_system_call(writing);
    }
  }

  void replace_target() {
    if (std::rename(name_.c_str(), target_.c_str()) != 0) {
      fail_system_call("replace the file");
    }
  }

private:
  std::string label_;
  fs::path target_;
  fs::path name_;
  /// Open while the file has no name.
  std::optional<Descriptor> file_;
};

FileSet::FileSet(mode_t permissions) : permissions_(permissions) {}
FileSet::~FileSet() = default;

void FileSet::add(const fs::path& path, ByteParts parts) {
  with_context(path.string(), [&] {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (fs::exists(status) && !fs::is_regular_file(status)) {
      write_parts(Descriptor(open(path.c_str(), write_flags), writing), parts);
      return;
    }
    const fs::path target = fs::weakly_canonical(fs::path(".") / path, error);
    require(!error, "cannot write the file: ", error.message());
    auto draft = std::make_unique<Draft>(path.string(), target);
    draft->write(parts, permissions_, drafts_.size() < most_nameless);
    drafts_.push_back(std::move(draft));
  });
}

void FileSet::commit() {
  for (const auto step : {&Draft::take_name, &Draft::replace_target}) {
    for (const std::unique_ptr<Draft>& draft : drafts_) {
      with_context(draft->label(), [&] { (*draft.*step)(); });
    }
  }
  drafts_.clear();
}

void write_atomically(const fs::path& path, std::span<const std::byte> bytes) {
  write_parts_atomically(path, {bytes});
}

void write_atomically(const fs::path& path, std::string_view content) {
  write_parts_atomically(path, {std::as_bytes(std::span(content))});
}

void write_parts_atomically(const fs::path& path, ByteParts parts) {
  FileSet files;
  files.add(path, parts);
  files.commit();
}

bool is_draft(const fs::path& path) {
  return path.filename().string().starts_with(draft_prefix);
}

} // namespace sennit::io
