// Once a model is loaded, nothing that happens to its files matters.
#include "api/models.hpp"
#include "base/text.hpp"
#include "io/support.hpp"
#include "support/onnx.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sys/resource.h>

namespace sennit::test {
namespace {

namespace fs = std::filesystem;
using namespace onnx;

/// A file with weights of the first size is copied to memory, and with the second to another file.
constexpr int64_t few = 20'000;
constexpr int64_t many = 400'000;

Tensor filled(const Shape& shape, float value) {
  Tensor tensor(f32, shape);
  std::ranges::fill(tensor.values<float>(), value);
  return tensor;
}

std::string weights(int64_t count, float value) {
  return field(5, raw_tensor("w", filled({count}, value)));
}

std::string adding(int64_t count, float value) {
  return model(weights(count, value) + layer("Add", {"x", "w"}, "y"));
}

/// As `open(path, "wb")` does it.
void overwrite(const fs::path& path, const std::string& content) {
  std::ofstream(path, std::ios::binary) << content;
}

float last_result(const CompiledModel& compiled, const Shape& shape = {1}) {
  return compiled.run({Tensor(f32, shape)})[0].values<float>().back();
}

class ChangedFiles : public io::InFolder {
protected:
  fs::path path() const { return folder / "model.onnx"; }

  Model load(const std::string& content) const {
    overwrite(path(), content);
    return Model::load(path());
  }
};

TEST_F(ChangedFiles, ChangeNoPlanAndNoNewShape) {
  for (const int64_t count : {few, many}) {
    for (const std::string& later : {adding(count, 2), std::string()}) {
      const Model loaded = load(adding(count, 1));
      const CompiledModel compiled = compile(loaded);
      ASSERT_EQ(last_result(compiled), 1);
      const fs::file_time_type written = fs::last_write_time(path());
      overwrite(path(), later);
      EXPECT_EQ(last_result(compiled), 1);
      fs::last_write_time(path(), written);
      EXPECT_EQ(last_result(compiled, {2, 1}), 1);
      fs::remove(path());
      EXPECT_EQ(last_result(compile(loaded)), 1);
      EXPECT_EQ(io::as_text(loaded.content().model), adding(count, 1));
    }
  }
}

TEST_F(ChangedFiles, ChangeNoStageAndNoHostCode) {
  const CompiledModel gathering =
      compile(load(model(weights(many, 1) + layer("Unique", {"x"}, "distinct") +
                         layer("Cast", {"distinct"}, "rows", attribute("to", 2, field(3, 7))) +
                         layer("Gather", {"w", "rows"}, "y"))));
  const CompiledModel compressing =
      compile(load(model(weights(many, 1) + layer("Cos", {"x"}, "one") +
                         layer("Cast", {"one"}, "is_kept", attribute("to", 2, field(3, 9))) +
                         layer("Compress", {"w", "is_kept"}, "y"))));
  overwrite(path(), "");
  EXPECT_EQ(last_result(gathering), 1);
  EXPECT_EQ(last_result(compressing), 1);
}

TEST_F(ChangedFiles, ChangeNoExternalDataAndNoChain) {
  overwrite(folder / "weights.bin", bytes_of(filled({many}, 1)));
  const std::string location = field(13, field(1, "location") + field(2, "weights.bin"));
  const Model loaded =
      load(model(field(5, field(1, many) + field(2, 1) + field(8, "w") + location + field(14, 1)) +
                 layer("Add", {"x", "w"}, "y")));
  overwrite(folder / "weights.bin", "");
  EXPECT_EQ(last_result(compile(chain({model_from(layer("Neg", {"x"}, "y")), loaded}))), 1);
  const ModelContent content = loaded.content();
  EXPECT_EQ(last_result(compile(Model::from_bytes(content.model, "again",
                                                  {.external_data = content.external_data}))),
            1);
}

TEST_F(ChangedFiles, ChangeNothingWhereNoTemporaryFileCanBeMade) {
  ASSERT_EXIT(
      {
        setenv("TMPDIR", (folder / "missing").c_str(), 1);
        const Model loaded = load(adding(many, 1));
        overwrite(path(), "");
        std::_Exit(static_cast<int>(last_result(compile(loaded))));
      },
      testing::ExitedWithCode(1), "");
}

TEST_F(ChangedFiles, OnlyAModelThatIsAskedToMapsItsFile) {
  const auto is_mapped = [&] {
    return text(std::ifstream("/proc/self/maps").rdbuf()).find(path()) != std::string::npos;
  };
  const Model copied = load(adding(many, 1));
  EXPECT_FALSE(is_mapped());
  const Model mapped = Model::load(path(), {.map = true});
  EXPECT_TRUE(is_mapped());
  EXPECT_EQ(last_result(compile(mapped)), 1);
}

TEST_F(ChangedFiles, ModelsDoNotUseUpTheDescriptors) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  const rlimit scarce{64, before.rlim_max};
  std::vector<Model> models{load(adding(many, 1))};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &scarce), 0);
  EXPECT_NO_THROW(
      std::generate_n(std::back_inserter(models), 100, [&] { return Model::load(path()); }));
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_EQ(last_result(compile(models.back())), 1);
}

} // namespace
} // namespace sennit::test
