#include "apps/report/finished_run.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "apps/job/document.hpp"
#include "apps/run/run_folder.hpp"
#include "apps/terminal.hpp"
#include "apps/text_file.hpp"
#include "apps/watch/history.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

void flatten(const toml::node& value, const std::string& key,
             std::map<std::string, std::string>& settings) {
  if (const auto* table = value.as_table()) {
    for (const auto& [name, inner] : *table) {
      flatten(inner, (key.empty() ? "" : key + ".") + std::string(name.str()), settings);
    }
  } else if (value.is_array_of_tables()) {
    std::size_t number = 0;
    for (const auto& inner : *value.as_array()) {
      flatten(inner, fmt::format("{}[{}]", key, ++number), settings);
    }
  } else if (value.is_string()) {
    settings[key] = value.value_or(std::string());
  } else if (value.is_floating_point()) {
    settings[key] = fmt::format("{}", value.value_or(0.0));
  } else {
    std::ostringstream text;
    text << toml::node_view(value);
    settings[key] = text.str();
  }
}

void read_settings(finished_run& run) {
  const auto job = read_job_document(run.folder / "job.toml", {});
  flatten(job, "", run.settings);
  run.seed = job["seed"].value_or(std::int64_t{0});
  if (job["data"]["split_seed"].value_or(run.seed) == run.seed)
    run.settings.erase("data.split_seed");
  // Runs that differ only in their seed or their addresses belong to one group.
  for (const auto* key : {"seed", "cluster.listen", "cluster.http"}) run.settings.erase(key);
  run.has_target = run.settings.contains("stop.accuracy") || run.settings.contains("stop.loss");
}

json read_history(const fs::path& file) {
  run_history history;
  std::istringstream lines(read_text_file(file, "JSON lines"));
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) try {
      ++number;
      if (line.find_first_not_of(" \t\r") != std::string::npos) history.add(json::parse(line));
    } catch (const json::exception& error) {
      throw input_error("{}:{} is damaged: {}", file.string(), number, error.what());
    }
  auto view = history.view();
  view.erase("events");
  for (auto& figure : view.at("figures")) {
    std::erase_if(figure.at("lines").get_ref<json::array_t&>(),
                  [](const json& line) { return !line.at("node").is_null(); });
  }
  return view;
}

/// Fills in `run`, or returns why its folder holds no finished training run.
std::optional<std::string> read_run(finished_run& run) try {
  const auto file = run.folder / "summary.json";
  if (!fs::exists(file)) return "has no summary.json, so its run has not finished";
  const auto summary = json::parse(read_text_file(file, "JSON"));
  if (const int format = summary.at("format"); format > run_format) {
    return fmt::format("is of format {}, but this covey reads up to {}", format, run_format);
  }
  if (summary.contains("items")) return "holds a pipeline's run, and a report compares training";
  run.reached = summary.at("reached");
  run.emulated = summary.at("emulated");
  run.steps = summary.at("steps");
  run.wire_bytes = summary.at("bytes").at("wire");
  run.time = summary.at("seconds");
  run.loss = summary.at("loss").is_null() ? NAN : summary.at("loss").get<double>();
  if (!summary.at("accuracy").is_null()) run.accuracy = summary.at("accuracy").get<double>();
  if (summary.contains("baseline")) run.scores = summary;
  read_settings(run);
  // The job does not say what a script trains.
  if (summary.at("task").is_null()) run.settings["parameters"] = summary.at("parameters").dump();
  run.history = read_history(run.folder / "metrics.jsonl");
  return std::nullopt;
} catch (const json::exception& error) {
  throw input_error("{} is damaged: {}", (run.folder / "summary.json").string(), error.what());
}

bool is_run(const fs::path& folder) {
  return fs::exists(folder / "metrics.jsonl") || fs::exists(folder / "summary.json");
}

std::vector<fs::path> runs_under(const std::string& path) {
  if (!fs::is_directory(path)) throw input_error("{} is no folder", path);
  if (is_run(path)) return {path};
  std::vector<fs::path> inner;
  for (const auto& entry : fs::directory_iterator(path)) {
    if (entry.is_directory() && is_run(entry.path())) inner.push_back(entry.path());
  }
  if (inner.empty()) throw input_error("{} is no run's folder, and has none in it", path);
  std::ranges::sort(inner);
  return inner;
}

}  // namespace

std::vector<finished_run> read_runs(const std::vector<std::string>& paths) {
  std::vector<finished_run> runs;
  std::set<fs::path> seen;
  std::vector<std::string> problems;
  for (const auto& path : paths) {
    for (const auto& folder : runs_under(path)) {
      if (!seen.insert(fs::canonical(folder)).second) continue;
      finished_run run{.folder = folder};
      const auto problem = read_run(run);
      problem ? problems.push_back(folder.string() + " " + *problem)
              : runs.push_back(std::move(run));
    }
  }
  if (runs.empty()) throw input_error("{}", problems.front());
  for (const auto& problem : problems) say("warning: left out: " + problem);
  return runs;
}

}  // namespace covey
