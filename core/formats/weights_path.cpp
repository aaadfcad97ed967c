#include "core/formats/weights_path.hpp"

#include <algorithm>

namespace covey {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& folder, const fs::path& file) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

std::optional<fs::path> weights_path(const fs::path& model, const std::string& location) {
  const auto folder = fs::canonical(fs::absolute(model).parent_path());
  std::error_code error;
  auto file = fs::weakly_canonical(folder / location, error);
  if (error || fs::path(location).is_absolute()) return std::nullopt;
  // A download cache links both the model and its weights into one other folder.
  const bool beside_real_model = lies_in(folder, (folder / location).lexically_normal()) &&
                                 file.parent_path() == fs::canonical(model).parent_path();
  if (!lies_in(folder, file) && !beside_real_model) return std::nullopt;
  return file;
}

}  // namespace covey
