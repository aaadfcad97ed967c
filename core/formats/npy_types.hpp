#pragma once

#include <array>
#include <string_view>

#include "core/formats/tensor_value.hpp"

namespace covey {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct npy_type {
  element_type type;
  std::string_view code;  ///< Follows the byte order in a header's `descr`.
};

inline constexpr std::array npy_types{
    npy_type{element_type::float16, "f2"}, npy_type{element_type::float32, "f4"},
    npy_type{element_type::float64, "f8"}, npy_type{element_type::int8, "i1"},
    npy_type{element_type::int16, "i2"},   npy_type{element_type::int32, "i4"},
    npy_type{element_type::int64, "i8"},   npy_type{element_type::uint8, "u1"},
    npy_type{element_type::uint16, "u2"},  npy_type{element_type::uint32, "u4"},
    npy_type{element_type::uint64, "u8"},  npy_type{element_type::boolean, "b1"},
};

}  // namespace covey
