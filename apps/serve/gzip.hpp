#pragma once

#include <functional>
#include <optional>
#include <string>

namespace covey {

std::string gzip(std::string bytes);

/// Takes gzip's or zlib's format, and returns nothing for damaged bytes. `grew` hears the
/// result's size so far, and may throw.
std::optional<std::string> gunzip(std::string bytes, const std::function<void(std::size_t)>& grew);

}  // namespace covey
