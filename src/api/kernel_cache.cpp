#include "api/kernel_cache.hpp"

#include "io/atomic_file.hpp"

#include <sennit/error.hpp>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <vector>

namespace sennit::api {
namespace {

namespace fs = std::filesystem;

constexpr size_t default_capacity = size_t{64} << 20;
constexpr std::string_view extension = ".kernel";
constexpr size_t checksum_size = 32;

/// It covers the key too, so that a file under another's name is refused.
std::string checksum(const Digest& key, const std::string& object) {
  return Digest::of(key.hex() + object).hex();
}

class KernelCache final : public ObjectStore {
public:
  KernelCache(fs::path folder, size_t capacity) : folder_(std::move(folder)), capacity_(capacity) {}

  std::optional<std::string> load(const Digest& key) override {
    const fs::path path = path_of(key);
    std::error_code failure;
    const auto size = fs::file_size(path, failure);
    if (failure || size <= checksum_size || size > capacity_) {
      return std::nullopt;
    }
    std::string entry(size, 0);
    std::ifstream(path, std::ios::binary).read(entry.data(), std::ssize(entry));
    std::string object = entry.substr(checksum_size);
    if (!entry.starts_with(checksum(key, object))) {
      return std::nullopt;
    }
    fs::last_write_time(path, fs::file_time_type::clock::now(), failure);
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
      io::write_atomically(path_of(key), std::as_bytes(std::span(entry)));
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
      fs::create_directories(folder_);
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

std::optional<fs::path> default_folder() {
  if (const char* chosen = std::getenv("SENNIT_CACHE_DIR")) {
    return *chosen != 0 ? std::optional<fs::path>(chosen) : std::nullopt;
  }
  if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches != nullptr && *caches != 0) {
    return fs::path(caches) / "sennit/kernels";
  }
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != 0) {
    return fs::path(home) / ".cache/sennit/kernels";
  }
  return std::nullopt;
}

} // namespace

std::unique_ptr<ObjectStore> open_kernel_cache(const fs::path& folder, size_t capacity) {
  return std::make_unique<KernelCache>(folder, capacity);
}

std::unique_ptr<ObjectStore> open_kernel_cache(std::shared_ptr<CodeCache> own) {
  if (own) {
    return std::make_unique<ApplicationCache>(std::move(own));
  }
  const std::optional<fs::path> folder = default_folder();
  return folder ? open_kernel_cache(*folder, default_capacity) : nullptr;
}

} // namespace sennit::api
