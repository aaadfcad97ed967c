#pragma once

#include <cstdint>
#include <filesystem>

// What this process may use of its machine. Both heed its control group and those above it, in
// version 1 and 2. `root` stands for "/".

namespace covey {

/// Bytes that could still be allocated; zero if unknown.
std::uint64_t free_memory(const std::filesystem::path& root = "/");

/// At least one. A quota is rounded up.
unsigned usable_cores(const std::filesystem::path& root = "/");

}  // namespace covey
