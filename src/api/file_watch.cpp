#include "api/file_watch.hpp"

#include <utility>

namespace sennit::api {
namespace {

class WatchedRunner final : public Runner {
public:
  WatchedRunner(std::unique_ptr<Runner> inner, const FileWatch& files)
      : inner_(std::move(inner)), files_(files) {}

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    files_.reading([&] { inner_->run(inputs, outputs); });
  }

  std::vector<StepTime> profile(std::span<const Tensor> inputs,
                                std::span<const Tensor> outputs) override {
    return files_.reading([&] { return inner_->profile(inputs, outputs); });
  }

  void poison() override { inner_->poison(); }

private:
  std::unique_ptr<Runner> inner_;
  const FileWatch& files_;
};

class WatchedExecutable final : public Executable {
public:
  WatchedExecutable(std::unique_ptr<const Executable> inner, FileWatch files)
      : inner_(std::move(inner)), files_(std::move(files)) {}

  std::unique_ptr<Runner> make_runner(std::byte* arena) const override {
    return std::make_unique<WatchedRunner>(inner_->make_runner(arena), files_);
  }
  bool takes_arena() const override { return inner_->takes_arena(); }

private:
  std::unique_ptr<const Executable> inner_;
  FileWatch files_;
};

} // namespace

FileWatch FileWatch::of(const std::function<void()>& load) {
  FileWatch watch;
  watch.files_ = io::MappedFile::mapped_during(load);
  watch.require_unchanged();
  // A model that has copied all that it needs is free of its file.
  std::erase_if(watch.files_, [](const auto& file) { return file.use_count() == 1; });
  return watch;
}

void FileWatch::add(const FileWatch& more) {
  files_.insert(files_.end(), more.files_.begin(), more.files_.end());
}

void FileWatch::require_unchanged() const {
  for (const std::shared_ptr<const io::MappedFile>& file : files_) {
    file->require_unchanged();
  }
}

std::unique_ptr<const Executable> with_watch(std::unique_ptr<const Executable> executable,
                                             const FileWatch& files) {
  return std::make_unique<WatchedExecutable>(std::move(executable), files);
}

} // namespace sennit::api
