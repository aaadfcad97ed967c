#include "apps/watch/figures.hpp"

#include <cmath>

namespace covey {
namespace {

// The page fetches and draws all of this every second.
constexpr std::size_t max_charts = 48;
constexpr std::size_t points_of_a_mean = 400;
constexpr std::size_t points_of_a_node = 100;

}  // namespace

std::vector<logged_figure> figures_in(const json& event) {
  std::vector<logged_figure> all;
  if (event.value("event", "") != "log") return all;
  const auto& node = event.at("node");
  for (const auto& [name, value] : event.at("figures").get_ref<const json::object_t&>()) {
    all.push_back({name, node.is_null() ? std::nullopt : std::optional(node.get<std::string>()),
                   value.is_null() ? std::nan("") : value.get<double>()});
  }
  return all;
}

void figure_curves::add(const json& event) {
  for (const auto& [name, node, value] : figures_in(event)) {
    const bool charted = figures_.size() < max_charts || name == "accuracy" || name == "loss";
    auto& known = figures_.try_emplace(name, figure{charted}).first->second;
    if (!known.charted) known.lines.erase(node);
    known.lines.try_emplace(node, node ? points_of_a_node : points_of_a_mean)
        .first->second.add({event.at("step"), event.at("seconds"), value});
  }
}

json figure_curves::view() const {
  auto all = json::array();
  for (const auto& [name, known] : figures_) {
    auto lines = json::array();
    for (const auto& [node, series] : known.lines) {
      auto points = json::array();
      for (const auto& [step, time, value] : series.points()) points.push_back({step, time, value});
      lines.push_back({{"node", or_null(node)}, {"points", std::move(points)}});
    }
    all.push_back({{"name", name}, {"charted", known.charted}, {"lines", std::move(lines)}});
  }
  return all;
}

}  // namespace covey
