// Keeps a model from being silently wrong when its mapped files are overwritten in place.
//
// Whatever reads the mappings does so within `reading`. Plans hold copies of the small constants
// that their runs read, so most runs neither read nor check a file.
#pragma once

#include "api/backend.hpp"
#include "io/mapped_file.hpp"

#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

namespace sennit::api {

/// Threads may share it.
class FileWatch {
public:
  /// Runs `load`, and watches the files that it maps and keeps.
  static FileWatch of(const std::function<void()>& load);

  void add(const FileWatch& more);
  bool is_empty() const { return files_.empty(); }

  /// Runs `action`, unless a file has changed, which could crash it. If one changes meanwhile, that
  /// error takes the place of its result or its failure.
  template <typename Action>
  auto reading(const Action& action) const {
    require_unchanged();
    try {
      if constexpr (std::is_void_v<decltype(action())>) {
        action();
        require_unchanged();
      } else {
        auto result = action();
        require_unchanged();
        return result;
      }
    } catch (...) {
      require_unchanged();
      throw;
    }
  }

private:
  void require_unchanged() const;

  std::vector<std::shared_ptr<const io::MappedFile>> files_;
};

/// For an executable whose runs read a constant where it lies in one of the files.
std::unique_ptr<const Executable> with_watch(std::unique_ptr<const Executable> executable,
                                             const FileWatch& files);

} // namespace sennit::api
