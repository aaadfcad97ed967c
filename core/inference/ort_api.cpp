#include "core/inference/ort_api.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>

namespace covey::ort {
namespace {

const OrtApi& load_api() {
  void* library = dlopen("libonnxruntime.so.1", RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "OrtGetApiBase") : nullptr;
  if (entry == nullptr)
    throw std::runtime_error(fmt::format("cannot load ONNX Runtime: {}", dlerror()));
  const auto& base = *reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  const auto* api = base.GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    throw std::runtime_error(fmt::format("ONNX Runtime is version {}, but covey was built for 1.{}",
                                         base.GetVersionString(), ORT_API_VERSION));
  }
  return *api;
}

/// Drops each `/path/to/file.cc:12 signature(...) ` that ONNX Runtime puts before a reason.
std::string without_source_locations(std::string text) {
  for (const std::string_view suffix : {".cc:", ".h:"}) {
    for (auto at = text.find(suffix); at != std::string::npos; at = text.find(suffix)) {
      const auto start = text.find_last_of(" \n", at) + 1;
      auto end = text.find_first_of("(\n", at);
      for (int depth = 0; end < text.size(); ++end) {
        depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0;
        if (depth == 0) break;
      }
      if (end >= text.size()) break;
      end += text.compare(end + 1, 7, " const ") == 0 ? 7 : 1;
      text.erase(start, std::min(text.find_first_not_of(' ', end), text.size()) - start);
    }
  }
  std::ranges::replace(text, '\n', ' ');
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

}  // namespace

const OrtApi& api() {
  static const auto& loaded = load_api();
  return loaded;
}

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const std::string reason = api().GetErrorMessage(status);
  api().ReleaseStatus(status);
  throw onnxruntime_error(without_source_locations(reason));
}

}  // namespace covey::ort
