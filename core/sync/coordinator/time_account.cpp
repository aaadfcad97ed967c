#include "core/sync/coordinator/time_account.hpp"

#include <algorithm>

namespace covey {

void time_account::open(instant time) {
  opened_ = last_report_ = time;
  completed_.reset();
  reports_.clear();
}

void time_account::on_report(std::uint32_t rank, const round_report& report, instant time) {
  reports_.push_back({rank, report.busy, report.download});
  last_report_ = time;
}

void time_account::on_async_report(const round_report& report, std::uint32_t workers) {
  const auto share = [&](seconds time) {
    return time > seconds::zero() ? time / workers : seconds::zero();
  };
  split_.compute += share(report.busy * static_cast<double>(report.steps));
  split_.transfer += share(report.async->coding + report.download);
  split_.waiting += share(report.async->idle);
}

void time_account::commit(std::uint64_t steps, instant time) {
  const auto share = 1 / static_cast<double>(reports_.size());
  const auto compute_of = [&](const entry& one) { return one.step * static_cast<double>(steps); };
  seconds compute{};
  seconds download{};
  for (const auto& one : reports_) {
    compute += share * compute_of(one);
    download += share * one.download;
  }

  // A worker's figures cannot be checked, so each cause gets no more than is left.
  auto left = time - opened_;
  const auto take = [&](seconds wanted) {
    const auto taken = wanted > seconds::zero() ? std::min(wanted, left) : seconds::zero();
    left -= taken;
    return taken;
  };
  const auto completed = completed_.value_or(time);
  split_.compute += take(compute);
  // A report overtakes its worker's update, so what follows the last one is upload.
  split_.transfer += take(download + (completed - last_report_));
  split_.waiting += left;
  split_.for_scores += take(time - completed);
  if (reports_.size() > 1) {
    const auto last =
        std::ranges::max(reports_, {}, [&](auto& one) { return compute_of(one) + one.download; });
    auto& waited = split_.for_workers[last.rank];
    waited.device += take(compute_of(last) - compute);
    waited.link += take(last.download - download);
  }
  open(time);
}

}  // namespace covey
