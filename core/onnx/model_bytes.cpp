#include "core/onnx/model_bytes.hpp"

#include <algorithm>

#include "core/onnx/package.hpp"

namespace covey {

std::shared_ptr<const std::string> read_model_file(const std::filesystem::path& file,
                                                   std::uint64_t limit) try {
  const auto opened = open_model_file(file);
  const auto package = make_package(opened.model, opened.weights);
  if (package->size() <= limit) {
    if (auto bytes = with_weights_inside(file, limit))
      return std::make_shared<const std::string>(std::move(*bytes));
  }
  // A package has no doc strings, so it may need padding to be longer than the limit.
  std::string bytes(std::max(package->size(), limit + 1), '\0');
  package->read(0, std::as_writable_bytes(std::span(bytes)).first(package->size()));
  return std::make_shared<const std::string>(std::move(bytes));
} catch (const damaged_model& error) {
  throw error.about(file.string());
}

}  // namespace covey
