#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace covey {

std::string lower_case(std::string_view text);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& file);

/// A tensor's name with "_" for each "/" and ":", which a file's name may not have.
std::string as_file_name(std::string tensor_name);

/// Throws `input_error` unless the source is a URL, or a file or folder that exists.
void require_source(const std::string& source);

/// Sorted, without hidden entries and those that operating systems leave behind. Throws
/// `input_error` for a folder that cannot be listed.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

/// The files at any depth that are named as pictures, sorted. That includes formats which cannot be
/// decoded, so that they are reported and not lost.
std::vector<std::string> pictures_in(const std::filesystem::path& folder);

bool is_named_as_picture(const std::filesystem::path& file);

}  // namespace covey
