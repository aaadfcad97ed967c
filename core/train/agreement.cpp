#include "core/train/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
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

}  // namespace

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
  auto model = fit_model(spec, seed, std::move(terms));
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
  const auto& file = model.assignment.file_sha256;
  return fmt::format("{} ({} parameters, structure {})",
                     file.empty() ? network.name : "file " + file.substr(0, 12),
                     network.layout.size(),
                     sha256_hex(std::as_bytes(std::span(structure))).substr(0, 12));
}

}  // namespace covey
