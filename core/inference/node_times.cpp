#include "core/inference/node_times.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

namespace covey {
namespace {

struct node_event {
  node_time node;
  std::int64_t start = 0;
};

/// The file has one event on each line, written as it ends. Loops make it too large to read whole.
std::vector<node_event> outer_events(std::istream& profile) {
  constexpr std::string_view suffix = "_kernel_time";
  std::vector<node_event> events;
  for (std::string line; std::getline(profile, line);) {
    if (line.find(suffix) == std::string::npos) continue;
    const auto event = nlohmann::json::parse(line.substr(0, line.rfind('}') + 1));
    const auto name = event.at("name").get<std::string>();
    const node_event next{{name.substr(0, name.rfind(suffix)), event.at("args").at("op_name"),
                           std::chrono::duration<double, std::micro>(event.at("dur"))},
                          event.at("ts")};
    while (!events.empty() && events.back().start > next.start) events.pop_back();
    events.push_back(next);
  }
  return events;
}

}  // namespace

std::vector<node_time> read_node_times(const std::filesystem::path& profile) try {
  std::ifstream file(profile);
  std::vector<node_time> nodes;
  std::map<std::string, std::size_t> indices;
  for (const auto& [node, start] : outer_events(file)) {
    const auto [entry, is_new] = indices.try_emplace(node.name, nodes.size());
    if (is_new) nodes.push_back(node);
    auto& shortest = nodes[entry->second].time;
    shortest = std::min(shortest, node.time);
  }
  return nodes;
} catch (const nlohmann::json::exception&) {
  // ONNX Runtime does not escape the names that it writes.
  return {};
}

}  // namespace covey
