// The disk cache saves compiling, and nothing that happens to it changes a result.
#include "api/models.hpp"
#include "compile/kernel_cache.hpp"
#include "io/atomic_file.hpp"
#include "io/support.hpp"

#include <algorithm>
#include <sys/stat.h>

namespace sennit::test {
namespace {

namespace fs = std::filesystem;

class KernelCache : public io::InFolder {
protected:
  void TearDown() override {
    setenv("SENNIT_CACHE_DIR", "", 1);
    unsetenv("XDG_CACHE_HOME");
    InFolder::TearDown();
  }

  using Counts = std::pair<int64_t, int64_t>;

  /// Runs a model of three kernels as a new process would. Gives the kernels compiled and loaded.
  static Counts start(const CompileOptions& options = {}) {
    const CompiledModel compiled =
        compile(model_from(convolution("x", "a", 3, 8, 3) + convolution("a", "b", 8, 8, 1) +
                           layer("Softmax", {"b"}, "y")),
                options);
    EXPECT_FALSE(compiled.check({image(1, 8, 8)}).first_difference);
    return {compiled.statistics().kernels_compiled, compiled.statistics().kernels_loaded};
  }

  static Counts start_in(const fs::path& place, const CompileOptions& options = {}) {
    setenv("SENNIT_CACHE_DIR", place.c_str(), 1);
    return start(options);
  }

  std::vector<fs::path> entries() const { return {fs::directory_iterator(folder), {}}; }

  size_t stored_bytes() const {
    size_t bytes = 0;
    for (const fs::path& entry : entries()) {
      bytes += fs::file_size(entry);
    }
    return bytes;
  }

  static constexpr Counts cold{3, 0};
  static constexpr Counts warm{0, 3};
};

TEST_F(KernelCache, AWarmStartCompilesNothing) {
  EXPECT_EQ(start_in(folder / "not/there/yet"), cold);
  EXPECT_EQ(start(), warm);
}

TEST_F(KernelCache, TargetsDoNotShareEntries) {
  const Model model = model_from(layer("Neg", {"x"}, "y"));
  setenv("SENNIT_CACHE_DIR", folder.c_str(), 1);
  for (const std::string target : {"avx2", "avx512", "neon"}) {
    compile(model, {.target = target}).prepare({{100}});
  }
  EXPECT_EQ(entries().size(), 3);
}

TEST_F(KernelCache, DamagedEntriesAreRebuilt) {
  ASSERT_EQ(start_in(folder), cold);
  const fs::path victim = entries()[0];
  const std::string good = io::content_of(victim);
  std::string flipped = good;
  flipped[good.size() / 2] ^= 1;
  for (const std::string& bad : {flipped, good.substr(0, good.size() - 1), good.substr(0, 10),
                                 std::string(), good + '\0', io::content_of(entries()[1])}) {
    io::write_atomically(victim, bad);
    EXPECT_EQ(start(), Counts(1, 2));
    EXPECT_EQ(start(), warm);
  }
}

TEST_F(KernelCache, AFolderThatCannotBeWrittenIsNoError) {
  ASSERT_EQ(start_in(folder), cold);
  const fs::path entry = entries()[0];
  EXPECT_EQ(start_in(entry / "beneath_a_file"), cold);

  fs::remove(entry);
  fs::create_directory(entry);
  fs::permissions(folder, fs::perms::owner_write, fs::perm_options::remove);
  EXPECT_EQ(start_in(folder), Counts(1, 2));
  fs::permissions(folder, fs::perms::owner_write, fs::perm_options::add);
}

TEST_F(KernelCache, IsInTheUsersCachesUnlessTheVariableIsEmpty) {
  setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  EXPECT_EQ(start_in(""), cold);
  EXPECT_TRUE(entries().empty());
  unsetenv("SENNIT_CACHE_DIR");
  EXPECT_EQ(start(), cold);
  EXPECT_EQ(start_in(folder / "sennit/kernels"), warm);
}

TEST_F(KernelCache, IsForItsUserAloneWhateverTheUmask) {
  const mode_t before = umask(0);
  EXPECT_EQ(start_in(folder / "kernels"), cold);
  umask(before);
  EXPECT_EQ(fs::status(folder / "kernels").permissions(), fs::perms::owner_all);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "kernels")) {
    EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }
}

TEST_F(KernelCache, LoadsNothingThatOthersCanWrite) {
  ASSERT_EQ(start_in(folder), cold);
  for (const fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(entries()[0], others, fs::perm_options::add);
    EXPECT_EQ(start(), Counts(1, 2));
    fs::permissions(folder, others, fs::perm_options::add);
    EXPECT_EQ(start(), cold);
    EXPECT_NE(compile(network()).notices().at(0).find("other users can write"), std::string::npos);
    fs::permissions(folder, others, fs::perm_options::remove);
    EXPECT_EQ(start(), warm);
  }
}

TEST_F(KernelCache, TheDefaultFolderIsClosedToOthers) {
  const fs::path kernels = folder / "sennit/kernels";
  fs::create_directories(kernels);
  fs::permissions(kernels, fs::perms::all);
  setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  unsetenv("SENNIT_CACHE_DIR");
  EXPECT_EQ(start(), cold);
  EXPECT_EQ(fs::status(kernels).permissions(), fs::perms::owner_all);
  EXPECT_EQ(start(), warm);
}

Digest key(int number) {
  return Digest::of(std::to_string(number));
}

TEST_F(KernelCache, StaysWithinItsCapacityAndKeepsWhatIsUsed) {
  constexpr size_t capacity = 20000;
  const std::string object(1000, 'x');
  io::write_atomically(folder / "notes.txt", "!");
  const auto cache = pipeline::open_kernel_cache(folder, capacity);
  for (int number = 0; number < 60; ++number) {
    cache->save(key(number), object);
    ASSERT_LE(stored_bytes(), capacity + 1);
    // Ages the entries by more than any file system's clock can miss.
    for (const fs::path& entry : entries()) {
      fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::minutes(1));
    }
    ASSERT_EQ(cache->load(key(0)), object);
  }
  EXPECT_FALSE(cache->load(key(1)));
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));

  cache->save(key(60), std::string(capacity, 'y'));
  EXPECT_LE(stored_bytes(), capacity + 1);
  EXPECT_EQ(cache->load(key(59)), object);
}

} // namespace
} // namespace sennit::test
