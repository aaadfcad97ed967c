#include "apps/pipeline/pipeline_logger.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "apps/pipeline/plan_report.hpp"
#include "apps/terminal.hpp"
#include "apps/watch/cluster_view.hpp"

namespace covey {

pipeline_logger::pipeline_logger(const inference_job& request, run_history& history)
    : job_(request.job), history_(history), total_(job_.items ? job_.items->size() : std::nullopt) {
  const auto title =
      (request.language ? request.language_name
                        : std::filesystem::path(request.model_file).filename().string()) +
      " · pipeline";
  history_.set("job", {{"kind", "pipeline"},
                       {"unit", request.language ? "Tokens" : "Items"},
                       {"title", title},
                       {"emulated", job_.cluster.emulated()}});
}

void pipeline_logger::noted(const std::string& text) { say(text); }

void pipeline_logger::joined(const std::string& node) {
  history_.add({{"event", "joined"}, {"seconds", (now() - began_).count()}, {"node", node}});
}

void pipeline_logger::left(const std::string& node, const std::string& reason) {
  say(fmt::format("warning: node \"{}\": {}; planning again without it", node, reason));
  record_event("left", {{"node", node}, {"reason", reason}});
}

void pipeline_logger::stranded(const std::string& reason) {
  warn(reason + "; waiting for a node to come back");
}

void pipeline_logger::generated(std::size_t tokens) {
  const item_result step{{.number = steps_++, .rows = static_cast<std::uint32_t>(tokens)}};
  count({&step, 1}, false);
}

void pipeline_logger::planned(const pipeline_plan& plan) {
  auto view = plan_json(job_, plan);
  record_event("placement", view);
  view["limiting"] = json::array();
  for (const auto node : plan.limiting_nodes) {
    view["limiting"].push_back(plan.node_names[node]);
  }
  for (const auto& layer : job_.outline().layers)
    view["layers"].push_back({layer.name, layer.flops});
  view["reasons"] = plan_reasons(job_, plan);
  history_.set("plan", std::move(view));

  auto lines = plan_lines(job_, plan);
  if (lines == printed_plan_) return;
  printed_plan_ = std::move(lines);
  for (const auto& line : printed_plan_) say(line);
}

void pipeline_logger::record_event(const char* kind, const json& fields) {
  json event{
      {"event", kind}, {"seconds", (now() - began_).count()}, {"items", statistics_.items()}};
  event.update(fields);
  history_.add(event);
  if (is_verbose()) say(json_text(event));
  log(event);
}

void pipeline_logger::count(std::span<const item_result> results, bool shows_progress) {
  const auto time = now();
  for (const auto& result : results) {
    statistics_.add(result, time);
    recent_.add(result, time);
  }
  if (recent_.span() >= seconds(1)) {
    rate_ = recent_.throughput();
    history_.add({{"event", "throughput"},
                  {"seconds", (time - began_).count()},
                  {"throughput", rate_.value_or(0)}});
    recent_ = {};
    recent_.add(results.back(), time);
  }
  // Only a progress bar is throttled: a server may become idle after any item.
  if (shows_progress && time < last_shown_ + seconds(0.1)) return;
  last_shown_ = time;
  const auto rate = rate_.value_or(statistics_.throughput().value_or(0));
  json figures{{"items", statistics_.items()},
               {"failed", statistics_.failed()},
               {"throughput", rate},
               {"latency_ms", milliseconds(statistics_.latency(0.5).value_or(seconds()))},
               {"seconds", (time - began_).count()}};
  std::optional<double> share;
  std::optional<seconds> left;
  if (total_ && rate > 0) {
    const auto total = *total_ * statistics_.batch();
    const auto done = std::min(total, statistics_.items() + statistics_.failed());
    share = static_cast<double>(done) / static_cast<double>(total);
    left = seconds(static_cast<double>(total - done) / rate);
    figures.update({{"total_items", total}, {"share", *share}});
  }
  history_.set("progress", std::move(figures));
  if (!shows_progress) return;
  show_progress(fmt::format("{}  {:.1f} a second{}", format_count(statistics_.items(), "item"),
                            rate, left ? fmt::format("  {} left", format_time(*left)) : ""),
                share);
}

json busy_json(const cluster_report& cluster, seconds elapsed) {
  auto all = json::array();
  for (const auto& node : cluster) {
    const auto* compute = number_in(node, "stage", "compute_seconds");
    if (compute == nullptr || elapsed <= seconds::zero()) continue;
    seconds incoming{};
    for (const auto& link : node.links) incoming = std::max(incoming, link.transfer_time);
    all.push_back({{"node", node.name},
                   {"compute", std::min(1.0, *compute / elapsed.count())},
                   {"transfer", std::min(1.0, incoming / elapsed)}});
  }
  return all;
}

std::string busy_line(const json& busy) {
  std::vector<std::string> parts;
  for (const auto& node : busy) {
    parts.push_back(fmt::format("{} {:.0f}% and {:.0f}%", node.at("node").get<std::string>(),
                                100 * node.at("compute").get<double>(),
                                100 * node.at("transfer").get<double>()));
  }
  return fmt::format("Time spent computing, and receiving tensors: {}.", fmt::join(parts, "; "));
}

}  // namespace covey
