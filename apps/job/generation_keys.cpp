#include "apps/job/generation_keys.hpp"

#include <algorithm>

#include "apps/job/document.hpp"
#include "apps/job/section.hpp"
#include "core/formats/folder.hpp"
#include "core/resources.hpp"

namespace covey {
namespace {

/// Decoding is limited by memory, which more threads than this seldom read faster.
constexpr unsigned most_default_threads = 8;

constexpr double longest_context = 1 << 24;
constexpr double most_sequences = 256;

/// These keys speak of operators and items, which a language model's stages do not have.
void refuse_keys_for_tensors(const toml::table& document, std::size_t layers) {
  const auto infer = document["infer"];
  for (const auto* key : {"input", "source_node"}) {
    if (infer[key]) throw input_error("infer.{} does not apply to generating text", key);
  }
  if (infer["placement"] == "replicate")
    throw input_error("a language model cannot be replicated; choose another infer.placement");
  if (const auto* cuts = infer["placement"].as_array();
      cuts != nullptr && !cuts->empty() && cuts->back().value_or(0U) >= layers)
    throw input_error("infer.placement cuts before layer {}, but the layers are 0 to {}",
                      cuts->back().value_or(0U), layers - 1);
  const auto* nodes = document["node"].as_array();
  if (nodes != nullptr &&
      std::ranges::any_of(*nodes, [](const toml::node& node) { return !!node.at_path("pin"); }))
    throw input_error(
        "a language model's layers cannot be pinned; list its cuts in infer.placement");
}

void use_this_machine(toml::table& document) {
  if (document.contains("node") || document["cluster"]["workers"]) return;
  document.insert("cluster", toml::table());
  auto* cluster = document["cluster"].as_table();
  if (cluster == nullptr || cluster->contains("launch")) return;
  cluster->insert("workers", 1);
  cluster->insert("threads", std::min(usable_cores(), most_default_threads));
}

std::optional<std::filesystem::path> source_in(const toml::table& document) {
  const auto* source = document.at_path("model.source").as_string();
  return source != nullptr ? std::optional(absolute_path(*source, source->get())) : std::nullopt;
}

/// A name like OWNER/MODEL, or a download that has not been converted. Either is told of covey
/// convert.
bool resembles_hub_model(const std::optional<std::filesystem::path>& source) {
  std::error_code absent;
  if (!source || extension_of(*source) == ".onnx" || exists(*source / "model.onnx", absent))
    return false;
  return exists(*source / "config.json", absent) || !exists(source->parent_path(), absent);
}

}  // namespace

std::optional<std::filesystem::path> language_folder(const toml::table& document) {
  const auto source = source_in(document);
  return source && holds_language_model(*source) ? source : std::nullopt;
}

void open_language_model(toml::table& document, model_use use, inference_job& request) {
  if (use == model_use::tensors) return;
  const bool is_required = use == model_use::one_text || document.contains("generate") ||
                           resembles_hub_model(source_in(document));
  const auto folder = is_required ? source_in(document) : language_folder(document);
  if (!folder && is_required)
    throw input_error("model.source is missing: it names a language model's folder");
  if (!folder) return;
  try {
    const auto model = std::make_shared<decoder_model>(*folder);
    refuse_keys_for_tensors(document, model->outline().chain.layers.size());
    request.language =
        std::make_shared<language_model>(language_model{std::make_shared<tokenizer>(*folder)});
    request.job.generation = generation_job{model};
    use_this_machine(document);
  } catch (const input_error& error) {
    if (is_required) throw;
    request.warnings.push_back(fmt::format(
        "the model is run on tensors alone, without OpenAI's routes: {}", error.what()));
  }
}

void read_generation(const section& job, model_use use, inference_job& request) {
  if (!request.job.generation) {
    if (job.has("generate"))
      request.warnings.emplace_back("[generate] has no effect on covey infer");
    return;
  }
  auto& [model, rules, sequences] = *request.job.generation;
  const auto& folder = model->folder();
  const auto keys = job.table("generate");
  const auto own = static_cast<std::size_t>(folder.context);
  const auto most = own > 0 ? own : static_cast<std::size_t>(longest_context);
  rules.context =
      keys.count("context", {2, static_cast<double>(most)}, std::min(most, rules.context));
  rules.concurrency = keys.count("concurrency", {1, most_sequences},
                                 use == model_use::one_text ? 1 : rules.concurrency);
  rules.batch = keys.count("batch", {1, most_sequences}, rules.concurrency);
  rules.objective = keys.choice("objective", {"throughput", "latency"}, rules.objective);
  keys.only_if(model->outline().appends_in_place, {"batch"}, "a model with GroupQueryAttention");
  if (!model->outline().appends_in_place) rules.batch = 1;

  request.language = std::make_shared<language_model>(
      language_model{request.language->words, sequences, rules.context, own, folder.vocabulary});
  const auto name = std::filesystem::canonical(folder.path).filename().string();
  request.language_name =
      job.has("serve") && job.table("serve").has("name") ? request.served_name : name;
  request.seed = job.count("seed", non_negative);
}

}  // namespace covey
