#include "io/mapped_file.hpp"

#include "base/file_pages.hpp"
#include "io/descriptor.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace sennit::io {
namespace {

/// Empty if the file cannot be mapped, as with pipes and some file systems.
std::span<std::byte> try_to_map(const Descriptor& file, std::size_t size) {
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (start == MAP_FAILED) {
    return {};
  }
  const std::span mapping(static_cast<std::byte*>(start), size);
  declare_file_pages(mapping);
  return mapping;
}

std::vector<std::byte> read_to_end(const Descriptor& file) {
  std::vector<std::byte> bytes;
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

std::shared_ptr<const MappedFile> MappedFile::open(const std::filesystem::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open the file");
  struct stat status{};
  if (fstat(file.number(), &status) != 0) {
    fail_system_call("read the file");
  }
  require(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode), "expected a file, found a ",
          S_ISDIR(status.st_mode) ? "folder" : "device");

  const std::shared_ptr<MappedFile> result(new MappedFile);
  result->mapping_ = try_to_map(file, static_cast<std::size_t>(status.st_size));
  if (result->mapping_.empty()) {
    result->copy_ = read_to_end(file);
  }
  require(!result->bytes().empty(), "the file is empty");
  return result;
}

MappedFile::~MappedFile() {
  if (!mapping_.empty()) {
    withdraw_file_pages(mapping_);
    munmap(mapping_.data(), mapping_.size());
  }
}

std::span<const std::byte> MappedFile::bytes() const {
  if (mapping_.empty()) {
    return copy_;
  }
  return mapping_;
}

} // namespace sennit::io
