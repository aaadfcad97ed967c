#include "core/generate/model_folder.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Empty if there is no such file.
json settings_in(const fs::path& file) try {
  std::ifstream in(file);
  auto settings = in ? json::parse(in) : json::object();
  if (!settings.is_object()) throw input_error("{} holds no JSON object", file.string());
  return settings;
} catch (const json::exception& error) {
  throw input_error("{} is damaged: {}", file.string(), error.what());
}

/// The first of the keys that is set.
std::int64_t size_in(const json& settings, std::initializer_list<const char*> keys) {
  for (const auto* key : keys) {
    if (!settings.contains(key) || settings[key].is_null()) continue;
    if (settings[key].is_number_unsigned() && settings[key] <= INT32_MAX) return settings[key];
    throw input_error("the model's settings give {} as {}, which is no size", key,
                      settings[key].dump());
  }
  return 0;
}

void add_end_tokens(const json& settings, std::vector<token_id>& tokens) {
  // A number iterates as a list of one.
  for (const auto& token : settings.value("eos_token_id", json())) tokens.push_back(token);
}

}  // namespace

bool holds_language_model(const fs::path& folder) {
  std::error_code absent;
  return fs::exists(folder / "genai_config.json", absent) ||
         fs::exists(folder / "tokenizer.json", absent);
}

model_folder read_model_folder(const fs::path& folder) try {
  if (!holds_language_model(folder)) {
    throw input_error(
        "{} is no folder with a language model and its tokenizer.json; covey convert makes one "
        "from a Hugging Face name",
        folder.string());
  }
  // The builder's settings and Hugging Face's have the same names, but for the context.
  auto settings = settings_in(folder / "config.json");
  const auto built = settings_in(folder / "genai_config.json").value("model", json::object());
  settings.update(built);
  settings.update(built.value("decoder", json::object()));

  model_folder read{folder, folder / settings.value("filename", "model.onnx")};
  if (!fs::exists(read.model_file) && fs::exists(folder / "onnx/model.onnx"))
    read.model_file = folder / "onnx/model.onnx";
  if (!fs::exists(read.model_file)) {
    throw input_error("{} is missing; covey convert makes it from a model of Hugging Face's",
                      read.model_file.string());
  }
  read.context = size_in(settings, {"context_length", "max_position_embeddings", "n_positions"});
  read.vocabulary = size_in(settings, {"vocab_size"});
  read.hidden_size = size_in(settings, {"hidden_size", "n_embd", "d_model"});
  read.heads = size_in(settings, {"num_attention_heads", "n_head"});
  read.head_size = size_in(settings, {"head_size", "head_dim"});
  if (read.vocabulary == 0 || read.hidden_size == 0 || read.heads == 0) {
    throw input_error(
        "{} needs a genai_config.json or a config.json that gives vocab_size, "
        "hidden_size and num_attention_heads",
        folder.string());
  }
  if (read.head_size == 0) read.head_size = read.hidden_size / read.heads;
  add_end_tokens(settings, read.end_tokens);
  add_end_tokens(settings_in(folder / "generation_config.json"), read.end_tokens);
  return read;
} catch (const json::exception& error) {
  throw input_error("the settings in {} are damaged: {}", folder.string(), error.what());
}

}  // namespace covey
