#include "apps/run/privacy_record.hpp"

#include <fmt/core.h>
#include <cmath>
#include <fstream>

#include "apps/run/run_folder.hpp"
#include "core/privacy/accountant.hpp"

namespace covey {

json privacy_fields(const privacy_settings& settings, const privacy_spent& spent) {
  if (!settings.protects()) return nullptr;
  const auto if_clipped = [&](double value) {
    return settings.clips() && std::isfinite(value) ? json(value) : json();
  };
  return {{"format", run_format},
          {"secure", settings.secure},
          {"epsilon", if_clipped(epsilon_of(spent.spending, settings.delta))},
          {"delta", if_clipped(settings.delta)},
          {"budget", settings.epsilon > 0 ? json(settings.epsilon) : json()},
          {"clip", if_clipped(settings.clip)},
          {"noise", if_clipped(spent.noise)},
          {"mu_squared", if_clipped(spent.spending)}};
}

std::string privacy_line(const privacy_settings& settings, const privacy_spent& spent) {
  std::string line = settings.secure ? "The servers saw only sums of the updates." : "";
  if (!settings.clips() || std::isinf(spent.spending)) return line;
  return fmt::format(
      "{}{}Each site's updates have spent ε = {:.3g} at δ = {:g}, with noise of {:.3g} times "
      "privacy.clip.",
      line, line.empty() ? "" : " ", epsilon_of(spent.spending, settings.delta), settings.delta,
      spent.noise);
}

privacy_spent earlier_spending(const training_job& job, const std::filesystem::path& folder) {
  if (!job.settings.privacy.clips()) return {};
  const auto saved = job.resumed ? job.resumed->state.privacy_spending : 0;
  if (job.resumed && job.resumed->state.committed.syncs > 0 && saved == 0)
    throw input_error(
        "cannot resume: the run began without differential privacy; choose another --out");
  if (!exists(folder / privacy_file)) return {saved, job.settings.privacy.noise};
  const auto record = json::parse(std::ifstream(folder / privacy_file), nullptr, false);
  const auto spending = record.is_object() ? record.value("mu_squared", json("")) : record;
  if (spending.is_null()) return {HUGE_VAL};  // Some round had no noise.
  if (!spending.is_number() || !record.value("noise", json()).is_number())
    throw input_error("cannot resume: {} is damaged, so what the run has spent is not known",
                      (folder / privacy_file).string());
  return {std::max(saved, spending.get<double>()), record.at("noise").get<double>()};
}

}  // namespace covey
