#pragma once

#include <onnxruntime_c_api.h>

#include "core/inference/runtime.hpp"

// ONNX Runtime's C interface, with exceptions and owners.
namespace covey::ort {

/// Loads the library at the first call.
const OrtApi& api();

/// Releases a status, and throws `onnxruntime_error` unless it is null.
void check(OrtStatus* status);

/// Calls a function whose last parameter receives the result.
template <class Result, class Function, class... Args>
Result get(Function function, Args... args) {
  Result result{};
  check(function(args..., &result));
  return result;
}

template <class Object, class Release>
std::shared_ptr<Object> own(Object* object, Release release) {
  return {object, std::move(release)};
}

inline OrtAllocator* allocator() {
  return get<OrtAllocator*>(api().GetAllocatorWithDefaultOptions);
}

/// Releases `owned`. What a container holds is given no shape.
onnx::TypeProto describe_type(OrtTypeInfo* owned);

}  // namespace covey::ort
