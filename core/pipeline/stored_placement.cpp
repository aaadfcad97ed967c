#include "core/pipeline/stored_placement.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>

#include "core/error.hpp"
#include "core/maths/sha256.hpp"
#include "core/pipeline/file_cache.hpp"

namespace covey {
namespace {

/// Version 1 has a line for each stage: its node's name in quotes, and its first and last layer.
std::filesystem::path placement_file(const std::string& job) {
  return usual_cache_folder().parent_path() / "placements-1" /
         sha256_hex(std::as_bytes(std::span(job)));
}

}  // namespace

void store_placement(const std::string& job, const pipeline_plan& plan) try {
  const auto file = placement_file(job);
  std::filesystem::create_directories(file.parent_path());
  std::ofstream out(file);
  for (const auto& lane : plan.lanes) {
    for (const auto& [node, layers, time] : lane)
      out << std::quoted(plan.node_names[node]) << ' ' << layers.first << ' ' << layers.last
          << '\n';
  }
} catch (const std::runtime_error&) {
  return;
}

std::vector<stage_lane> stored_placement(const std::string& job,
                                         const cluster_figures& figures) try {
  std::ifstream in(placement_file(job));
  std::vector<stage_lane> lanes;
  layer_run layers;
  for (std::string name; in >> std::quoted(name) >> layers.first >> layers.last;) {
    const auto node = std::ranges::find(figures.nodes, name, &node_figures::name);
    if (node == figures.nodes.end()) return {};
    if (layers.first == 0 || lanes.empty()) lanes.emplace_back();
    lanes.back().push_back({static_cast<std::uint32_t>(node - figures.nodes.begin()), layers});
  }
  return lanes;
} catch (const input_error&) {
  return {};
}

}  // namespace covey
