#pragma once

#include <filesystem>
#include <string_view>

namespace covey {

/// A file that grows by whole records, with no buffer in between. So it ends in a whole record when
/// the disk fills or the process is killed. Failures are `std::system_error`s that name the file.
class append_file {
public:
  /// Creates the file if there is none.
  explicit append_file(std::filesystem::path file);
  append_file(const append_file&) = delete;
  append_file& operator=(const append_file&) = delete;
  ~append_file();

  /// Leaves the file as it was if it fails.
  void append(std::string_view record);

private:
  std::filesystem::path file_;
  int descriptor_;
};

}  // namespace covey
