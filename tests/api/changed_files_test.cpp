// A model whose files are overwritten in place gives its old results, or says what happened.
#include "api/models.hpp"
#include "base/failure.hpp"
#include "io/atomic_file.hpp"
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

/// Weights of the first size are mapped, but a plan copies them. Of the second, it does not.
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

TEST_F(ChangedFiles, PlansKeepTheirResultsAndNewShapesAreRefused) {
  for (const std::string& later : {adding(few, 2), std::string()}) {
    const CompiledModel compiled = compile(load(adding(few, 1)));
    const Plan plan = compiled.prepare({{1}});
    overwrite(path(), later);
    EXPECT_EQ(last_result(compiled), 1);
    EXPECT_FAILURE(invalid, "model.onnx' was overwritten", last_result(compiled, {2, 1}));
    EXPECT_FAILURE(invalid, "was overwritten", compiled.check({Tensor(f32, {1})}));
    EXPECT_FAILURE(invalid, "was overwritten", plan.dump("import"));
    EXPECT_EQ(last_result(compiled), 1);
  }
}

TEST_F(ChangedFiles, AWriteRightAfterLoadingIsNoticedAndNeverForgotten) {
  const std::string later = adding(few, 2);
  const CompiledModel compiled = compile(load(adding(few, 1)));
  const fs::file_time_type written = fs::last_write_time(path());
  overwrite(path(), later);
  EXPECT_FAILURE(invalid, "was overwritten", last_result(compiled));
  fs::last_write_time(path(), written);
  EXPECT_FAILURE(invalid, "was overwritten", last_result(compiled));
}

TEST_F(ChangedFiles, RunsThatReadTheFileAreRefused) {
  const CompiledModel compiled = compile(load(adding(many, 1)));
  Execution execution(compiled.prepare({{1}}));
  ASSERT_EQ(last_result(compiled), 1);
  overwrite(path(), "");
  EXPECT_FAILURE(invalid, "was overwritten", last_result(compiled));
  EXPECT_FAILURE(invalid, "was overwritten",
                 execution.run(Tensors{Tensor(f32, {1})}, Tensors{Tensor(f32, {many})}));
}

TEST_F(ChangedFiles, SoAreStagesThatTheEvaluatorRuns) {
  const CompiledModel compiled =
      compile(load(model(weights(few, 1) + layer("Unique", {"x"}, "distinct") +
                         layer("Cast", {"distinct"}, "rows", attribute("to", 2, field(3, 7))) +
                         layer("Gather", {"w", "rows"}, "y"))));
  ASSERT_EQ(last_result(compiled), 1);
  ASSERT_EQ(compiled.profile({Tensor(f32, {1})}).explanation.steps.back().kind, "evaluator");
  overwrite(path(), "");
  EXPECT_FAILURE(invalid, "was overwritten", last_result(compiled));
}

TEST_F(ChangedFiles, HostCodeHasItsOwnOperands) {
  const CompiledModel compiled =
      compile(load(model(weights(few, 1) + layer("Cos", {"x"}, "one") +
                         layer("Cast", {"one"}, "is_kept", attribute("to", 2, field(3, 9))) +
                         layer("Compress", {"w", "is_kept"}, "y"))));
  ASSERT_EQ(last_result(compiled), 1);
  overwrite(path(), "");
  EXPECT_EQ(last_result(compiled), 1);
}

TEST_F(ChangedFiles, ExternalDataAndChainsAreWatched) {
  overwrite(folder / "weights.bin", bytes_of(filled({few}, 1)));
  const std::string location = field(13, field(1, "location") + field(2, "weights.bin"));
  const Model loaded =
      load(model(field(5, field(1, few) + field(2, 1) + field(8, "w") + location + field(14, 1)) +
                 layer("Add", {"x", "w"}, "y")));
  const CompiledModel chained = compile(chain({model_from(layer("Neg", {"x"}, "y")), loaded}));
  ASSERT_EQ(last_result(chained), 1);
  overwrite(folder / "weights.bin", bytes_of(filled({few}, 2)));
  EXPECT_FAILURE(invalid, "weights.bin' was overwritten", last_result(chained, {2, 1}));
}

TEST_F(ChangedFiles, RenamingAndDeletingAreNoChange) {
  const CompiledModel compiled = compile(load(adding(many, 1)));
  fs::rename(path(), folder / "old.onnx");
  io::write_atomically(path(), adding(many, 2));
  fs::remove(folder / "old.onnx");
  EXPECT_EQ(last_result(compiled), 1);
}

TEST_F(ChangedFiles, ASmallFileIsCopied) {
  const CompiledModel compiled = compile(load(adding(few / 2, 1)));
  overwrite(path(), "");
  EXPECT_EQ(last_result(compiled), 1);
}

TEST_F(ChangedFiles, ModelsDoNotUseUpTheDescriptors) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  const rlimit scarce{64, before.rlim_max};
  std::vector<Model> models{load(adding(few, 1))};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &scarce), 0);
  EXPECT_NO_THROW(
      std::generate_n(std::back_inserter(models), 100, [&] { return Model::load(path()); }));
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_EQ(last_result(compile(models.back())), 1);
}

} // namespace
} // namespace sennit::test
