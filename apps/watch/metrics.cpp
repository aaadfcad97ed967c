#include "apps/watch/metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

#include "apps/plain_text.hpp"

namespace covey {
namespace {

using label_list = std::vector<prometheus::ClientMetric::Label>;

struct metric {
  const char* field;
  const char* name;  ///< A counter's ends in `_total`.
  const char* help;
  double scale = 1;
};

constexpr metric progress_metrics[]{
    {"step", "steps_total", "Steps that each worker has taken."},
    {"syncs", "synchronisations_total", "Committed rounds."},
    {"variance", "variance", "FDA's latest estimate of the model variance."},
    {"theta", "theta", "FDA's threshold."},
    {"items", "items_total", "Items that have a result."},
    {"failed", "failed_items_total", "Items that could not be read or run."},
    {"throughput", "throughput", "Items a second, lately."},
    {"latency_ms", "latency_seconds", "The median time from an item's reading to its result.",
     1e-3},
};

constexpr metric score_metrics[]{
    {"accuracy", "accuracy_ratio", "Of the last model that was scored."},
    {"loss", "test_loss", "Of the last model that was scored."},
    {"train_loss", "train_loss", "The mean since the score before the last."},
};

constexpr metric actor_metrics[]{
    {"mailbox", "actor_mailbox_messages", "Messages that wait for the actor."},
    {"messages", "actor_messages_total", "Messages that the actor has handled."},
    {"busy_seconds", "actor_busy_seconds_total", "Time that the actor has worked."},
};

constexpr metric link_metrics[]{
    {"sent_bytes", "link_sent_bytes_total", "Handed to TCP at this end."},
    {"received_bytes", "link_received_bytes_total", "Taken from TCP at this end."},
    {"round_trip_ms", "link_round_trip_seconds", "The least of the latest few.", 1e-3},
};

class metric_set {
public:
  /// Leaves out what `fields` has no number for. Series that share their labels are added up.
  void add(const metric& kind, const json& fields, const label_list& labels = {}) {
    const auto value = fields.find(kind.field);
    if (value == fields.end() || !value->is_number()) return;
    auto& all = family_of(kind).metric;
    auto series = std::ranges::find(all, labels, &prometheus::ClientMetric::label);
    const bool known = series != all.end();
    if (!known) series = all.insert(all.end(), {.label = labels});
    series->counter.value += kind.scale * value->get<double>();
    if (!known) series->gauge.value = series->counter.value;
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

private:
  prometheus::MetricFamily& family_of(const metric& kind) {
    const auto name = std::string("covey_") + kind.name;
    const auto known = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (known != families_.end()) return *known;
    using enum prometheus::MetricType;
    return families_.emplace_back(
        prometheus::MetricFamily{name, kind.help, name.ends_with("_total") ? Counter : Gauge});
  }

  std::vector<prometheus::MetricFamily> families_;
};

std::string label_text(const json& name) { return printable(name.get<std::string>()); }

void add_figure(metric_set& set, const json& figure) {
  const auto name = label_text(figure.at("name"));
  for (const auto& line : figure.at("lines")) {
    const json last{{"value", line.at("points").back().back()}};
    if (const auto& node = line.at("node"); node.is_null()) {
      set.add({"value", "figure_mean", "The last mean of what the scripts have logged."}, last,
              {{"name", name}});
    } else {
      set.add({"value", "figure", "The last value that a script has logged."}, last,
              {{"name", name}, {"node", label_text(node)}});
    }
  }
}

}  // namespace

std::string prometheus_text(const json& state) {
  metric_set set;
  for (const auto& kind : progress_metrics) set.add(kind, state.value("progress", json::object()));
  if (const auto& curve = state.at("curve"); !curve.empty()) {
    for (const auto& kind : score_metrics) set.add(kind, curve.back());
  }
  for (const auto& figure : state.at("figures")) add_figure(set, figure);
  const auto& cluster = state.at("cluster");
  set.add({"wire", "wire_bytes_total", "All that any node has handed to TCP."},
          cluster.at("bytes"));
  for (const auto* kind : {"up", "down", "monitor"}) {
    set.add({kind, "payload_bytes_total", "Summed over workers."}, cluster.at("bytes"),
            {{"kind", kind}});
  }
  for (const auto& node : cluster.at("nodes")) {
    const auto name = label_text(node.at("name"));
    set.add({"up", "node_up", "Whether the node has answered."},
            {{"up", node.at("status") == "up" ? 1 : 0}}, {{"node", name}});
    for (const auto& actor : node.at("actors")) {
      for (const auto& kind : actor_metrics) {
        set.add(kind, actor, {{"node", name}, {"role", label_text(actor.at("role"))}});
      }
    }
  }
  for (const auto& link : cluster.at("links")) {
    for (const auto& kind : link_metrics) {
      set.add(kind, link,
              {{"node", label_text(link.at("from"))}, {"peer", label_text(link.at("to"))}});
    }
  }
  return set.text();
}

}  // namespace covey
