#include "core/data/format.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/formats/folder.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

fs::path unpacked_name(const fs::path& file) {
  return extension_of(file) == ".gz" ? file.stem() : file.filename();
}

bool has_extension(const fs::path& file, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, extension_of(unpacked_name(file))) > 0;
}

bool is_named(const fs::path& file, const std::string& word) {
  const auto stem = lower_case(unpacked_name(file).stem().string());
  return stem == word || stem.ends_with("_" + word) || stem.ends_with("-" + word);
}

}  // namespace

std::vector<std::string> words_for(part_name part) {
  if (part == part_name::train) return {"train", "training"};
  if (part == part_name::test) return {"test", "testing", "val", "valid", "validation"};
  return {""};
}

std::optional<part_files> find_file(const fs::path& place, part_name part,
                                    std::initializer_list<std::string_view> extensions) {
  return find_file(place, part,
                   [&](const fs::path& file) { return has_extension(file, extensions); });
}

std::optional<part_files> find_file(const fs::path& place, part_name part,
                                    const std::function<bool(const fs::path&)>& is_of_format) {
  if (!fs::is_directory(place)) {
    if (part != part_name::unnamed || !is_of_format(place)) return {};
    return part_files{{place}};
  }
  for (const auto& word : words_for(part)) {
    auto files = entries_of(place);
    std::erase_if(files, [&](const fs::path& file) {
      // Excel keeps a lock file beside a workbook that is open.
      return !is_of_format(file) || file.filename().string().starts_with("~$") ||
             is_named(file, "readme") || !(word.empty() || is_named(file, word));
    });
    if (files.size() > 1) {
      throw input_error("{}: ambiguous: cannot choose between {} and {}; name one file instead",
                        place.string(), files[0].filename().string(), files[1].filename().string());
    }
    if (!files.empty()) return part_files{files};
  }
  return {};
}

}  // namespace covey
