#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace covey::fuzz {

using bytes = std::span<const std::byte>;

// Each target defines these two.

/// Valid inputs to start from. None may be refused.
std::vector<std::string> seeds();

/// To refuse the input is to throw `input_error` or `protocol_error`. Any other end is a finding.
void consume(bytes input);

// The driver defines the rest.

std::string text_of(bytes content);

/// Writes a file in a folder that lasts as long as the process.
std::filesystem::path as_file(std::string_view name, bytes content);

std::string content_of(const std::filesystem::path& file);

/// Removes the first byte and returns it, or zero if there is none.
unsigned take_byte(bytes& input);

/// Ends the process unless the condition holds.
void require(bool holds, std::string_view promise);

}  // namespace covey::fuzz
