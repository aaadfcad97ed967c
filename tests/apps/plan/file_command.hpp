#pragma once

#include <boost/test/unit_test.hpp>
#include <iostream>
#include <sstream>
#include <string>

#include "apps/plan/commands.hpp"
#include "core/error.hpp"
#include "tests/support/scratch_folder.hpp"

namespace covey::testing {

inline bool has(const std::string& text, std::string_view part) {
  return text.find(part) != text.npos;
}

inline std::string with_change(std::string_view original, std::string_view from,
                               std::string_view to) {
  std::string text(original);
  return text.replace(text.find(from), from.size(), to);
}

/// A fixture that runs a command on a problem file.
template <int (*Command)(const plan_arguments&)>
struct file_command {
  scratch_folder folder;

  /// What the command prints, or its refusal.
  static std::string outcome(const plan_arguments& arguments) {
    std::ostringstream out;
    auto* original = std::cout.rdbuf(out.rdbuf());
    try {
      Command(arguments);
    } catch (const input_error& error) {
      out << "error: " << error.what();
    }
    std::cout.rdbuf(original);
    return out.str();
  }

  std::string run(std::string_view content, bool json = true) const {
    return outcome({folder.write("problem.json", content), json});
  }

  void refuses(std::string_view content, std::string_view cause) const {
    BOOST_TEST(run(content) == "error: " + (folder / "problem.json").string() + std::string(cause));
  }
};

}  // namespace covey::testing
