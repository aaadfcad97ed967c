#pragma once

#include "tests/end_to_end/trial.hpp"

namespace covey::testing {

/// A name that means something to a browser, a terminal, a CSV and Prometheus, and its TOML.
inline constexpr auto hostile_name = "<script>alert(1)</script>\"'\\\n\x1b[31m\xc2\x9b";
inline std::string hostile_toml() { return json(hostile_name).dump(-1, ' ', true); }

inline std::string inspection_address(process& run) {
  const auto rest = run.await_line("Inspect it with: covey inspect ");
  return rest.substr(0, rest.find(' '));
}

inline json inspect(const std::string& address, const words& options = {}) {
  return json::parse(output_of(words{program(), "inspect", address, "--json"} + options));
}

/// The first of `list` whose `key` is `value`. Throws if there is none.
inline json entry_of(const json& list, const std::string& key, const std::string& value) {
  for (const auto& entry : list) {
    if (entry.at(key) == value) return entry;
  }
  throw std::runtime_error("no " + value + " in " + list.dump());
}

inline json actor_of(const json& cluster, const std::string& node, const std::string& role) {
  return entry_of(entry_of(cluster.at("nodes"), "name", node).at("actors"), "role", role);
}

/// Runs browse.py, and checks what holds for every page.
inline json browse(const words& arguments, const words& launcher = {}) {
  auto page = json::parse(output_of(
      launcher + words{python(), COVEY_SOURCE_DIR "/tests/end_to_end/browse.py"} + arguments));
  BOOST_TEST(page.at("troubles") == json::array());
  BOOST_TEST(page.at("points") > 2);
  BOOST_TEST(page.at("width_on_a_phone") <= 390);
  return page;
}

/// Has `promtool` check a job's metrics, and returns them.
inline std::string checked_metrics(const std::string& url, const std::string& token = "") {
  auto text = output_of({"curl", "--fail", "--silent", "--noproxy", "*", "--header",
                         "Authorization: Bearer " + token, url + "/metrics"});
  const scratch_folder folder;
  output_of({"sh", "-c", R"(promtool check metrics < "$0")", folder.write("metrics", text)});
  return text;
}

}  // namespace covey::testing
