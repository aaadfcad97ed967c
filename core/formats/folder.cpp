#include "core/formats/folder.hpp"

#include <algorithm>
#include <array>
#include <system_error>

#include "core/error.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

constexpr std::array picture_extensions{".jpg", ".jpeg", ".jpe",  ".jfif", ".png",  ".bmp", ".gif",
                                        ".tif", ".tiff", ".webp", ".heic", ".avif", ".ppm", ".pgm"};

bool is_ignored(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

/// Returns strings, since a path takes several times their memory and a folder may have a million.
std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    if (auto name = at->path().filename().string(); !is_ignored(name))
      names.push_back(std::move(name));
  }
  if (error) throw input_error("{}: cannot be read: {}", folder.string(), error.message());
  std::ranges::sort(names);
  return names;
}

void collect(const fs::path& folder, std::vector<fs::path>& above,
             std::vector<std::string>& found) {
  std::error_code ignored;
  auto real = fs::canonical(folder, ignored);
  if (std::ranges::count(above, real) > 0) return;  // A link back up the tree.
  above.push_back(std::move(real));
  for (const auto& name : names_in(folder)) {
    const auto entry = folder / name;
    if (fs::is_directory(entry, ignored)) {
      collect(entry, above, found);
    } else if (is_named_as_picture(entry)) {
      found.push_back(entry.string());
    }
  }
  above.pop_back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (auto& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string extension_of(const fs::path& file) { return lower_case(file.extension().string()); }

std::string as_file_name(std::string tensor_name) {
  for (const char mark : {'/', ':'}) std::ranges::replace(tensor_name, mark, '_');
  return tensor_name;
}

void require_source(const std::string& source) {
  std::error_code error;
  if (source.find("://") != std::string::npos || fs::exists(source, error)) return;
  throw input_error("{}: {}", source, error ? error.message() : "no such file or folder");
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  for (const auto& name : names_in(folder)) entries.push_back(folder / name);
  return entries;
}

std::vector<std::string> pictures_in(const fs::path& folder) {
  std::vector<fs::path> above;
  std::vector<std::string> found;
  collect(folder, above, found);
  return found;
}

bool is_named_as_picture(const fs::path& file) {
  return std::ranges::count(picture_extensions, extension_of(file)) > 0;
}

}  // namespace covey
