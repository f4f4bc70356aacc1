// A saved model, by way of the C ABI, which is all that libsennit_runtime exports.
#pragma once

#include "options.hpp"

#include <sennit/reports.hpp>
#include <sennit/sennit.h>

#include <stdexcept>

namespace sennit::cli {

/// What the library reported. Its statuses are the exit statuses too.
struct LibraryError : std::runtime_error {
  explicit LibraryError(SennitStatus code) : runtime_error(sennit_last_error()), status(code) {}

  SennitStatus status;
};

class Session {
public:
  explicit Session(const RunnerOptions& options);

  std::vector<TensorInfo> inputs() const;
  std::string output_name(size_t index) const;
  int threads() const { return sennit_compiled_model_threads(compiled_.get()); }
  std::string target() const { return sennit_compiled_model_target(compiled_.get()); }
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const;

private:
  std::shared_ptr<SennitModel> model_;
  std::shared_ptr<SennitCompiledModel> compiled_;
};

} // namespace sennit::cli
