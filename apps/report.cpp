#include <fmt/core.h>

#include "apps/command.hpp"
#include "apps/report/comparison.hpp"
#include "apps/run/run_folder.hpp"
#include "apps/terminal.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

struct report_arguments {
  std::vector<std::string> folders;
  std::string out = "report.html";
};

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
