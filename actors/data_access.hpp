#pragma once

#include <string>
#include <vector>

namespace covey {

/// Whether `source` is one of `allowed`, or an absolute path that leads into one of them once links
/// and `..` are followed.
bool is_allowed(const std::string& source, const std::vector<std::string>& allowed);

}  // namespace covey
