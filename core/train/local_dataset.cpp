#include "core/train/local_dataset.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "core/data/table/parsed_table.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

void require_outputs(const dataset& samples, std::size_t outputs) {
  if (samples.task() != task_kind::regression || samples.classes() == outputs) return;
  throw input_error("{} has {} targets for each sample, but the job's other data has {}",
                    samples.origin(), samples.classes(), outputs);
}

/// A report travels in one message, of 2 MiB at most.
constexpr std::size_t most_bytes = 1'900'000;

/// With the columns' names, which the report has once more.
bool fits_in_a_report(const table_summary& summary) {
  std::size_t bytes = 0;
  for (const auto& column : summary.columns) {
    bytes += 144 + 2 * column.name.size() + column.problem.size() + column.warning.size();
    for (const auto& each : column.spellings) bytes += 24 + each.spelling.size();
  }
  return bytes < most_bytes;
}

void require_few_names(const data_report& report) {
  const auto& options = report.terms.options;
  auto bytes = 8 * report.class_counts.size();
  for (const auto* names : {&options.classes, &options.columns}) {
    for (const auto& name : *names) bytes += 16 + name.size() / 8 * 8;
  }
  if (bytes <= most_bytes) return;
  throw input_error(
      "{}: the names of its {} classes and {} columns take {} bytes, and the limit is {}; shorten "
      "them",
      report.origin, options.classes.size(), options.columns.size(), bytes, most_bytes);
}

void relabel(data_source& parts, const class_list& classes) {
  for (auto* part : {&parts.train, &parts.test}) {
    if (part->samples) *part = relabelled(std::move(*part), classes);
  }
}

data_source load_parts(const data_assignment& data) {
  if (data.source.empty()) return {.test = load_test(data.test, data.options)};
  if (data.test.empty() && data.holds_out_test) {
    return load_source(data.source, data.split.seed, data.options,
                       data.stable_holdout ? holdout_rule::stable : holdout_rule::shuffled);
  }
  data_source parts{load_training(data.source, data.options)};
  if (data.test.empty()) return parts;
  parts.test = load_test(data.test, parts.train.samples->matching_options());
  require_outputs(*parts.test.samples, parts.train.samples->classes());
  relabel(parts, merge_classes(std::array{parts.train.samples->class_names(),
                                          parts.test.samples->class_names()}));
  return parts;
}

}  // namespace

local_dataset::local_dataset(data_assignment data) : data_(std::move(data)) { load(); }

void local_dataset::load() {
  parts_ = load_parts(data_);
  if (data_.shares > 0)
    parts_.train = split(parts_.train, data_.split, data_.shares).at(data_.share);
}

const dataset& local_dataset::any_samples() const {
  return parts_.train.samples ? *parts_.train.samples : *parts_.test.samples;
}

data_report local_dataset::report() const {
  const auto& samples = any_samples();
  data_report found{
      .origin = data_.source.empty() ? data_.test : data_.source,
      .terms = {samples.matching_options(), samples.notes().preparation, samples.classes()},
      .samples = parts_.train.indices.size(),
      .tests = parts_.test.indices.size(),
      .class_counts = class_counts(parts_.train.samples ? parts_.train : parts_.test)};
  found.terms.options.classes = samples.class_names();
  for (const auto* part : {&parts_.train, &parts_.test}) {
    if (part->samples)
      std::ranges::copy(part->samples->warnings(), std::back_inserter(found.warnings));
  }
  const auto& table = samples.options().table;
  if (samples.table() && table.is_prepared && table.plan.empty() && found.samples > 0) {
    found.table = samples.table()->summary;
    if (!fits_in_a_report(found.table)) found.table = {};
  }
  require_few_names(found);
  return found;
}

void local_dataset::conform(data_terms agreed) {
  auto own = any_samples().matching_options();
  agreed.options.table.dialect = own.table.dialect;
  own.classes = agreed.options.classes;
  if (own != agreed.options) {
    data_.options = agreed.options;
    data_.options.classes.clear();
    load();
  }
  require_outputs(any_samples(), agreed.outputs);
  relabel(parts_, agreed.options.classes);
}

}  // namespace covey
