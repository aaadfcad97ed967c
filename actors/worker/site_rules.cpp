#include "actors/worker/site_rules.hpp"

#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/error.hpp"

namespace covey {
namespace {

/// Of "name=value", if the value is above zero.
std::optional<double> value_of(const std::string& word, std::string_view name) {
  if (!word.starts_with(name)) return std::nullopt;
  double value = 0;
  const auto* last = word.data() + word.size();
  const auto end = std::from_chars(word.data() + name.size(), last, value).ptr;
  return end == last && value > 0 && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

void add_requirement(site_rules& rules, const std::string& word, bool& has_delta) {
  if (word == "secure") {
    rules.secure = true;
  } else if (const auto epsilon = value_of(word, "epsilon=")) {
    rules.epsilon = std::min(*epsilon, rules.epsilon.value_or(*epsilon));
  } else if (const auto delta = value_of(word, "delta="); delta && *delta < 1) {
    rules.delta = *delta;
    has_delta = true;
  } else {
    throw input_error("--require takes secure, epsilon=NUMBER or delta=NUMBER, not {:?}", word);
  }
}

}  // namespace

site_rules rules_for(const std::vector<std::string>& required, const std::string& sent_log,
                     const std::string& state) {
  site_rules rules{.sent_log = sent_log};
  bool has_delta = false;
  for (const auto& list : required) {
    std::istringstream words(list + ',');
    for (std::string word; std::getline(words, word, ',');) add_requirement(rules, word, has_delta);
  }
  if (has_delta && !rules.epsilon) throw input_error("--require delta needs --require epsilon too");
  if (rules.epsilon && state.empty())
    throw input_error("--require epsilon needs --state, to keep count");
  if (rules.requires_any() && !state.empty()) {
    std::error_code unwritable;  // Opening a file there will say so.
    std::filesystem::create_directories(state, unwritable);
    if (sent_log.empty()) rules.sent_log = std::filesystem::path(state) / "sent.jsonl";
  }
  if (!rules.sent_log.empty() && !std::ofstream(rules.sent_log, std::ios::app))
    throw input_error("cannot write the log of what is sent, {}", rules.sent_log);
  return rules;
}

void site_rules::check(const privacy_settings& offered) const {
  if (secure && !offered.secure)
    throw input_error("this site requires secure aggregation, and the job lacks privacy.secure");
  if (secure && offered.min_workers < usual_min_workers) {
    throw input_error(
        "this site requires sums of {} workers, and the job's privacy.min_workers is {}",
        usual_min_workers, offered.min_workers);
  }
  if (!epsilon) return;
  if (!offered.clips() || !(offered.epsilon > 0))
    throw input_error("this site requires ε ≤ {}, and the job sets no privacy.epsilon", *epsilon);
  if (!(offered.epsilon <= *epsilon && offered.delta <= delta)) {
    throw input_error("this site requires ε ≤ {} at δ ≤ {}, and the job offers ε = {} at δ = {}",
                      *epsilon, delta, offered.epsilon, offered.delta);
  }
}

}  // namespace covey
