#include "core/train/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "core/formats/preprocessing.hpp"
#include "core/graph/model.hpp"
#include "core/maths/sha256.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

/// Targets that are all whole numbers pass for classes, so one holder with fractions decides.
const data_holder& leader_of(std::span<const data_holder> holders) {
  const auto found = std::ranges::find(holders, task_kind::regression,
                                       [](const auto& each) { return each.report.terms.task(); });
  return found == holders.end() ? holders.front() : *found;
}

class_list classes_of(std::span<const data_holder> holders, task_kind task) {
  std::vector<class_list> lists;
  for (const auto& [node, report] : holders) {
    if (report.terms.task() != task) {
      throw input_error(R"(node "{}" has {}, and node "{}" {}, but only one of them is a text)",
                        holders.front().node, holders.front().report.origin, node, report.origin);
    }
    lists.push_back(report.terms.options.classes);
  }
  return merge_classes(lists);
}

/// `known` are the model's own.
void require_distinct(const class_list& found, const class_list& known,
                      std::span<const data_holder> holders) {
  const auto twins = confusable_pair(
      only_numbers(found) || only_numbers(known) ? found : merge_classes(std::array{found, known}));
  if (!twins) return;
  const auto owner = [&](const std::string& name) {
    for (const auto& [node, report] : holders) {
      if (std::ranges::count(report.terms.options.classes, name) > 0)
        return fmt::format("{:?} (node \"{}\", {})", name, node, report.origin);
    }
    return fmt::format("{:?} (the model)", name);
  };
  throw input_error(
      "the classes {} and {} differ only in case, spaces or Unicode form; spell them alike",
      owner(twins->first), owner(twins->second));
}

/// For each output, the file's output for the class of that name, or -1. Empty where the head stays
/// as it is, or no name is shared.
std::vector<std::int32_t> head_rows_for(const model_spec& spec, const class_list& classes) {
  if (classes == spec.classes || only_numbers(classes)) return {};
  auto rows = places_in(spec.classes, classes);
  if (std::ranges::all_of(rows, [](auto row) { return row < 0; })) return {};
  rows.resize(spec.request.classes > 0 ? spec.request.classes : spec.classes.size(), -1);
  return rows;
}

/// In a table, these are more likely slips than classes.
void warn_of_odd_labels(const data_options& options, std::span<const data_holder> holders,
                        std::vector<std::string>& warnings) {
  if (options.columns.empty() || options.task != task_kind::classification ||
      only_numbers(options.classes))
    return;
  std::vector<std::uint64_t> rows(options.classes.size());
  for (const auto& [node, report] : holders) {
    const auto places = places_in(options.classes, report.terms.options.classes);
    const bool is_first = std::ranges::all_of(rows, [](auto count) { return count == 0; });
    if (!is_first && places.size() > 1 &&
        std::ranges::all_of(places, [&](auto at) { return at < 0 || rows[at] == 0; })) {
      warnings.push_back(
          fmt::format("node \"{}\" shares no class with the nodes before it; if its labels are "
                      "other words for theirs, spell them alike",
                      node));
    }
    for (std::size_t at = 0; at < std::min(places.size(), report.class_counts.size()); ++at) {
      if (places[at] >= 0 && !report.is_share) rows[places[at]] += report.class_counts[at];
    }
  }
  const auto rarest = std::ranges::min_element(rows);
  if (rows.size() > 2 && *rarest < options.table.min_category_rows) {
    warnings.push_back(
        fmt::format("the class {:?} has too few rows to learn; if it is a slip, correct it",
                    options.classes[rarest - rows.begin()]));
  }
}

void collect_warnings(const model_spec& spec, std::span<const data_holder> holders,
                      agreed_model& model) {
  auto& warnings = model.start.warnings;
  const auto& classes = model.assignment.terms.options.classes;
  if (spec.classes.size() == model.network().classes && !classes.empty() &&
      classes != spec.classes && model.assignment.model.head_rows.empty()) {
    warnings.emplace_back(
        "the data's classes are not those that the model was trained on, whose outputs they take "
        "over in order");
  }
  warn_of_odd_labels(model.assignment.terms.options, holders, warnings);
  for (const auto& [node, report] : holders) {
    for (const auto& warning : report.warnings) {
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
    if (report.terms.task() == model.network().task) continue;
    warnings.push_back(fmt::format(
        "the labels in {} are taken as a regression's targets, since those in {} have fractions",
        report.origin, leader_of(holders).report.origin));
  }
}

/// Whether the file's head can go on meaning what it did.
bool keeps_classes(const model_spec& spec, const class_list& found) {
  const auto asked = spec.request.classes;
  return !spec.classes.empty() && (asked == 0 || asked == spec.classes.size()) &&
         std::ranges::count(places_in(spec.classes, found), -1) == 0;
}

void require_room(const agreed_model& model, std::span<const data_holder> holders) {
  const auto& terms = model.assignment.terms;
  const auto outputs = model.network().classes;
  const bool regression = terms.task() == task_kind::regression;
  if (terms.task() == task_kind::classification && outputs == 1 && terms.outputs == 1) {
    throw input_error("{} has only one class, so there is nothing to tell apart",
                      holders.front().report.origin);
  }
  if (regression ? terms.outputs == outputs : terms.outputs <= outputs) return;
  const auto* noun = regression ? "targets" : "classes";
  const auto found = std::ranges::find(holders, terms.outputs,
                                       [](const auto& each) { return each.report.terms.outputs; });
  const auto finding = found == holders.end()
                           ? fmt::format("the nodes have {} {} between them", terms.outputs, noun)
                           : fmt::format("node \"{}\" has {} {} in {}", found->node, terms.outputs,
                                         noun, found->report.origin);
  throw input_error("{}, but the model has {} outputs; set model.classes = {}", finding, outputs,
                    terms.outputs);
}

/// Where classes are numbers, a node that comes later may bring any that the model has room for.
void use_spare_outputs(agreed_model& model) {
  auto& terms = model.assignment.terms;
  const auto outputs = model.network().classes;
  if (terms.task() != task_kind::classification || terms.outputs == outputs) return;
  if (model.assignment.model.classes == 0) {
    model.start.warnings.push_back(fmt::format(
        "the data has {0} classes, and the model {1} outputs; model.classes = {0} gives a new head",
        terms.outputs, outputs));
  }
  if (outputs > most_classes || terms.options.classes != numbered_classes(terms.outputs)) return;
  terms.options.classes = numbered_classes(outputs);
  terms.outputs = outputs;
}

/// Returns the warnings.
std::vector<std::string> prepare_columns(std::span<const data_holder> holders,
                                         data_options& options) {
  auto& table = options.table;
  table.dialect = {};  // Each site keeps its own.
  if (!table.plan.empty() || options.columns.empty()) return {};
  auto planned = plan_for(holders);
  if (!planned) {
    const bool was_prepared = std::exchange(table.is_prepared, false);
    options.shape = options.shape.value_or(sample_shape{options.columns.size(), 1, 1});
    if (!was_prepared) return {};
    return {
        "the columns are taken as they are, unscaled, since a node is of covey 0.1, has no table, "
        "or has too many columns to describe"};
  }
  if (const auto& problems = planned->problems; !problems.empty()) {
    constexpr std::size_t most_shown = 4;
    throw input_error(
        "{}{}", fmt::join(std::span(problems).first(std::min(problems.size(), most_shown)), ". "),
        problems.size() > most_shown
            ? fmt::format(". covey check lists all {} problems", problems.size())
            : "");
  }
  table.plan = std::move(planned->plan);
  // Inputs go by name, so the order of a file need not change the model.
  if (!table.plan.is_matrix)
    std::ranges::stable_sort(table.plan.columns, {},
                             [](auto& column) { return folded(column.name); });
  options.shape = {table.plan.features(), 1, 1};
  options.columns.clear();
  for (const auto& column : table.plan.columns) {
    if (column.type != column_type::ignore) options.columns.push_back(column.name);
  }
  return planned->warnings;
}

std::vector<float> class_weights_for(const class_weighting& wanted, const data_terms& terms,
                                     std::span<const data_holder> holders) {
  if (!wanted.is_balanced && wanted.by_name.empty()) return {};
  if (terms.task() != task_kind::classification)
    throw input_error("data.class_weights needs classes, but the task is {}",
                      name_of(terms.task()));
  const auto& classes = terms.options.classes;
  std::vector<float> weights(classes.size(), 1);
  for (const auto& [name, weight] : wanted.by_name) {
    const auto found = std::ranges::find(classes, composed(name));
    if (found == classes.end())
      throw input_error("data.class_weights names {:?}, but the classes are {}", name,
                        fmt::join(classes, ", "));
    weights[found - classes.begin()] = weight;
  }
  if (!wanted.is_balanced) return weights;
  std::vector<double> counts(classes.size());
  for (const auto& [node, report] : holders) {
    if (report.samples == 0 || report.is_share) continue;
    const auto places = places_in(classes, report.terms.options.classes);
    for (std::size_t at = 0; at < std::min(places.size(), report.class_counts.size()); ++at) {
      if (places[at] >= 0) counts[places[at]] += static_cast<double>(report.class_counts[at]);
    }
  }
  const auto mean = std::accumulate(counts.begin(), counts.end(), 0.0) /
                    static_cast<double>(std::ssize(counts) - std::ranges::count(counts, 0));
  std::ranges::transform(counts, weights.begin(), [&](double count) {
    return count > 0 ? static_cast<float>(mean / count) : 1;
  });
  return weights;
}

}  // namespace

std::optional<planned_table> plan_for(std::span<const data_holder> holders) {
  std::vector<site_summary> sites;
  for (const auto& [node, report] : holders) {
    if (report.samples > 0 && report.table.empty()) return {};
    if (report.samples > 0 && !report.is_share)
      sites.push_back({fmt::format("node \"{}\"", node), &report.table});
  }
  if (sites.empty()) return {};
  const auto& terms = leader_of(holders).report.terms;
  return plan_table(sites, terms.options.table, terms.task() == task_kind::regression);
}

agreed_model agree(const model_spec& spec, std::uint64_t seed,
                   std::span<const data_holder> holders) {
  auto terms = leader_of(holders).report.terms;
  // A job's mean and deviation follow the columns of its training data, and not of a test set.
  const auto trains =
      std::ranges::find_if(holders, [](auto& each) { return each.report.samples > 0; });
  if (trains != holders.end()) terms.options.columns = trains->report.terms.options.columns;
  if (terms.task() != task_kind::regression) {
    const auto found = classes_of(holders, terms.task());
    if (terms.task() == task_kind::classification) require_distinct(found, spec.classes, holders);
    terms.options.classes = keeps_classes(spec, found) ? spec.classes : found;
    terms.outputs = terms.options.classes.size();
  }
  auto warnings = prepare_columns(holders, terms.options);
  terms.options.class_weights = class_weights_for(spec.weights, terms, holders);
  auto model = fit_model(spec, seed, std::move(terms));
  std::ranges::move(warnings, std::back_inserter(model.start.warnings));
  require_room(model, holders);
  use_spare_outputs(model);
  collect_warnings(spec, holders, model);
  return model;
}

agreed_model fit_model(const model_spec& spec, std::uint64_t seed, data_terms terms) {
  auto request = spec.request;
  request.input = terms.options.shape.value_or(sample_shape{});
  request.task = terms.task();
  if (request.classes == 0 && !request.file) request.classes = terms.outputs;
  request.head_rows = head_rows_for(spec, terms.options.classes);
  auto start = load_model(request, seed);
  if (start.model.task != request.task) {
    throw input_error("model \"{}\" needs a text as its data", request.name);
  }
  const auto file = request.file ? std::as_bytes(std::span(*request.file)) : std::span<std::byte>();
  return {{std::move(request), std::move(terms), file.size(), file.empty() ? "" : sha256_hex(file)},
          std::move(start)};
}

std::string describe(const agreed_model& model) {
  const auto& network = model.network();
  std::string structure;
  for (const auto& op : network.operations) structure += op.type + ' ';
  for (const auto& operand : network.parameters) {
    structure += fmt::format("{} {} {} ", operand.name, static_cast<int>(operand.kept),
                             fmt::join(operand.dimensions, "x"));
  }
  // covey 0.1 would resume the run without its preparation.
  if (!model.assignment.terms.options.table.plan.empty()) structure += "prepared";
  const auto& file = model.assignment.file_sha256;
  return fmt::format("{} ({} parameters, structure {})",
                     file.empty() ? network.name : "file " + file.substr(0, 12),
                     network.layout.size(),
                     sha256_hex(std::as_bytes(std::span(structure))).substr(0, 12));
}

}  // namespace covey
