#include "compile/kernel_cache.hpp"

#include "io/atomic_file.hpp"
#include "io/descriptor.hpp"

#include <sennit/error.hpp>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fcntl.h>
#include <mutex>
#include <sys/stat.h>
#include <utility>

namespace sennit::pipeline {
namespace {

namespace fs = std::filesystem;

constexpr size_t default_capacity = size_t{64} << 20;
constexpr std::string_view extension = ".kernel";
constexpr size_t checksum_size = 32;

/// It covers the key too, so that a file under another's name is refused.
std::string checksum(const Digest& key, const std::string& object) {
  return Digest::of(key.hex() + object).hex();
}

bool is_trusted(const struct stat& status) {
  return (status.st_uid == geteuid() || status.st_uid == 0) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Empty unless it is a trusted file of at most `most_bytes`. The check is on the open file, since
/// whoever can write to a folder above could swap the cache's folder at any time.
std::string read_entry(const fs::path& path, size_t most_bytes) {
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (number < 0) {
    return {};
  }
  const io::Descriptor file(number, "open the entry");
  struct stat status{};
  if (fstat(number, &status) != 0 || !S_ISREG(status.st_mode) || !is_trusted(status) ||
      std::cmp_greater(status.st_size, most_bytes)) {
    return {};
  }
  std::string entry(status.st_size, 0);
  return read(number, entry.data(), entry.size()) == status.st_size ? entry : std::string();
}

class KernelCache final : public ObjectStore {
public:
  KernelCache(fs::path folder, size_t capacity) : folder_(std::move(folder)), capacity_(capacity) {}

  std::optional<std::string> load(const Digest& key) override {
    const fs::path path = path_of(key);
    const std::string entry = read_entry(path, capacity_);
    if (entry.size() <= checksum_size) {
      return std::nullopt;
    }
    std::string object = entry.substr(checksum_size);
    if (!entry.starts_with(checksum(key, object))) {
      return std::nullopt;
    }
    std::error_code read_only;
    fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
    return object;
  }

  void save(const Digest& key, const std::string& object) override {
    const std::string entry = checksum(key, object) + object;
    if (entry.size() > capacity_) {
      return;
    }
    try {
      make_room(entry.size());
      // A link or a pipe under the entry's name would be written through.
      fs::remove(path_of(key));
      io::FileSet file(S_IRUSR | S_IWUSR);
      file.add(path_of(key), {std::as_bytes(std::span(entry))});
      file.commit();
    } catch (const std::runtime_error&) {
      // A full or read-only disk only means that the kernel is compiled again next time.
      return;
    }
  }

private:
  fs::path path_of(const Digest& key) const { return folder_ / key.hex().append(extension); }

  /// Listing the folder is slow, so one listing frees room for many entries.
  void make_room(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (room_ < bytes) {
      if (fs::create_directories(folder_)) {
        fs::permissions(folder_, fs::perms::owner_all);
      }
      room_ = std::max(bytes, capacity_ / 8);
      shrink_to(capacity_ - room_);
    }
    room_ -= bytes;
  }

  void shrink_to(size_t limit) const {
    std::vector<std::tuple<fs::file_time_type, size_t, fs::path>> entries;
    std::error_code gone;
    // No writer takes so long, unless it was killed.
    const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
    for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
      if (io::is_draft(file.path()) && file.last_write_time(gone) < long_ago && !gone) {
        fs::remove(file.path(), gone);
      }
      const size_t size = file.path().extension() == extension ? file.file_size(gone) : 0;
      if (size != 0 && !gone) {
        entries.emplace_back(file.last_write_time(gone), size, file.path());
      }
    }
    std::ranges::sort(entries, std::greater{});
    size_t total = 0;
    for (const auto& [time, size, path] : entries) {
      total += size;
      if (total > limit) {
        fs::remove(path, gone);
      }
    }
  }

  fs::path folder_;
  size_t capacity_;
  std::mutex mutex_;
  size_t room_ = 0;
};

class ApplicationCache final : public ObjectStore {
public:
  explicit ApplicationCache(std::shared_ptr<CodeCache> cache) : cache_(std::move(cache)) {}

  std::optional<std::string> load(const Digest& key) override { return cache_->load(key.hex()); }
  void save(const Digest& key, const std::string& object) override {
    cache_->save(key.hex(), object);
  }

private:
  std::shared_ptr<CodeCache> cache_;
};

std::optional<fs::path> users_cache_folder() {
  if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches != nullptr && *caches != 0) {
    return fs::path(caches) / "sennit/kernels";
  }
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != 0) {
    return fs::path(home) / ".cache/sennit/kernels";
  }
  return std::nullopt;
}

struct Folder {
  fs::path path;
  bool is_trusted = true;
};

std::optional<Folder> find_folder() {
  const char* chosen = std::getenv("SENNIT_CACHE_DIR");
  const fs::path path = chosen != nullptr ? chosen : users_cache_folder().value_or("");
  if (path.empty()) {
    return std::nullopt;
  }
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || is_trusted(status)) {
    return Folder{path};
  }
  // The default folder is Sennit's own, whatever umask it was made under.
  return Folder{path, chosen == nullptr && status.st_uid == geteuid() &&
                          chmod(path.c_str(), S_IRWXU) == 0};
}

} // namespace

std::unique_ptr<ObjectStore> open_kernel_cache(const fs::path& folder, size_t capacity) {
  return std::make_unique<KernelCache>(folder, capacity);
}

std::unique_ptr<ObjectStore> open_kernel_cache(std::shared_ptr<CodeCache> own) {
  if (own) {
    return std::make_unique<ApplicationCache>(std::move(own));
  }
  const std::optional<Folder> folder = find_folder();
  return folder && folder->is_trusted ? open_kernel_cache(folder->path, default_capacity) : nullptr;
}

std::vector<std::string> kernel_cache_notices(const std::shared_ptr<CodeCache>& own) {
  const std::optional<Folder> folder = own ? std::nullopt : find_folder();
  if (!folder || folder->is_trusted) {
    return {};
  }
  return {text("the kernel cache '", folder->path.native(),
               "' is not used, since other users can write to it")};
}

} // namespace sennit::pipeline
