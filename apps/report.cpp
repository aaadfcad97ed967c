#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include "apps/command.hpp"
#include "apps/csv.hpp"
#include "apps/report/finished_run.hpp"
#include "apps/run/run_folder.hpp"
#include "apps/terminal.hpp"
#include "apps/web/assets.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

struct report_arguments {
  std::vector<std::string> folders;
  std::string out = "report.html";
};

using run_group = std::vector<const finished_run*>;

constexpr std::array figure_names{
    "steps",     "bytes",  "seconds", "accuracy", "loss", "auc", "average_precision",
    "precision", "recall", "f1",      "rmse",     "mae",  "r2"};

json spread_of(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return nullptr;
  std::ranges::sort(values);
  return {{"median", (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2},
          {"least", values.front()},
          {"most", values.back()}};
}

/// Whether the key has different values. A key that only some methods have is implied by the
/// method's name, so its absence counts only with `even_if_unset`.
bool differs_between(const std::string& key, const std::vector<run_group>& groups,
                     bool even_if_unset) {
  std::set<std::optional<std::string>> values;
  for (const auto& group : groups) {
    const auto found = group.front()->settings.find(key);
    if (found != group.front()->settings.end()) {
      values.insert(found->second);
    } else if (even_if_unset) {
      values.insert(std::nullopt);
    }
  }
  return values.size() > 1;
}

std::vector<std::string> labels_of(const std::vector<run_group>& groups, bool with_unset) {
  std::vector<std::string> labels;
  for (const auto& group : groups) {
    const auto& settings = group.front()->settings;
    std::vector parts{settings.contains("strategy.name") ? settings.at("strategy.name") : "fda"};
    for (const auto& [key, value] : settings) {
      if (key == "strategy.name" || !differs_between(key, groups, with_unset)) continue;
      parts.push_back(fmt::format("{} = {}", key, value));
    }
    labels.push_back(printable(fmt::format("{}", fmt::join(parts, ", "))));
  }
  const bool distinct = std::set(labels.begin(), labels.end()).size() == labels.size();
  return distinct || with_unset ? labels : labels_of(groups, true);
}

json group_json(const run_group& group, const std::string& label) {
  const auto& first = *group.front();
  std::array<std::vector<double>, figure_names.size()> figures;
  auto runs = json::array();
  std::size_t missed = 0;
  for (const auto* run : group) {
    const bool misses = run->has_target && !run->reached;
    missed += misses ? 1 : 0;
    const std::array values{misses ? NAN : run->steps, misses ? NAN : run->wire_bytes,
                            misses ? NAN : run->time, run->accuracy.value_or(NAN), run->loss};
    for (std::size_t at = 0; at < figures.size(); ++at) {
      const auto own = run->scores.is_null() ? json() : run->scores.value(figure_names[at], json());
      figures[at].push_back(at < values.size() ? values[at]
                            : own.is_number()  ? own.get<double>()
                                               : NAN);
    }
    runs.push_back({{"folder", printable(run->folder.string())},
                    {"seed", run->seed},
                    {"bytes", run->wire_bytes},
                    {"scores", run->scores}});
    runs.back().update(run->history);
  }
  std::vector<std::string> targets;
  for (const std::string kind : {"accuracy", "loss"}) {
    const auto target = first.settings.find("stop." + kind);
    if (target != first.settings.end()) targets.push_back(kind + " " + target->second);
  }
  json fields{{"label", label},
              {"target", fmt::format("{}", fmt::join(targets, " or "))},
              {"missed", missed},
              {"emulated", first.emulated}};
  for (std::size_t at = 0; at < figures.size(); ++at) {
    fields[figure_names[at]] = spread_of(figures[at]);
  }
  fields["runs"] = std::move(runs);
  return fields;
}

/// Groups the runs that differ only in their seed. Each group has its `label`, its `runs`, how many
/// `missed` their target, and the `median`, `least` and `most` of each figure.
json compare_runs(const std::vector<finished_run>& runs) {
  std::vector<run_group> groups;
  for (const auto& run : runs) {
    const auto known = std::ranges::find_if(
        groups, [&](const auto& group) { return group.front()->settings == run.settings; });
    (known != groups.end() ? *known : groups.emplace_back()).push_back(&run);
  }
  const auto labels = labels_of(groups, false);
  auto all = json::array();
  for (std::size_t at = 0; at < groups.size(); ++at) {
    all.push_back(group_json(groups[at], labels[at]));
  }
  return all;
}

/// A row for each group.
std::string comparison_csv(const json& groups) {
  constexpr std::array parts{"median", "least", "most"};
  std::string text = "job,target,runs,missed,emulated";
  for (const auto* name : figure_names) {
    for (const auto* part : parts) text += fmt::format(",{}_{}", name, part);
  }
  for (const auto& group : groups) {
    text += fmt::format("\n{},{},{},{},{}", csv_text(group.at("label")),
                        csv_text(group.at("target")), group.at("runs").size(),
                        group.at("missed").dump(), group.at("emulated").dump());
    for (const auto* name : figure_names) {
      for (const auto* part : parts) {
        const auto& spread = group.at(name);
        text += spread.is_null() ? "," : fmt::format(",{}", spread.at(part).get<double>());
      }
    }
  }
  return text + '\n';
}

/// One page that needs no other file.
std::string comparison_html(const json& groups) {
  std::string scripts;
  for (const auto* name :
       {"chart.min.js", "page.js", "charts.js", "figures.js", "scores.js", "report.js"}) {
    scripts += fmt::format("<script>{}</script>\n", web_asset(name));
  }
  // "<" is escaped, so that no name can close the element that holds the data. The data is inserted
  // last, so that no name is mistaken for a placeholder.
  const auto data = json_text({{"groups", groups}, {"csv", comparison_csv(groups)}});
  std::string page(web_asset("report.html"));
  boost::replace_all(page, "@style@", web_asset("style.css"));
  boost::replace_all(page, "@scripts@", scripts);
  boost::replace_all(page, "@data@", boost::replace_all_copy(data, "<", "\\u003c"));
  return page;
}

int report(const report_arguments& arguments) {
  const std::filesystem::path page = arguments.out;
  if (page.extension() != ".html" && page.extension() != ".htm") {
    throw input_error("--out names the page, and must end in .html: {}", arguments.out);
  }
  const auto runs = read_runs(arguments.folders);
  const auto groups = compare_runs(runs);
  const auto table = std::filesystem::path(page).replace_extension(".csv");
  if (page.has_parent_path()) create_directories(page.parent_path());
  store_whole(page, comparison_html(groups));
  store_whole(table, comparison_csv(groups));
  say(fmt::format("Compared {} of {}. The report is {}, and its table {}",
                  format_count(runs.size(), "run"), format_count(groups.size(), "job"),
                  page.string(), table.string()));
  return 0;
}

}  // namespace

command report_command() {
  const auto to = std::make_shared<report_arguments>();
  return {"report",
          "Compare finished runs in one HTML page",
          "covey report runs --out comparison.html",
          {{"DIR", "", "A run's folder, or a folder of those", &to->folders, true},
           {"--out", "FILE", "The page, with the CSV beside it (default: report.html)", &to->out}},
          [to] { return report(*to); }};
}

}  // namespace covey
