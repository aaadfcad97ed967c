#include "apps/pipeline/progress_file.hpp"

#include <toml++/toml.h>
#include <fstream>
#include <sstream>

#include "apps/run/run_folder.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

constexpr auto progress_name = "progress.json";
constexpr int progress_format = 1;

std::uintmax_t size_or_zero(const fs::path& file) {
  std::error_code absent;
  return is_regular_file(file, absent) ? file_size(file) : 0;
}

/// A folder's time changes when a picture is added or removed.
std::string stamp_of(const fs::path& file) {
  std::error_code absent;
  return fmt::format("{} {}", size_or_zero(file),
                     last_write_time(file, absent).time_since_epoch().count());
}

/// What decides the results. Where they are computed may change.
json deciding_settings(const inference_job& request) {
  std::stringstream text;
  const auto resolved = toml::parse(request.resolved);
  text << toml::json_formatter(resolved);
  const auto job = json::parse(text);
  auto infer = job.at("infer");
  for (const auto* key : {"placement", "max_splits", "plan_seconds", "replan"}) infer.erase(key);
  json settings{{"model.source", request.model_file},
                {request.model_file, stamp_of(request.model_file)}};
  for (const auto& [key, value] : infer.items()) settings["infer." + key] = value;
  if (job.contains("data")) settings["[data]"] = job["data"];
  const auto source = request.job.source;
  if (source != hub && request.job.cluster.nodes[source - 1].is_remote()) return settings;
  for (const auto& input : request.job.input.sources) settings[input] = stamp_of(input);
  return settings;
}

void require_same_settings(const json& before, const json& now) {
  for (const auto* settings : {&now, &before}) {
    for (const auto& [name, value] : settings->items()) {
      if (before.value(name, json()) != now.value(name, json()))
        throw input_error("cannot resume: {} has changed since the run began", name);
    }
  }
}

/// The arrays and lines of a run's outputs, whose names follow the model's.
bool may_hold_results(const fs::path& file, const std::vector<std::string>& stems) {
  const auto name = file.filename().string();
  return (name.ends_with(".npy") || name.ends_with(".jsonl")) &&
         std::ranges::any_of(stems, [&](auto& stem) { return name.starts_with(stem + '.'); });
}

}  // namespace

progress_file::progress_file(const inference_job& request, const fs::path& folder)
    : folder_(folder), job_(json::parse(json_text(deciding_settings(request)))) {}

bool progress_file::load() try {
  std::ifstream in(folder_ / progress_name);
  if (!in) return false;
  stored_ = json::parse(in);
  if (stored_.at("format") != progress_format) {
    throw input_error("cannot resume: {} is of format {}, but this covey reads format {}",
                      (folder_ / progress_name).string(), stored_["format"].dump(),
                      progress_format);
  }
  require_same_settings(stored_.at("job"), job_);
  check_sizes();
  return true;
} catch (const json::exception& error) {
  throw input_error("cannot resume: {} is damaged: {}", (folder_ / progress_name).string(),
                    error.what());
}

void progress_file::check_sizes() const {
  for (const auto& [name, size] : stored_.at("sizes").items()) {
    if (size_or_zero(folder_ / name) < size.get<std::uintmax_t>())
      throw input_error("cannot resume: {} is missing, or shorter than the run left it",
                        (folder_ / name).string());
  }
}

void progress_file::cut_back_results() const {
  const auto& sizes = stored_.at("sizes");
  for (const auto& [name, size] : sizes.items()) {
    if (size_or_zero(folder_ / name) > size.get<std::uintmax_t>())
      resize_file(folder_ / name, size.get<std::uintmax_t>());
  }
  std::vector<std::string> stems;
  for (const auto& output : stored_.at("results").at("outputs")) stems.push_back(output.at("stem"));
  for (const auto& entry : fs::directory_iterator(folder_)) {
    const auto name = entry.path().filename().string();
    if (name != "metrics.jsonl" && !sizes.contains(name) && may_hold_results(entry, stems))
      remove(entry);
  }
}

item_counts progress_file::counts() const {
  return {stored_.value("items", std::uint64_t{0}), stored_.value("failed", std::uint64_t{0}),
          stored_.value("runs", std::uint64_t{0})};
}

void progress_file::store(const result_files& results, const item_counts& counts,
                          bool is_complete) {
  auto sizes = json::object();
  for (const auto& file : results.all_files()) {
    std::error_code absent;
    sizes[equivalent(file.parent_path(), folder_, absent) ? file.filename() : absolute(file)] =
        size_or_zero(file);
  }
  const json record{{"format", progress_format},
                    {"items", counts.items},
                    {"failed", counts.failed},
                    {"runs", counts.runs},
                    {"complete", is_complete},
                    {"job", job_},
                    {"sizes", sizes},
                    {"results", results.state()}};
  store_whole(folder_ / progress_name, json_text(record) + '\n', false);
}

}  // namespace covey
