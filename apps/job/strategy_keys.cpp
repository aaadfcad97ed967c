#include "apps/job/strategy_keys.hpp"

#include <array>

#include "apps/job/privacy_keys.hpp"
#include "core/compress/grid_format.hpp"
#include "core/sync/coordinator/lag.hpp"

namespace covey {
namespace {

/// A script's epoch is not known, and a round that is too long is lost with a worker.
constexpr std::uint64_t usual_script_round = 100;

/// Honest sites with unlike data or speeds differ by a few times.
constexpr double usual_outlier_ratio = 20;
/// Long enough to restart a machine.
constexpr seconds usual_offline_time{300};

/// Whether the key holds a value, and not the word that leaves it to covey.
bool is_given(const section& keys, std::string_view key, std::string_view what) {
  if (!keys.has_text(key)) return keys.has(key);
  if (const auto word = keys.text(key, ""); word != "auto") {
    keys.refuse(key, fmt::format(R"(must be {} or "auto", not "{}")", what, word));
  }
  return false;
}

void read_theta(const section& keys, training_job& job) {
  if (keys.has("theta") && !keys.has_text("theta")) {
    job.rounds.theta = keys.number("theta", non_negative, 0);
    return;
  }
  // The FDA authors' fits of a good Θ against the number of parameters.
  constexpr std::array presets{4.91e-5, 3.89e-5, 2.74e-5};
  const auto chosen =
      keys.choice<std::size_t>("theta", {"federated", "balanced", "hpc", "auto"},
                               job.script || job.settings.is_auto() ? presets.size() : 0);
  job.rounds.tunes_theta = chosen == presets.size();
  job.rounds.theta_per_parameter = presets.at(chosen % presets.size());
}

void read_round_lengths(const section& keys, training_job& job) {
  auto& rounds = job.rounds;
  const bool has_usual_length = job.script && !job.settings.is_auto();
  if (is_given(keys, "max_round", "a number of steps")) {
    rounds.max_round = keys.count("max_round", at_least_one);
  } else {
    // The resolved job always has a Θ, so it must name this rule.
    rounds.limits_rounds = keys.has("max_round") || !keys.has("theta");
    if (rounds.limits_rounds) keys.text("max_round", "auto");
    if (has_usual_length) rounds.max_round = usual_script_round;
  }
  if (has_usual_length) {
    rounds.period = keys.count("period", at_least_one, usual_script_round);
  } else if (!job.settings.is_auto() || is_given(keys, "period", "a number of steps")) {
    rounds.period = keys.count("period", at_least_one);
  }
}

void read_rounds(const section& keys, training_job& job) {
  const auto strategy = job.settings.strategy;
  auto& rounds = job.rounds;
  if (is_given(keys, "lag", "a number of steps")) {
    rounds.lag = keys.count("lag", {0, max_lag});
  } else {
    keys.text("lag", "auto");
  }
  rounds.state_batch = keys.count("state_batch", {1, max_state_batch});
  if (rounds.lag && rounds.state_batch > *rounds.lag + 1) {
    keys.refuse("state_batch", "can be at most strategy.lag + 1, or no verdict would come in time");
  }
  read_round_lengths(keys, job);
  const auto sample = keys.number("sample", fraction, 1);
  const bool periodic = !monitors_variance(strategy) && strategy != strategy_kind::sync;
  if (periodic) rounds.sample = sample;
  keys.only_if(periodic, {"sample"}, "fedavg, fedavgm or fedadam");
  keys.only_if(periodic || job.settings.is_auto(), {"period", "server_rate"},
               "auto, fedavg, fedavgm or fedadam");
  keys.only_if(monitors_variance(strategy), {"monitor", "theta", "state_batch", "max_round"},
               "fda or auto");
  keys.only_if(strategy == strategy_kind::fda, {"lag"}, "fda");
}

/// Under masks, in place of a compressor.
bool reads_shared_code(const section& keys, const training_settings& s, bool is_auto) {
  const auto name = keys.text("compress", is_auto && !s.privacy.clips() ? "shared" : "none");
  if (name != "none" && name != "shared") {
    keys.refuse(
        "compress",
        R"(must be "shared" or "none" with privacy.secure, since positions that each worker picks cannot be summed under masks)");
  }
  if (name == "none") return false;
  if (s.strategy != strategy_kind::fda && s.strategy != strategy_kind::fedavg)
    keys.refuse("compress", R"("shared" needs the strategy auto, fda or fedavg)");
  if (keys.text("compress_download", "none") != "none")
    keys.refuse("compress_download", R"(must be "none": the shared code serves both directions)");
  return true;
}

void read_transfers(const section& keys, training_settings& s, bool is_auto) {
  const name_list compressors{"none", "adacomp", "local-selection", "dryden", "ternary"};
  s.schedule = keys.choice("schedule", {schedule_names.begin(), schedule_names.end()}, s.schedule);
  keys.only_if(!s.is_auto(), {"schedule"}, "a strategy in lockstep");
  // Under `auto` a compressor that is not named stays out of the resolved job, where "none" would
  // turn its own code off.
  const auto compressor = [&](std::string_view key, compressor_kind usual) {
    return s.is_auto() && !keys.has(key) ? compressor_kind::none
                                         : keys.choice(key, compressors, usual);
  };
  auto& c = s.compression;
  if (s.privacy.secure) {
    s.privacy.shared_code = reads_shared_code(keys, s, is_auto);
  } else if (keys.has_text("compress") && keys.text("compress", "") == "shared") {
    keys.refuse("compress", R"("shared" is for privacy.secure)");
  } else {
    c.kind = compressor("compress", c.kind);
  }
  // The mean of many sparse updates is far denser than one, which suits ternary better than bins.
  s.download = compressor("compress_download",
                          c.kind == compressor_kind::none ? c.kind : compressor_kind::ternary);
  c.convolution_bin = keys.count("convolution_bin", {1, max_block_size}, c.convolution_bin);
  c.dense_bin = keys.count("dense_bin", {1, max_block_size}, c.dense_bin);
  c.share = keys.number("density", fraction, c.share);
  const auto uses = [&](compressor_kind kind) { return c.kind == kind || s.download == kind; };
  keys.only_if(uses(compressor_kind::adacomp) || uses(compressor_kind::local_selection),
               {"convolution_bin", "dense_bin"}, "adacomp or local-selection");
  keys.only_if(uses(compressor_kind::dryden) || uses(compressor_kind::ternary), {"density"},
               "dryden or ternary");
}

/// `compressor_key` names the compressor of the same direction.
std::optional<std::uint32_t> read_bits(const section& keys, std::string_view key,
                                       std::string_view compressor_key) {
  const bool has_compressor = keys.has(compressor_key);
  if (!is_given(keys, key, "a number")) {
    return has_compressor ? std::optional(exact_bits) : std::nullopt;
  }
  const auto bits = keys.count(key, non_negative, exact_bits);
  if (bits > exact_bits || !are_valid_bits(bits))
    keys.refuse(key, fmt::format("must be from 1 to 8, or 32 for plain floats, not {}", bits));
  if (has_compressor) {
    keys.refuse(key,
                fmt::format("and strategy.{} both say what to send; set only one", compressor_key));
  }
  return bits;
}

void read_fixed_choices(const section& keys, training_job& job) {
  auto& fixed = job.rounds.fixed;
  fixed.bits = read_bits(keys, "bits", "compress");
  fixed.download_bits = read_bits(keys, "bits_download", "compress_download");
  // As under the other strategies, compress = "none" speaks for both directions.
  if (keys.has("compress") && job.settings.compression.kind == compressor_kind::none &&
      !keys.has("bits_download")) {
    fixed.download_bits = exact_bits;
  }
  if (is_given(keys, "server_rate", "a number"))
    fixed.server_rate = keys.number("server_rate", positive);
  if (is_given(keys, "server_momentum", "a number"))
    fixed.server_momentum = keys.number("server_momentum", below_one);
  if (is_given(keys, "correction", "true, false"))
    fixed.correction = keys.flag("correction", false);
  job.settings.offline =
      seconds(keys.number("offline_seconds", {0, 1e6}, usual_offline_time.count()));
}

double usual_server_rate(strategy_kind strategy) {
  if (strategy == strategy_kind::fedavgm) return 0.316;
  return strategy == strategy_kind::fedadam ? 0.01 : 1;
}

}  // namespace

void read_strategy(const section& job, job_request& request, job_kind kind) {
  const auto keys = job.table("strategy");
  auto& s = request.job.settings;
  const auto named =
      keys.choice("name", {strategy_names.begin(), strategy_names.end()},
                  request.job.script || s.privacy.clips() ? strategy_kind::automatic : s.strategy);
  s.strategy = protected_strategy(keys, named, request.job);
  s.outlier_ratio = keys.number("outlier_ratio", non_negative).value_or(usual_outlier_ratio);
  if (s.outlier_ratio > 0 && s.outlier_ratio < 2)
    keys.refuse("outlier_ratio", "must be at least 2, or 0 to leave nobody out");
  keys.only_if(!s.privacy.secure, {"outlier_ratio"}, "a job without privacy.secure");
  s.monitor = keys.choice("monitor", {"linear", "sketch"}, s.monitor);
  if (!s.is_auto())
    s.server_rate = keys.number("server_rate", positive, usual_server_rate(s.strategy));
  read_theta(keys, request.job);
  read_transfers(keys, s, named == strategy_kind::automatic);
  read_rounds(keys, request.job);
  if (s.is_auto()) read_fixed_choices(keys, request.job);
  keys.only_if(s.is_auto(),
               {"bits", "bits_download", "server_momentum", "correction", "offline_seconds"},
               s.privacy.protects() ? R"(name = "auto" without [privacy])" : R"(name = "auto")");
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

}  // namespace covey
