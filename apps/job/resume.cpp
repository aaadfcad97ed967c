#include "apps/job/resume.hpp"

#include <toml++/toml.h>

#include <array>
#include <fstream>
#include <sstream>

#include "apps/job/document.hpp"
#include "apps/job/script_keys.hpp"
#include "apps/json.hpp"
#include "apps/terminal.hpp"
#include "apps/text_file.hpp"
#include "core/train/graph_manifest.hpp"

namespace covey {
namespace {

/// A checkpoint's arrays would mean something else if one of these changed. Keys may be added: a
/// checkpoint is compared only on those that it, or the job beside it, has a value for.
constexpr std::array lasting_keys{
    "seed",          "data.task",          "data.target",       "data.ignore",
    "data.length",   "data.resize",        "data.letterbox",    "data.channels",
    "data.mean",     "data.std",           "model.initialise",  "optimizer.name",
    "strategy.name", "strategy.monitor",   "strategy.compress", "strategy.compress_download",
    "data.types",    "data.class_weights", "privacy.secure",    "privacy.clip"};

/// With the model's source, these decide its manifest.
constexpr std::array manifest_keys{"model.classes", "model.hidden", "model.freeze",
                                   "model.freeze_statistics"};

constexpr auto unset = "unset";

job_identity values_of(const std::string& text, std::span<const char* const> keys) try {
  const auto job = toml::parse(text);
  job_identity values;
  for (const auto* key : keys) {
    std::ostringstream value;
    value << job.at_path(key);
    values[key] = value.str().empty() ? unset : value.str();
  }
  return values;
} catch (const toml::parse_error& error) {
  throw input_error("cannot read the run's job.toml: {}", error.description());
}

}  // namespace

job_identity identity_of(const std::string& resolved) { return values_of(resolved, lasting_keys); }

void keep_round_rule(training_job& job) {
  if (job.resumed.value().state.identity.contains(round_rule_key)) return;
  job.rounds.limits_rounds = false;
  job.checkpoints.identity.erase(round_rule_key);
}

void require_same_job(const training_job& job, const std::string& resolved,
                      const std::string& earlier) {
  const auto& [file, saved] = job.resumed.value();
  const auto require = [&, &file = file](const auto& key, const auto& then, const auto& now) {
    if (then == now) return;
    throw input_error(
        "cannot resume from {}: its {} is {}, but this job's is {}; choose another --out",
        file.string(), key, then, now);
  };
  const auto stored = saved.identity.contains("model") ? saved.identity.at("model") : unset;
  if (job.script || stored == script_source) {
    require("model", stored, job.script ? script_source : job.model.request.name);
  }
  const auto identity = identity_of(resolved);
  for (const std::string key : lasting_keys) {
    const auto& value = identity.at(key);
    if (saved.identity.contains(key)) {
      require(key, saved.identity.at(key), value);
    } else if (const auto then = identity_of(earlier).at(key); then != unset) {
      require(key, then, value);
    }
  }

  if (job.script) return;  // Each script's model is compared with the checkpoint's as it joins.
  const auto model = job.model_for({});
  const auto described = describe(model);
  const auto without_structure = [](const std::string& text) {
    return text.substr(0, text.find(", structure")) + ')';
  };
  require("model", without_structure(stored), without_structure(described));
  if (!saved.manifest.tensors.empty()) {
    if (const auto found = first_difference(saved.manifest, manifest_of(model.network()))) {
      throw input_error("cannot resume from {}: its model has {}; choose another --out",
                        file.string(), *found);
    }
  } else if (stored != described) {
    // Either the importer has changed since covey 0.1, which does no harm, or the job has.
    const auto then = values_of(earlier, manifest_keys);
    for (const auto& [key, value] : values_of(resolved, manifest_keys)) {
      require(key, then.at(key), value);
    }
  }
}

std::string job_to_resume(const std::filesystem::path& folder,
                          const std::vector<std::string>& overrides, bool has_command) {
  if (std::error_code ignored; exists(folder / "job.toml", ignored)) {
    if (read_job_document(folder / "job.toml", {}).contains("infer") &&
        exists(folder / "summary.json") && stored_steps(folder) == 0) {
      throw input_error("cannot resume: {} holds the results of covey infer", folder.string());
    }
    return folder / "job.toml";
  }
  const auto given = read_job_document("", overrides);
  if (has_command || given["model"]["source"] || given["data"]["source"]) return "";
  throw input_error("cannot resume: {} holds no job.toml; check --out, or name the job's file",
                    folder.string());
}

void find_checkpoint(training_job& job, const std::string& resolved) {
  const auto& folder = job.checkpoints.folder;
  job.resumed = newest_checkpoint(folder, warn);
  if (!job.resumed) return;
  const auto earlier = folder.parent_path() / "job.toml";
  require_same_job(job, resolved, exists(earlier) ? read_text_file(earlier, "TOML") : "");
  keep_round_rule(job);
  job.data.stable_holdout = job.resumed->state.identity.contains(holdout_key);
  say(fmt::format("Resuming from step {}.", format_count(job.resumed->state.committed.step)));
  if (job.stop.steps && *job.stop.steps < job.resumed->state.committed.step)
    warn("the run is past stop.steps already, so it takes no further step");
}

void require_nothing_to_lose(const std::filesystem::path& folder, const std::string& resolved) {
  for (const auto* name : {"model.onnx", "best.onnx", "model.safetensors", "summary.json"}) {
    if (!exists(folder / name)) continue;
    throw input_error(
        "cannot resume: {} has no sound checkpoint, and starting again would replace its {}; to "
        "train on from a model, give it as model.source and choose another --out",
        folder.string(), name);
  }
  if (const auto file = folder / "job.toml"; exists(file)) {
    const auto earlier = read_text_file(file, "TOML");
    constexpr std::array sources{"model.source", "data.source", "infer.placement"};
    for (const auto keys : {std::span<const char* const>(sources), {lasting_keys}}) {
      const auto now = values_of(resolved, keys);
      for (const auto& [key, then] : values_of(earlier, keys)) {
        // The file may be the user's own, which leaves out defaults and has relative paths.
        if (then == unset || then == now.at(key) ||
            (key.ends_with("source") && !exists(folder / "metrics.jsonl")))
          continue;
        throw input_error(
            "cannot resume: the job in {} has {} = {}, but this one {}; choose another --out",
            folder.string(), key, then, now.at(key));
      }
    }
  }
  say("There is no checkpoint, so the run starts from the start.");
}

std::uint64_t stored_steps(const std::filesystem::path& folder) {
  const auto summary = json::parse(std::ifstream(folder / "summary.json"), nullptr, false);
  const bool has_steps = summary.is_object() && summary.value("steps", json()).is_number_unsigned();
  return has_steps ? summary.at("steps").get<std::uint64_t>() : 0;
}

}  // namespace covey
