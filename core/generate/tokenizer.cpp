#include "core/generate/tokenizer.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fstream>

#include <nlohmann/json.hpp>
#include "core/error.hpp"
#include "core/inference/ort_api.hpp"
#include "core/onnx/package.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

/// The makers' wheel has no headers, so the few functions are declared where they are called.
/// Their objects are opaque pointers.
template <class Result, class... Args>
Result call_genai(const char* name, Args... args) {
  static void* const library = [] {
    ort::api();  // The library then finds ONNX Runtime loaded.
    return dlopen("libonnxruntime-genai.so.0", RTLD_NOW | RTLD_LOCAL);
  }();
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr)
    throw std::runtime_error(fmt::format("cannot load {} from libonnxruntime-genai.so", name));
  return reinterpret_cast<Result (*)(Args...)>(function)(args...);
}

/// For a function that returns an error, or null.
template <class... Args>
void try_genai(std::string_view what, const char* name, Args... args) {
  auto* error = call_genai<void*>(name, args...);
  if (error == nullptr) return;
  const std::string reason = call_genai<const char*>("OgaResultGetError", error);
  call_genai<void>("OgaDestroyResult", error);
  throw input_error("{}: {}", what, reason);
}

template <class... Args>
std::shared_ptr<void> make_genai(std::string_view what, const char* create, const char* destroy,
                                 Args... args) {
  void* object = nullptr;
  try_genai(what, create, args..., &object);
  return {object, [destroy](void* done) { call_genai<void>(destroy, done); }};
}

void refuse_nul(const std::string& text) {
  if (text.find('\0') != std::string::npos)
    throw input_error("the tokenizer refuses the prompt: it has a NUL character");
}

}  // namespace

tokenizer::tokenizer(const fs::path& folder) {
  for (const auto* name : {"tokenizer.json", "tokenizer_config.json"}) {
    if (!fs::exists(folder / name)) throw input_error("{} is missing", (folder / name).string());
  }
  // The library insists on a genai_config.json, which Optimum does not write, and of which a
  // tokenizer needs nothing.
  const package_folder view;
  std::ofstream(view.path() / "genai_config.json")
      << R"({"model": {"type": "decoder", "context_length": 1}})";
  for (const auto& entry : fs::directory_iterator(fs::absolute(folder))) {
    const auto link = view.path() / entry.path().filename();
    if (!fs::exists(link)) fs::create_symlink(entry.path(), link);
  }
  handle_ = make_genai("cannot read the tokenizer in " + folder.string(),
                       "OgaCreateTokenizerFromPath", "OgaDestroyTokenizer", view.path().c_str());
}

std::vector<token_id> tokenizer::encode(const std::string& text, bool adds_special_tokens) const {
  constexpr auto what = "the tokenizer refuses the prompt";
  refuse_nul(text);
  const std::scoped_lock lock(mutex_);
  const char* key = "add_special_tokens";
  const char* value = adds_special_tokens ? "true" : "false";
  try_genai(what, "OgaUpdateTokenizerOptions", handle_.get(), &key, &value, std::size_t{1});
  const auto sequences = make_genai(what, "OgaCreateSequences", "OgaDestroySequences");
  try_genai(what, "OgaTokenizerEncode", handle_.get(), text.c_str(), sequences.get());
  const auto* tokens =
      call_genai<const token_id*>("OgaSequencesGetSequenceData", sequences.get(), std::size_t{0});
  return {tokens, tokens + call_genai<std::size_t>("OgaSequencesGetSequenceCount", sequences.get(),
                                                   std::size_t{0})};
}

std::vector<token_id> tokenizer::encode_chat(const std::string& messages) const {
  // The template's result would end there.
  for (const auto& value : nlohmann::json::parse(messages).flatten()) {
    if (value.is_string()) refuse_nul(value.get_ref<const std::string&>());
  }
  std::unique_lock lock(mutex_);
  const char* none = nullptr;
  const char* made = nullptr;
  try_genai("the model's chat template cannot be applied", "OgaTokenizerApplyChatTemplate",
            handle_.get(), none, messages.c_str(), none, true, &made);
  const std::string text = made;
  call_genai<void>("OgaDestroyString", made);
  lock.unlock();
  return encode(text, false);  // The template has the special tokens.
}

std::function<std::string(token_id)> tokenizer::decoder() const {
  constexpr auto what = "the tokenizer cannot decode";
  const std::scoped_lock lock(mutex_);
  return [this, stream = make_genai(what, "OgaCreateTokenizerStream", "OgaDestroyTokenizerStream",
                                    handle_.get())](token_id token) {
    const std::scoped_lock decoding(mutex_);
    const char* text = nullptr;
    try_genai(what, "OgaTokenizerStreamDecode", stream.get(), token, &text);
    return std::string(text);
  };
}

}  // namespace covey
