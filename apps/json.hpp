#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <ostream>

namespace covey {

/// Fields keep their order.
using json = nlohmann::ordered_json;

/// Names come from files and from other machines, so bytes that are no UTF-8 are replaced.
inline std::string json_text(const json& value, int indent = -1) {
  return value.dump(indent, ' ', false, json::error_handler_t::replace);
}

template <class T>
json or_null(const std::optional<T>& value) {
  return value ? json(*value) : json();
}

/// Writes and flushes one line. Throws `std::system_error`, which names the stream as `what`.
inline void write_json_line(std::ostream& out, const json& value, std::string_view what) {
  out << json_text(value) << '\n' << std::flush;
  if (!out) throw fmt::system_error(errno, "cannot write {}", what);
}

}  // namespace covey
