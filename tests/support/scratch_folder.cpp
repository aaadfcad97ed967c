#include "tests/support/scratch_folder.hpp"

#include <cstdlib>
#include <fstream>
#include <string>
#include <system_error>

namespace covey::testing {

scratch_folder::scratch_folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "covey-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  path_ = pattern;
}

scratch_folder::~scratch_folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path scratch_folder::write(std::string_view name, std::string_view content) const {
  auto file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

}  // namespace covey::testing
