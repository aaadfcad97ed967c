#include "apps/job/privacy_keys.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "core/privacy/accountant.hpp"

namespace covey {
namespace {

constexpr double usual_clip = 1;

void check_masks(const section& job, job_request& request) {
  const auto& training = request.job;
  const auto least = training.settings.privacy.min_workers;
  if (const auto workers = training.cluster.count(node_role::worker); workers < least) {
    job.table("privacy").refuse(
        "secure",
        fmt::format("needs {} workers in each sum (privacy.min_workers), and the job has {}", least,
                    workers));
  }
  if (training.cluster.quorum.value_or(least) < least)
    job.table("cluster").refuse("quorum",
                                fmt::format("must be at least privacy.min_workers, {}", least));
  if (training.rounds.sample < 1) {
    job.table("strategy")
        .refuse("sample",
                "cannot go with privacy.secure: sums over changing sets of workers can be solved "
                "for one");
  }
  const auto has_worker = [&](bool remote) {
    return std::ranges::any_of(training.cluster.nodes, [&](const node_spec& node) {
      return node.role == node_role::worker && node.is_remote() == remote;
    });
  };
  if (training.cluster.tls && has_worker(true) && has_worker(false)) {
    job.table("privacy").refuse(
        "secure",
        "cannot mix other sites with this machine's own workers, which have the coordinator's "
        "certificate; let those join with certificates of their own");
  }
  if (least < usual_min_workers)
    request.warnings.emplace_back("in a sum of two, each worker can work out the other's update");
  if (!training.cluster.tls && has_worker(true)) {
    request.warnings.emplace_back(
        "without cluster.tls the masks hold only against a coordinator that passes keys on truly");
  }
}

void check_budget(const section& keys, job_request& request) {
  const auto& privacy = request.job.settings.privacy;
  const auto& stop = request.job.stop;
  if (privacy.delta > 0.01)
    request.warnings.emplace_back(
        "privacy.delta is the chance that ε does not hold, and should be far below 0.01");
  if (privacy.epsilon == 0) {
    if (privacy.noise == 0)
      request.warnings.emplace_back(
          "privacy.clip without privacy.epsilon or privacy.noise gives no privacy");
  } else if (privacy.noise == 0) {
    if (!stop.steps && !stop.epochs)
      keys.refuse("epsilon",
                  "is divided among the rounds, so it needs stop.steps, or else privacy.noise");
  } else if (const auto first = epsilon_of(spending_for(privacy.noise), privacy.delta);
             first > privacy.epsilon) {
    keys.refuse(
        "epsilon",
        fmt::format("is less than one round spends with this privacy.noise, {:.3g}", first));
  }
}

}  // namespace

privacy_settings read_privacy(const section& job) {
  if (!job.has("privacy")) return {};
  const auto keys = job.table("privacy");
  privacy_settings privacy{.secure = keys.flag("secure", false)};
  if (privacy.secure)
    privacy.min_workers = keys.count("min_workers", {2, max_workers}, usual_min_workers);
  keys.only_if(privacy.secure, {"min_workers"}, "secure = true");
  const bool clips = keys.has("epsilon") || keys.has("noise") || keys.has("clip");
  keys.only_if(clips, {"delta"}, "epsilon or noise");
  if (!clips) return privacy;
  privacy.epsilon = keys.number("epsilon", {0, 1e6, false}).value_or(0);
  privacy.delta = keys.number("delta", {1e-100, 1, true, false}, usual_delta);
  privacy.clip = keys.number("clip", {1e-9, 1e9}, usual_clip);
  privacy.noise = keys.number("noise", {0, 1e6, privacy.epsilon == 0}).value_or(0);
  return privacy;
}

strategy_kind protected_strategy(const section& strategy, strategy_kind named,
                                 const training_job& job) {
  const auto& privacy = job.settings.privacy;
  if (!privacy.protects()) return named;
  if (named == strategy_kind::automatic)
    return privacy.clips() ? strategy_kind::fedavg : strategy_kind::fda;
  if (named == strategy_kind::fda && privacy.clips()) {
    strategy.refuse(
        "name",
        R"("fda" ends its rounds by the data, which differential privacy does not cover; "auto" and "fedavg" then keep a fixed period)");
  }
  if (named == strategy_kind::sync && job.script) {
    strategy.refuse(
        "name",
        R"("sync" has scripts hand in their weights unprotected; with [privacy], use "fedavg" with period = 1)");
  }
  return named;
}

void check_privacy(const section& job, job_request& request) {
  if (request.job.settings.privacy.secure) check_masks(job, request);
  if (request.job.settings.privacy.clips()) check_budget(job.table("privacy"), request);
}

}  // namespace covey
