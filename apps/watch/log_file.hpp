#pragma once

#include <optional>
#include <system_error>
#include <utility>

#include "apps/terminal.hpp"
#include "core/formats/append_file.hpp"

namespace covey {

/// A log is not worth the failure of a run: a record that cannot be written is dropped, with one
/// warning.
class log_file {
public:
  explicit log_file(std::filesystem::path path) : path_(std::move(path)) {}

  void append(std::string_view record) try {
    if (!file_) file_.emplace(path_);
    file_->append(record);
  } catch (const std::system_error& error) {
    if (!std::exchange(warned_, true))
      warn(std::string(error.what()) + "; the log will have a gap");
  }

private:
  std::filesystem::path path_;
  std::optional<append_file> file_;
  bool warned_ = false;
};

}  // namespace covey
