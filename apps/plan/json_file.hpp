#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace covey {

/// Throws `input_error`, with the file and the cause, unless the file is JSON whose numbers
/// are finite and whose objects have no key twice.
nlohmann::json read_json_file(const std::string& file);

/// "a number", "a list", "null".
std::string type_of(const nlohmann::json& value);

/// Throws `input_error`, which begins with `place`, unless the value is an object with all the
/// required keys and no unknown one.
void check_keys(const std::string& place, const nlohmann::json& value,
                const std::vector<std::string>& required,
                const std::vector<std::string>& optional = {});

}  // namespace covey
