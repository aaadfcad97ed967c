#pragma once

#include <optional>
#include <string>

namespace covey {

std::string gzip(std::string bytes);

/// Takes gzip's or zlib's format, and returns nothing for damaged bytes. It stops early, with a
/// result that is longer than `limit`, if the whole would be.
std::optional<std::string> gunzip(std::string bytes, std::size_t limit);

}  // namespace covey
