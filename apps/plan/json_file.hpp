#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace covey {

/// Throws `input_error`, with the file and the cause, unless the file is UTF-8 JSON whose numbers
/// are finite and whose objects have no key twice.
nlohmann::json read_json_file(const std::string& file);

}  // namespace covey
