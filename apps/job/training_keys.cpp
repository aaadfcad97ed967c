#include "apps/job/training_keys.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "apps/job/cluster_keys.hpp"
#include "apps/job/data_keys.hpp"
#include "apps/job/document.hpp"
#include "apps/job/privacy_keys.hpp"
#include "apps/job/resume.hpp"
#include "apps/job/script_keys.hpp"
#include "apps/job/section.hpp"
#include "apps/job/strategy_keys.hpp"
#include "core/data/source.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/graph/builtin.hpp"
#include "core/inference/onnx_model.hpp"

namespace covey {
namespace {

constexpr auto default_source = "fashion-mnist";

/// The defaults of a job on tables that names no model. They were tuned together.
constexpr auto table_recipe = R"(
model = {source = "mlp", hidden = [128, 64]}
optimizer = {name = "adamw", weight_decay = 0.1}
strategy = {name = "sync"}
stop = {metric = "loss", patience = 30, evaluate_every = 50}
)";

bool has_tables(const toml::table& job) {
  const auto is_table = [](const toml::node* source) {
    return source != nullptr && source->is_string() &&
           table_in(absolute_path(*source, source->value_or(std::string())));
  };
  const auto* nodes = job["node"].as_array();
  return job["data"]["target"] || is_table(job["data"]["source"].node()) ||
         (nodes != nullptr && std::ranges::any_of(*nodes, [&](const toml::node& node) {
            return is_table(node.at_path("data").node());
          }));
}

/// The job's own keys stay, and so does its own choice of a method.
void add_table_recipe(toml::table& job) {
  const bool has_optimizer = !!job["optimizer"]["name"];
  // Where every round spends privacy, one for each step would need too much noise.
  const bool has_strategy =
      job.contains("strategy") || job["privacy"]["epsilon"] || job["privacy"]["noise"];
  for (const auto& [name, defaults] : toml::parse(table_recipe)) {
    auto* own = job.emplace<toml::table>(name).first->second.as_table();
    if (own == nullptr || (name == "model" && own->contains("source")) ||
        (name == "optimizer" && has_optimizer) || (name == "strategy" && has_strategy))
      continue;
    for (const auto& [key, value] : *defaults.as_table()) own->insert(key, value);
  }
}

/// Whether covey has trained the job's model on tables that it prepared.
bool continues_table_model(const toml::table& job) try {
  const auto* source = job["model"]["source"].node();
  if (source == nullptr || !source->is_string()) return false;
  std::filesystem::path file = absolute_path(*source, source->value_or(std::string()));
  if (std::error_code unreadable; is_directory(file, unreadable)) file /= "model.onnx";
  return extension_of(file) == ".onnx" && !notes_in(onnx_model(file).metadata()).table.empty();
} catch (const input_error&) {
  return false;  // Opening the model will say why.
}

bool names_a_file(const section& keys) {
  if (!keys.has_text("source")) return false;
  const auto source = keys.text("source", "");
  if (std::ranges::count(builtin_model_names(), source) > 0) return false;
  std::error_code unreadable;
  return source.find_first_of("./") != std::string::npos ||
         (!source.empty() && std::filesystem::exists(keys.path("source").value_or(""), unreadable));
}

void read_model(const section& job, job_request& request) {
  const auto keys = job.table("model");
  auto& model = request.job.model.request;
  if (names_a_file(keys)) {
    std::filesystem::path file = keys.path("source").value_or("");
    if (std::error_code unreadable; is_directory(file, unreadable)) file /= "model.onnx";
    request.model_file = file;
    model.name = file.filename();
  } else {
    auto names = builtin_model_names();
    const std::size_t usual = std::ranges::find(names, "lenet5") - names.begin();
    names.insert(names.end(), {script_source, "FILE.onnx"});
    model.name = names[keys.choice("source", names, usual)];
  }
  model.classes = keys.count("classes", {1, 1 << 20}).value_or(0);
  model.hidden = keys.counts("hidden", {1, 1 << 20});
  if (!model.hidden.empty() && model.name != "mlp" && model.name != "char-lstm") {
    keys.refuse("hidden", "is for mlp and char-lstm only");
  }
  model.freeze = keys.texts("freeze");
  model.initialise = keys.flag("initialise", false) && request.model_file;
  keys.only_if(request.model_file.has_value(), {"initialise"}, "an .onnx model");
  model.freeze_statistics = keys.flag("freeze_statistics", false);
  model.precision =
      keys.choice("precision", {precision_names.begin(), precision_names.end()}, model.precision);
}

void read_sources(const section& keys, job_request& request) {
  auto& job = request.job;
  auto& nodes = job.cluster.nodes;
  const bool own = std::ranges::any_of(nodes, [](const auto& node) { return !node.data.empty(); });
  job.default_data = !keys.has("source") && !own && !request.model_file;
  job.data.source = keys.data_source("source").value_or(job.default_data ? default_source : "");
  // The job as resolved must leave the nodes the same choice.
  if (job.default_data && !job.may_forgo_data()) keys.text("source", default_source);
  job.data.test = keys.data_source("test").value_or("");
  job.data.holds_out_test = job.data.test.empty();
  if (!keys.has("source") && !keys.has("test")) return;
  for (auto& node : nodes) {
    if (std::exchange(node.test, "").empty()) continue;
    request.warnings.push_back(fmt::format(
        "the test set of node \"{}\" is not used, since the job has one in [data]", node.name));
  }
}

void read_data(const section& job, job_request& request) {
  const auto keys = job.table("data");
  auto& data = request.job.data;
  read_sources(keys, request);
  data.options = read_samples(keys);
  data.options.table.is_prepared = !request.model_file && !data.options.preparation.normalises();
  auto& weights = request.job.model.weights;
  if (keys.has_text("class_weights")) {
    weights.is_balanced = keys.choice("class_weights", {"none", "balanced"}, false);
  } else {
    weights.by_name = keys.named_numbers("class_weights", {0, 1e6});
  }
  request.job.settings.batch = keys.count("batch", {1, 1 << 16}, 32);

  auto& split = data.split;
  split.kind = keys.choice("split", {"iid", "sorted", "label", "dirichlet"}, split_kind::iid);
  split.seed = keys.count("split_seed", non_negative, request.job.settings.seed);
  split.share = keys.number("share", {0, 1}, split.share);
  split.label = static_cast<std::int32_t>(keys.count("label", {0, 1 << 20}, 0));
  split.alpha = keys.number("alpha", positive, split.alpha);
  keys.only_if(split.kind == split_kind::sorted, {"share"}, "split = \"sorted\"");
  keys.only_if(split.kind == split_kind::label, {"label"}, "split = \"label\"");
  keys.only_if(split.kind == split_kind::dirichlet, {"alpha"}, "split = \"dirichlet\"");
}

optimizer_settings read_optimizer(const section& job) {
  const auto keys = job.table("optimizer");
  optimizer_settings o;
  o.kind = keys.choice("name", {"sgd", "momentum", "nesterov", "adam", "adamw"}, o.kind);
  o.rate = keys.number("rate", positive, o.rate);
  o.momentum = keys.number("momentum", below_one, o.momentum);
  o.beta1 = keys.number("beta1", below_one, o.beta1);
  o.beta2 = keys.number("beta2", below_one, o.beta2);
  o.epsilon = keys.number("epsilon", positive, o.epsilon);
  o.weight_decay =
      keys.number("weight_decay", non_negative, o.kind == optimizer_kind::adamw ? 0.01 : 0);
  o.schedule = keys.choice("schedule", {"constant", "step", "cosine"}, o.schedule);
  o.decay_every = keys.count("decay_every", at_least_one, o.decay_every);
  o.decay_factor = keys.number("decay_factor", fraction, o.decay_factor);
  const bool adam = o.kind == optimizer_kind::adam || o.kind == optimizer_kind::adamw;
  keys.only_if(adam, {"beta1", "beta2", "epsilon"}, "adam or adamw");
  keys.only_if(!adam && o.kind != optimizer_kind::sgd, {"momentum"}, "momentum or nesterov");
  keys.only_if(o.schedule == rate_schedule::step, {"decay_every", "decay_factor"},
               "schedule = \"step\"");
  return o;
}

stop_rules read_stop(const section& job, const training_job& training) {
  const auto& optimizer = training.settings.optimizer;
  const auto keys = job.table("stop");
  stop_rules stop;
  stop.epochs = keys.number("epochs", {0, 1e9, false});
  if (const auto limit = keys.number("seconds", positive)) stop.time = seconds(*limit);
  // The default must not cut short a run whose length the user gave another way. A cosine needs
  // to know its last step, though.
  const bool bounded =
      training.script || stop.epochs || (stop.time && optimizer.schedule != rate_schedule::cosine);
  stop.steps =
      bounded ? keys.count("steps", at_least_one) : keys.count("steps", at_least_one, 20'000);
  stop.accuracy = keys.number("accuracy", fraction);
  stop.loss = keys.number("loss", non_negative);
  if (training.script) return stop;
  stop.evaluate_every = keys.count("evaluate_every", at_least_one, stop.evaluate_every);
  if (keys.has("metric"))
    stop.best_by = keys.choice("metric", {metric_names.begin(), metric_names.end()}, metric::loss);
  stop.patience = keys.count("patience", at_least_one);
  return stop;
}

}  // namespace

job_request read_training_job(const std::string& file, const std::vector<std::string>& overrides,
                              bool has_command) {
  auto document = read_job_document(file, overrides);
  if (!has_command && has_tables(document) &&
      (!document["model"]["source"] || continues_table_model(document)))
    add_table_recipe(document);
  toml::table resolved;
  job_request request;
  const section job(&document, resolved, "", request.warnings);
  check_version(job);

  auto& settings = request.job.settings;
  settings.seed = job.count("seed", non_negative, 0);
  settings.privacy = read_privacy(job);
  request.job.script = has_command || document["model"]["source"] == script_source;
  if (request.job.script) {
    read_script_model(job);
    read_strategy(job, request, has_command ? job_kind::local_scripts : job_kind::joining_scripts);
    check_script_nodes(request, has_command);
  } else {
    read_model(job, request);
    settings.optimizer = read_optimizer(job);
    read_strategy(job, request, job_kind::training);
    read_data(job, request);
  }
  request.dashboard = read_dashboard(job);
  request.job.stop = read_stop(job, request.job);
  check_privacy(job, request);
  auto& every = request.job.checkpoints.every;
  every = job.table("checkpoint").count("every", at_least_one, every);

  request.resolved = job_text(resolved);
  request.job.checkpoints.identity = identity_of(request.resolved);
  if (request.job.rounds.limits_rounds) request.job.checkpoints.identity[round_rule_key] = "auto";
  return request;
}

}  // namespace covey
