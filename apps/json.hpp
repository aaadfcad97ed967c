#pragma once

#include <nlohmann/json.hpp>

namespace covey {

/// Fields keep their order.
using json = nlohmann::ordered_json;

/// Names come from files and from other machines, so bytes that are no UTF-8 are replaced.
inline std::string json_text(const json& value, int indent = -1) {
  return value.dump(indent, ' ', false, json::error_handler_t::replace);
}

}  // namespace covey
