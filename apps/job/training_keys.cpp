#include "apps/job/training_keys.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "apps/job/cluster_keys.hpp"
#include "apps/job/document.hpp"
#include "apps/job/preprocessing_keys.hpp"
#include "apps/job/resume.hpp"
#include "apps/job/script_keys.hpp"
#include "apps/job/section.hpp"
#include "core/error.hpp"
#include "core/graph/builtin.hpp"
#include "core/sync/coordinator/lag.hpp"

namespace covey {
namespace {

constexpr auto default_source = "fashion-mnist";

/// A script's epoch is not known, and a round that is too long is lost with a worker.
constexpr std::uint64_t usual_script_round = 100;

constexpr bounds at_least_one{1};
constexpr bounds fraction{0, 1, false};
constexpr bounds below_one{0, 1, true, false};

bool names_a_file(const section& keys) {
  if (!keys.has_text("source")) return false;
  return keys.text("source", "").find_first_of("./") != std::string::npos;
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

data_options read_samples(const section& keys) {
  data_options options;
  if (keys.has("task")) {
    options.task = keys.choice("task", {task_names.begin(), task_names.end()}, task_kind{});
  }
  options.target = keys.text("target").value_or("");
  options.ignore = keys.texts("ignore");
  options.length = keys.count("length", {1, 1 << 16}).value_or(0);
  read_preparation(keys, options.preparation);
  for (const auto& change : keys.texts("augment")) {
    if (change != "flip" && change != "crop") {
      keys.refuse("augment", fmt::format(R"(may hold "flip" and "crop", not "{}")", change));
    }
    (change == "flip" ? options.augment.flip : options.augment.crop) = true;
  }
  return options;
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

void read_theta(const section& keys, job_request& request) {
  if (keys.has("theta") && !keys.has_text("theta")) {
    request.job.rounds.theta = keys.number("theta", non_negative, 0);
    return;
  }
  // The FDA authors' fits of a good Θ against the number of parameters.
  constexpr std::array presets{4.91e-5, 3.89e-5, 2.74e-5};
  const auto chosen = keys.choice<std::size_t>("theta", {"federated", "balanced", "hpc", "auto"},
                                               request.job.script ? presets.size() : 0);
  request.job.rounds.tunes_theta = chosen == presets.size();
  request.job.rounds.theta_per_parameter = presets.at(chosen % presets.size());
}

void read_rounds(const section& keys, training_job& job) {
  const auto strategy = job.settings.strategy;
  auto& rounds = job.rounds;
  if (keys.has("lag") && !keys.has_text("lag")) {
    rounds.lag = keys.count("lag", {0, max_lag}, 0);
  } else if (const auto word = keys.text("lag", "auto"); word != "auto") {
    keys.refuse("lag", fmt::format("must be a number of steps or \"auto\", not \"{}\"", word));
  }
  rounds.state_batch = keys.count("state_batch", {1, max_state_batch});
  if (rounds.lag && rounds.state_batch > *rounds.lag + 1) {
    keys.refuse("state_batch", "can be at most strategy.lag + 1, or no verdict would come in time");
  }
  const auto length = [&](std::string_view key) -> std::optional<std::uint64_t> {
    return job.script ? keys.count(key, at_least_one, usual_script_round)
                      : keys.count(key, at_least_one);
  };
  rounds.max_round = length("max_round");
  rounds.period = length("period");
  const auto sample = keys.number("sample", fraction, 1);
  const bool periodic = strategy != strategy_kind::fda && strategy != strategy_kind::sync;
  if (periodic) rounds.sample = sample;
  keys.only_if(periodic, {"period", "sample", "server_rate"}, "fedavg, fedavgm or fedadam");
  keys.only_if(strategy == strategy_kind::fda,
               {"monitor", "theta", "lag", "state_batch", "max_round"}, "fda");
}

void read_transfers(const section& keys, training_settings& s) {
  const name_list compressors{"none", "adacomp", "local-selection", "dryden", "ternary"};
  s.schedule = keys.choice("schedule", {schedule_names.begin(), schedule_names.end()}, s.schedule);
  auto& c = s.compression;
  c.kind = keys.choice("compress", compressors, c.kind);
  // The mean of many sparse updates is far denser than one, which suits ternary better than bins.
  const auto usual = c.kind == compressor_kind::none ? c.kind : compressor_kind::ternary;
  s.download = keys.choice("compress_download", compressors, usual);
  c.convolution_bin = keys.count("convolution_bin", {1, max_block_size}, c.convolution_bin);
  c.dense_bin = keys.count("dense_bin", {1, max_block_size}, c.dense_bin);
  c.share = keys.number("density", fraction, c.share);
  const auto uses = [&](compressor_kind kind) { return c.kind == kind || s.download == kind; };
  keys.only_if(uses(compressor_kind::adacomp) || uses(compressor_kind::local_selection),
               {"convolution_bin", "dense_bin"}, "adacomp or local-selection");
  keys.only_if(uses(compressor_kind::dryden) || uses(compressor_kind::ternary), {"density"},
               "dryden or ternary");
}

double usual_server_rate(strategy_kind strategy) {
  if (strategy == strategy_kind::fedavgm) return 0.316;
  return strategy == strategy_kind::fedadam ? 0.01 : 1;
}

void read_strategy(const section& job, job_request& request, job_kind kind) {
  const auto keys = job.table("strategy");
  auto& s = request.job.settings;
  s.strategy = keys.choice("name", {strategy_names.begin(), strategy_names.end()}, s.strategy);
  s.monitor = keys.choice("monitor", {"linear", "sketch"}, s.monitor);
  s.server_rate = keys.number("server_rate", positive, usual_server_rate(s.strategy));
  read_theta(keys, request);
  read_transfers(keys, s);
  read_rounds(keys, request.job);
  s.averages_gradients = request.job.script && s.strategy == strategy_kind::sync;

  const auto shards = keys.count("servers", {1, 64});
  request.job.cluster = read_topology(job, shards.value_or(1), kind);
  s.shards = request.job.cluster.count(node_role::shard) + 1;
  if (shards.value_or(s.shards) != s.shards) {
    keys.refuse(
        "servers",
        fmt::format("must be at least {}: the coordinator and the listed servers", s.shards));
  }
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
  return stop;
}

}  // namespace

job_request read_training_job(const std::string& file, const std::vector<std::string>& overrides,
                              bool has_command) {
  const auto document = read_job_document(file, overrides);
  toml::table resolved;
  job_request request;
  const section job(&document, resolved, "", request.warnings);
  check_version(job);

  auto& settings = request.job.settings;
  settings.seed = job.count("seed", non_negative, 0);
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
  auto& every = request.job.checkpoints.every;
  every = job.table("checkpoint").count("every", at_least_one, every);

  request.resolved = job_text(resolved);
  request.job.checkpoints.identity = identity_of(request.resolved);
  return request;
}

}  // namespace covey
