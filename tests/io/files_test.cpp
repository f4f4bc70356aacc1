// Reading whole files, and replacing them atomically.
#include "io/atomic_file.hpp"
#include "io/support.hpp"

#include <sys/stat.h>
#include <thread>

namespace sennit::io {
namespace {

namespace fs = std::filesystem;
using Files = InFolder;

TEST_F(Files, SaysWhyAFileCannotBeRead) {
  write_atomically(folder / "empty", "");
  EXPECT_TRUE(refuses([&] { snapshot_file(folder / "missing"); }, "No such file"));
  EXPECT_TRUE(refuses([&] { snapshot_file(folder); }, "found a folder"));
  EXPECT_TRUE(refuses([&] { snapshot_file(folder / "empty"); }, "empty"));
}

TEST_F(Files, PassThroughAPipeWithoutReplacingIt) {
  const fs::path pipe = folder / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const std::string content = std::string(300'000, 'a') + "end";
  const std::jthread writer([&] { write_atomically(pipe, content); });
  EXPECT_EQ(content_of(pipe), content);
  EXPECT_TRUE(fs::is_fifo(pipe));
}

TEST_F(Files, WritingMakesFoldersAndLeavesNothingElse) {
  write_parts_atomically(folder / "a/b/file", {bytes_of("head"), bytes_of(""), bytes_of("tail")});
  EXPECT_EQ(content_of(folder / "a/b/file"), "headtail");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "a/b"), {}), 1);
}

TEST_F(Files, AReaderKeepsTheOldContent) {
  write_atomically(folder / "file", "old content");
  const SharedBytes reader = map_file(folder / "file");
  write_atomically(folder / "file", "new");
  EXPECT_EQ(as_text(reader.bytes), "old content");
  EXPECT_EQ(content_of(folder / "file"), "new");
}

TEST_F(Files, RacingWritersNeverMix) {
  const fs::path file = folder / "file";
  const auto race = [&](char letter) {
    for (int round = 0; round < 50; ++round) {
      write_atomically(file, std::string(100'000, letter));
      const std::string seen = content_of(file);
      EXPECT_TRUE(seen == std::string(100'000, seen[0]));
    }
  };
  const std::jthread first(race, 'a');
  const std::jthread second(race, 'b');
}

TEST_F(Files, WritingFollowsALink) {
  write_atomically(folder / "file", "old");
  fs::create_symlink("file", folder / "link");
  write_atomically(folder / "link", "new");
  EXPECT_EQ(content_of(folder / "file"), "new");
}

TEST_F(Files, AFailedWriteNamesTheFile) {
  write_atomically(folder / "file", "content");
  EXPECT_TRUE(refuses([&] { write_atomically(folder / "file/below", "x"); }, "file/below: "));
  EXPECT_TRUE(refuses([&] { write_atomically(folder, "x"); }, "directory"));
}

} // namespace
} // namespace sennit::io
