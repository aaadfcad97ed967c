#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/options.hpp"
#include "core/data/stored_data.hpp"

namespace covey {

enum class part_name : std::uint8_t { train, test, unnamed };

/// The files of one part of a data set.
struct part_files {
  std::vector<std::filesystem::path> paths;
  std::vector<std::string> members;  ///< Of an archive.

  bool operator==(const part_files&) const = default;
};

/// Each function throws an `input_error` that names the file and the cause.
struct data_format {
  /// Empty where the file or folder is of another format, or lacks that part.
  std::optional<part_files> (*find)(const std::filesystem::path& place, part_name part);

  /// Of the options, it uses only the task, the target, the ignored columns, the length and how to
  /// read a table.
  stored_data (*read)(const part_files& files, const data_options& options);

  /// Refuses parts that do not belong together, where the format can tell.
  void (*check_pair)(const part_files& train, const part_files& test) = nullptr;
};

extern const data_format idx_format;
extern const data_format cifar_format;
extern const data_format numpy_format;
extern const data_format picture_folder_format;
extern const data_format table_format;
extern const data_format text_format;

/// The words that name a part, best first. For the unnamed part, the empty word.
std::vector<std::string> words_for(part_name part);

/// For formats with one file to a part: the file itself, or a folder's train.EXT, test.EXT or only
/// file of the kind. A last ".gz" is ignored.
std::optional<part_files> find_file(const std::filesystem::path& place, part_name part,
                                    std::initializer_list<std::string_view> extensions);
std::optional<part_files> find_file(
    const std::filesystem::path& place, part_name part,
    const std::function<bool(const std::filesystem::path&)>& is_of_format);

}  // namespace covey
