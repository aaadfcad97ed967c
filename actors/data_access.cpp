#include "actors/data_access.hpp"

#include <algorithm>
#include <filesystem>

namespace covey {
namespace {

namespace fs = std::filesystem;

bool leads_into(const fs::path& source, const fs::path& place) {
  std::error_code error;
  const auto outer = fs::canonical(place, error);
  if (error) return false;
  const auto inner = fs::weakly_canonical(source, error);
  return !error && std::ranges::mismatch(outer, inner).in1 == outer.end();
}

}  // namespace

bool is_allowed(const std::string& source, const std::vector<std::string>& allowed) {
  // The system would read a path only up to its first zero byte.
  const bool is_path = source.starts_with('/') && source.find('\0') == std::string::npos;
  return std::ranges::any_of(allowed, [&](const std::string& place) {
    return source == place || (is_path && leads_into(source, place));
  });
}

}  // namespace covey
