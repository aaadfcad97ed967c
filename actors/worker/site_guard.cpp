#include "actors/worker/site_guard.hpp"

#include <fmt/chrono.h>
#include <ctime>

namespace covey {
namespace {

byte_string text_to_sign(std::uint64_t run, const byte_string& key) {
  const auto start = fmt::format("covey masking key for run {:016x}:", run);
  byte_string text(start.begin(), start.end());
  text.insert(text.end(), key.begin(), key.end());
  return text;
}

template <class Content>
constexpr std::string_view logged_kind = "control";
template <>
constexpr std::string_view logged_kind<data_report> = "data summary";
template <>
constexpr std::string_view logged_kind<script_report> = "model description";
template <>
constexpr std::string_view logged_kind<script_log> = "logged figures";
template <>
constexpr std::string_view logged_kind<worker_score> = "test scores";
template <>
constexpr std::string_view logged_kind<monitor_states> = "monitor states";
template <>
constexpr std::string_view logged_kind<round_report> = "round report";
template <>
constexpr std::string_view logged_kind<update_blocks> = "update";
template <>
constexpr std::string_view logged_kind<unmask_reply> = "shares";
template <>
constexpr std::string_view logged_kind<pipeline_message> = "initial model part";

}  // namespace

site_guard::site_guard(const site_rules& rules, const worker_assignment& task,
                       const std::shared_ptr<const credentials>& tls)
    : run_(task.run), privacy_(task.settings.privacy) {
  rules.check(privacy_);
  if (privacy_.secure) make_keys(task.rank, tls);
  if (rules.epsilon)
    keep_count_in(std::filesystem::path(task.state_folder) / fmt::format("spent-{:016x}", run_));
  if (rules.sent_log.empty()) return;
  log_.open(rules.sent_log, std::ios::app);
  if (!log_) throw input_error("cannot write the log of what is sent, {}", rules.sent_log);
}

void site_guard::make_keys(std::uint32_t rank, const std::shared_ptr<const credentials>& tls) {
  masking_client::key_check check;
  // The coordinator's own workers have nothing to hide from it.
  if (tls && tls->name() != coordinator_name) {
    check = [tls, run = run_](const masking_key& key) {
      auto name = tls->signer_of(text_to_sign(run, key.key), key.certificate, key.signature);
      if (name == coordinator_name)
        throw protocol_error(
            "it refuses a sum with a worker that has the coordinator's certificate");
      return name;
    };
  }
  protection_.masks = std::make_shared<masking_client>(rank, privacy_.min_workers, check);
  auto& own = key_.emplace(masking_key{protection_.masks->public_key()});
  if (!tls) return;
  own.certificate = tls->certificate();
  own.signature = tls->sign(text_to_sign(run_, own.key));
}

/// A line is added for each round, so a crash can spoil only the last, whose update has not left.
void site_guard::keep_count_in(const std::filesystem::path& file) {
  std::ifstream earlier(file);
  for (double spending = 0; earlier >> spending;)
    protection_.spending = std::max(protection_.spending, spending);
  protection_.record_spending = [file](double spending) {
    if (!(std::ofstream(file, std::ios::app) << fmt::format("\n{:.15f}", spending) << std::flush))
      throw std::runtime_error("it cannot record what the run has spent of its privacy");
  };
}

void site_guard::log(const message& content) {
  if (!log_.is_open()) return;
  auto line = fmt::format(R"({{"time": "{:%FT%TZ}", "run": "{:016x}", "bytes": {})",
                          fmt::gmtime(std::time(nullptr)), run_, encode_in_pieces(content).size());
  std::visit(
      [&]<class Content>(const Content& each) {
        constexpr bool is_update = std::is_same_v<Content, update_blocks>;
        bool masked = is_update && privacy_.secure;
        if constexpr (requires { each.masked; }) masked = !each.masked.empty();
        line += fmt::format(R"(, "kind": "{}", "masked": {}, "clipped": {})", logged_kind<Content>,
                            masked, is_update && privacy_.clips());
        if constexpr (requires { each.round.number; })
          line += fmt::format(R"(, "round": {})", each.round.number + 1);
      },
      content);
  const std::scoped_lock lock(mutex_);
  if (!(log_ << line + "}\n" << std::flush))
    throw std::runtime_error("it cannot write the log of what is sent");
}

}  // namespace covey
