#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "tests/support/scratch_folder.hpp"

namespace covey::testing {

/// Runs Python with these arguments, and returns what it printed.
std::string python(std::initializer_list<std::string> arguments);

/// A folder that a Python script has filled, so that the files are NumPy's and Pillow's own.
class written_files {
public:
  /// The script's path starts at the project's root.
  explicit written_files(const std::string& script);

  std::string operator/(std::string_view name) const { return folder_ / name; }

private:
  scratch_folder folder_;
};

/// `work` must throw an input_error whose message has all of `phrases`.
void expect_refusal(const std::function<void()>& work,
                    std::initializer_list<std::string_view> phrases);

}  // namespace covey::testing
