// What only a program that keeps a model can see of ONNX files and operators.
#include "api/models.hpp"
#include "base/failure.hpp"
#include "support/onnx.hpp"

#include <set>

namespace sennit::test {
namespace {

using namespace onnx;

size_t distinct_results_of_three_runs(const std::string& attributes) {
  const CompiledModel compiled =
      compile(model_from(layer("RandomNormalLike", {"x"}, "y", attributes)));
  std::set<std::string> results;
  for (int run = 0; run < 3; ++run) {
    results.insert(bytes_of(compiled.run({image(1, 2, 2)})[0]));
  }
  return results.size();
}

TEST(RandomNumbers, AreFreshOnEachRunOfAPlan) {
  EXPECT_EQ(distinct_results_of_three_runs(""), 3);
  EXPECT_EQ(distinct_results_of_three_runs(attribute("seed", 1, "")), 3);
}

TEST(ModelsInMemory, OutliveTheCallersBytes) {
  const Tensor weights = varied({f32, {10000}}, 1);
  std::string bytes = model(field(5, raw_tensor("w", weights)) + layer("Add", {"x", "w"}, "y"));
  const Model loaded = Model::from_bytes(std::as_bytes(std::span(bytes)), "net.onnx");
  bytes.assign(bytes.size(), '\xff');
  EXPECT_EQ(bytes_of(compile(loaded).run({Tensor(f32, {1})})[0]), bytes_of(weights));
}

TEST(ModelsInMemory, CannotHaveExternalData) {
  const std::string location = field(13, field(1, "location") + field(2, "weights.bin"));
  const std::string weights = field(5, field(2, 1) + field(8, "w") + location + field(14, 1));
  EXPECT_FAILURE(invalid, "external data 'weights.bin': a model in memory has no folder",
                 model_from(weights + layer("Add", {"x", "w"}, "y")));
}

} // namespace
} // namespace sennit::test
