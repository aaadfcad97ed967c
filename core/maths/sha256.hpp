#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace covey {

/// 64 lower-case digits, as `sha256sum` prints them.
std::string sha256_hex(std::span<const std::byte> bytes);

}  // namespace covey
