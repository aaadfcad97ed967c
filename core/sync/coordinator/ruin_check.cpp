#include "core/sync/coordinator/ruin_check.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace covey {
namespace {

// Sites with unlike classes have losses in any ratio, but small ones.
constexpr double outlying_ratio = 30;
constexpr double outlying_loss = 20;

/// For a regression, in place of chance: this many times the others' loss.
constexpr double ruined_ratio = 3;
constexpr double useful_r2 = 0.2;

}  // namespace

void ruin_check::on_commit(std::uint64_t step, const std::optional<committed_model>& scored) {
  std::vector<std::pair<double, std::string>> ranked;
  for (const auto& [worker, loss] : std::exchange(losses_, {})) {
    if (loss > 0) ranked.emplace_back(loss, worker);
  }
  if (suspect_ || ranked.size() < 2) return;
  std::ranges::sort(ranked);
  const auto& [worst, worker] = ranked.back();
  const auto others = ranked[(ranked.size() - 2) / 2].first;
  if (worst < outlying_loss || worst < outlying_ratio * others) return;
  suspect_ = {worker, step, worst, others};
  sound_ = scored;
}

std::optional<failure> ruin_check::judge(const committed_model& last) const {
  if (!suspect_) return std::nullopt;
  const auto classes = static_cast<double>(last.by_class.size());
  const auto bound = classes > 1 ? 0.9 * std::log(classes) : ruined_ratio * suspect_->others;
  if (last.loss < bound || last.figures[metric::r2] > useful_r2) return std::nullopt;
  return failure{
      fmt::format("the model is ruined, with a test loss of {:.3g}{}{}", last.loss, suspicion(),
                  sound_ ? fmt::format(". The model of step {} is kept", sound_->step) : "")};
}

std::string ruin_check::suspicion() const {
  if (!suspect_) return "";
  return fmt::format(
      ". After step {}, the training loss of worker \"{}\" was {:.3g}, and the others' {:.3g}; "
      "check the scale of its data",
      suspect_->step, suspect_->worker, suspect_->loss, suspect_->others);
}

}  // namespace covey
