#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "core/error.hpp"
#include "fuzz/target.hpp"

namespace covey::fuzz {
namespace {

namespace fs = std::filesystem;

struct scratch {
  scratch() { require(mkdtemp(path.data()) != nullptr, "a temporary folder can be made"); }
  ~scratch() { fs::remove_all(path); }

  std::string path = fs::temp_directory_path() / "covey-fuzz-XXXXXX";
};

}  // namespace

std::string text_of(bytes content) {
  return {reinterpret_cast<const char*>(content.data()), content.size()};
}

fs::path as_file(std::string_view name, bytes content) {
  static const scratch folder;
  auto file = fs::path(folder.path) / name;
  fs::remove(file);  // Some file systems write a file out when it is truncated.
  std::ofstream(file, std::ios::binary) << text_of(content);
  return file;
}

std::string content_of(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

unsigned take_byte(bytes& input) {
  if (input.empty()) return 0;
  const auto first = std::to_integer<unsigned>(input.front());
  input = input.subspan(1);
  return first;
}

void require(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

}  // namespace covey::fuzz

/// Puts the seeds into the corpus, if the last argument is one.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const std::filesystem::path corpus = (*arguments)[*count - 1];
  if (!is_directory(corpus)) return 0;
  int number = 0;
  for (const auto& seed : covey::fuzz::seeds()) {
    covey::fuzz::consume(std::as_bytes(std::span(seed)));
    std::ofstream(corpus / fmt::format("seed-{}", ++number), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    covey::fuzz::consume(std::as_bytes(std::span(data, size)));
  } catch (const covey::input_error&) {
    return 0;
  } catch (const covey::protocol_error&) {
    return 0;
  }
  return 0;
}
