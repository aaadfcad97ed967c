#pragma once

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "core/error.hpp"

// A tree of JSON takes tens of times its text, so tensors are read from the text itself.
namespace covey {

/// The request's tree. Each list under the key "data" is left out, and has in its place the list of
/// the offsets at which it starts and ends. Throws `input_error`, also for a tree that is very deep
/// or large.
nlohmann::json outline_of_request(std::string_view text);

/// Calls a RapidJSON handler, which gets numbers as text, and may throw.
template <class Handler>
void read_json(rapidjson::MemoryStream& text, Handler& handler) {
  constexpr auto flags =
      rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseValidateEncodingFlag;
  const auto result = rapidjson::Reader().Parse<flags>(text, handler);
  if (result.IsError() || text.Tell() < text.size_) {
    throw input_error(
        "the request is not valid JSON at byte {}: {}",
        result.IsError() ? result.Offset() : text.Tell(),
        result.IsError() ? rapidjson::GetParseError_En(result.Code()) : "It has a zero byte.");
  }
}

}  // namespace covey
