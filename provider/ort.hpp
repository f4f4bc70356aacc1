// ONNX Runtime's C++ wrappers, over the table of functions that it hands to a plugin.
#pragma once

#include <sennit/error.hpp>

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

namespace sennit::provider {

inline constexpr const char* provider_name = "SennitExecutionProvider";

inline OrtErrorCode code_of(ErrorKind kind) {
  return kind == ErrorKind::invalid       ? ORT_INVALID_ARGUMENT
         : kind == ErrorKind::unsupported ? ORT_NOT_IMPLEMENTED
                                          : ORT_EP_FAIL;
}

/// For every function that ONNX Runtime calls, since no exception may pass through its C interface.
template <typename Action>
OrtStatus* as_status(const Action& action) noexcept {
  try {
    action();
    return nullptr;
  } catch (const Error& error) {
    return Ort::GetApi().CreateStatus(code_of(error.kind()), error.what());
  } catch (const Ort::Exception& error) {
    return Ort::GetApi().CreateStatus(error.GetOrtErrorCode(), error.what());
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_EP_FAIL, error.what());
  }
}

inline void check(Ort::Status status) {
  Ort::ThrowOnError(status.release());
}

} // namespace sennit::provider
