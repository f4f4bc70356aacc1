// Runs a model in ONNX Runtime, with Sennit as its execution provider and without.
//
//   provider_example libsennit_provider.so MODEL [SIZE...]
//
// Each SIZE stands in turn for all open sizes but the first of each input, which is 1. The inputs
// are made up, and the first output must hold f32. It prints the relative difference of that
// output, and both times in ms.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

namespace {

/// This function is all that a program has to add.
Ort::SessionOptions options_for_sennit(Ort::Env& environment, const char* library) {
  environment.RegisterExecutionProviderLibrary("sennit", library);
  std::vector<Ort::ConstEpDevice> devices = environment.GetEpDevices();
  std::erase_if(devices, [](const Ort::ConstEpDevice& device) {
    return device.EpName() != std::string("SennitExecutionProvider");
  });
  Ort::SessionOptions options;
  options.AppendExecutionProvider_V2(environment, devices, Ort::KeyValuePairs());
  return options;
}

/// Floats from 0 to 1, and ones of i64.
Ort::Value make_up(const Ort::TypeInfo& type, int64_t open_size) {
  const Ort::ConstTensorTypeAndShapeInfo info = type.GetTensorTypeAndShapeInfo();
  std::vector<int64_t> shape = info.GetShape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = shape[axis] >= 0 ? shape[axis] : axis == 0 ? 1 : open_size;
  }
  const bool is_float = info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
  const Ort::AllocatorWithDefaultOptions allocator;
  Ort::Value value = is_float
                         ? Ort::Value::CreateTensor<float>(allocator, shape.data(), shape.size())
                         : Ort::Value::CreateTensor<int64_t>(allocator, shape.data(), shape.size());
  const size_t count = value.GetTensorTypeAndShapeInfo().GetElementCount();
  std::mt19937 numbers;
  if (is_float) {
    std::generate_n(value.GetTensorMutableData<float>(), count,
                    [&] { return std::uniform_real_distribution<float>()(numbers); });
  } else {
    std::fill_n(value.GetTensorMutableData<int64_t>(), count, 1);
  }
  return value;
}

struct Outcome {
  std::vector<float> output;
  double fastest_ms = HUGE_VAL;
};

Outcome run(Ort::Session& session, int64_t open_size) {
  Ort::IoBinding binding(session);
  size_t index = 0;
  for (const std::string& name : session.GetInputNames()) {
    binding.BindInput(name.c_str(), make_up(session.GetInputTypeInfo(index++), open_size));
  }
  binding.BindOutput(session.GetOutputNames()[0].c_str(),
                     Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault));
  Outcome outcome;
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    session.Run(Ort::RunOptions(), binding);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    outcome.fastest_ms = std::min(outcome.fastest_ms, time.count());
  }
  const std::vector<Ort::Value> outputs = binding.GetOutputValues();
  const auto* first = outputs[0].GetTensorData<float>();
  outcome.output.assign(first, first + outputs[0].GetTensorTypeAndShapeInfo().GetElementCount());
  return outcome;
}

double relative_difference(const std::vector<float>& actual, const std::vector<float>& expected) {
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(actual.at(i) - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  return std::sqrt(error / norm);
}

} // namespace

int main(int count, char** words) try {
  if (count < 3) {
    std::fputs("usage: provider_example LIBRARY MODEL [SIZE...]\n", stderr);
    return 2;
  }
  Ort::Env environment;
  environment.DisableTelemetryEvents();
  Ort::Session with_sennit(environment, words[2], options_for_sennit(environment, words[1]));
  Ort::Session plain(environment, words[2], Ort::SessionOptions());
  std::vector<std::string> sizes(words + 3, words + count);
  sizes.resize(std::max<size_t>(sizes.size(), 1), "1");
  for (const std::string& size : sizes) {
    const Outcome own = run(with_sennit, std::stoll(size));
    const Outcome peer = run(plain, std::stoll(size));
    std::printf("%.2g %.3f %.3f\n", relative_difference(own.output, peer.output), own.fastest_ms,
                peer.fastest_ms);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
