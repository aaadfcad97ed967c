#include "apps/job/resume.hpp"

#include <toml++/toml.h>

#include <array>
#include <sstream>

#include "apps/job/script_keys.hpp"
#include "core/train/graph_manifest.hpp"

namespace covey {
namespace {

/// A checkpoint's arrays would mean something else if one of these changed. Keys may be added: a
/// checkpoint is compared only on those that it, or the job beside it, has a value for.
constexpr std::array lasting_keys{
    "seed",          "data.task",        "data.target",       "data.ignore",
    "data.length",   "data.resize",      "data.letterbox",    "data.channels",
    "data.mean",     "data.std",         "model.initialise",  "optimizer.name",
    "strategy.name", "strategy.monitor", "strategy.compress", "strategy.compress_download"};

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

}  // namespace covey
