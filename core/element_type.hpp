#pragma once

#include <cstdint>

namespace covey {

/// The numbers are ONNX's.
enum class element_type : std::uint8_t {
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,  ///< Only in a manifest.
  encoded = 200,  ///< Not ONNX's: the bytes of any other value. See onnx/encoded_value.hpp.
};

}  // namespace covey
