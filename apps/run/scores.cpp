#include "apps/run/scores.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>

namespace covey {
namespace {

json finite_or_null(double value) { return std::isfinite(value) ? json(value) : json(); }

std::string listed(const metrics& figures) {
  constexpr std::array labels{
      "", "", "AUC", "average precision", "precision", "recall", "F1", "RMSE", "MAE", "R²"};
  std::vector<std::string> parts;
  for (auto at = static_cast<std::size_t>(metric::auc); at < labels.size(); ++at) {
    const auto which = static_cast<metric>(at);
    if (std::isnan(figures[which])) continue;
    parts.push_back(is_error(which) ? fmt::format("{} {:.5g}", labels.at(at), figures[which])
                                    : fmt::format("{} {:.3f}", labels.at(at), figures[which]));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

bool is_binary(const metrics& figures, const class_list& classes) {
  return figures.predicted.size() == 2 && classes.size() == 2;
}

}  // namespace

json metric_fields(task_kind task, const metrics& figures) {
  auto fields = json::object();
  for (auto at = static_cast<std::size_t>(metric::auc);
       at < metric_names.size() && task != task_kind::next_token; ++at) {
    const auto which = static_cast<metric>(at);
    if (suits_regression(which) == (task == task_kind::regression))
      fields[std::string(name_of(which))] = finite_or_null(figures[which]);
  }
  return fields;
}

json confusion_rows(const metrics& figures) {
  const auto& counts = figures.confusion;
  const auto width = static_cast<std::size_t>(std::sqrt(counts.size()));
  json rows;
  for (std::size_t row = 0; row < width; ++row) {
    const auto part = std::span(counts).subspan(row * width, width);
    rows.push_back(std::vector(part.begin(), part.end()));
  }
  return rows;
}

std::vector<std::string> confusion_lines(const metrics& figures, const class_list& classes) {
  constexpr std::size_t most_classes_shown = 12;
  if (classes.empty() || classes.size() > most_classes_shown ||
      figures.confusion.size() != classes.size() * classes.size())
    return {};
  const auto longest = std::ranges::max(classes, {}, &std::string::size).size();
  const auto width =
      2 + std::max(longest, std::to_string(std::ranges::max(figures.confusion)).size());
  std::vector<std::string> lines{
      "A row for each true class, and a column for each predicted one:",
      fmt::format("{:{}}{:>{}}", "", longest, fmt::join(classes, ""), width)};
  for (std::size_t row = 0; row < classes.size(); ++row) {
    lines.push_back(fmt::format(
        "{:{}}{:>{}}", classes[row], longest,
        fmt::join(std::span(figures.confusion).subspan(row * classes.size(), classes.size()), ""),
        width));
  }
  return lines;
}

json score_fields(task_kind task, const metrics& figures, const class_list& classes) {
  auto fields = metric_fields(task, figures);
  fields["baseline"] = {{task == task_kind::regression ? "rmse" : "accuracy",
                         figures.empty() ? json() : finite_or_null(figures.baseline)}};
  if (task != task_kind::classification) return fields;
  fields["classes"] = classes;
  fields["positive_class"] = is_binary(figures, classes) ? json(classes[1]) : json();
  fields["confusion"] = confusion_rows(figures);
  return fields;
}

json class_scores(const committed_model& model, const class_list& classes) {
  auto all = json::array();
  const auto& predicted = model.figures.predicted;
  for (std::size_t at = 0; at < std::min(classes.size(), model.by_class.size()); ++at) {
    if (model.by_class[at].samples == 0) continue;
    const auto [precision, recall, f1] =
        metrics_of(model.by_class[at], at < predicted.size() ? predicted[at] : 0);
    all.push_back(
        {{"class", classes[at]}, {"samples", model.by_class[at].samples}, {"accuracy", recall}});
    if (at < predicted.size())
      all.back().update({{"precision", precision}, {"recall", recall}, {"f1", f1}});
  }
  return all;
}

std::vector<std::string> score_lines(task_kind task, const committed_model& model,
                                     const class_list& classes) {
  const auto& figures = model.figures;
  if (task == task_kind::next_token || figures.empty() || std::isnan(figures.baseline)) return {};
  const bool is_regression = task == task_kind::regression;
  const std::size_t commonest =
      std::ranges::max_element(model.by_class, {}, &class_score::samples) - model.by_class.begin();
  const auto answer = is_regression                ? "the mean"
                      : commonest < classes.size() ? fmt::format("\"{}\"", classes[commonest])
                                                   : "the commonest class";

  std::vector<std::string> lines;
  if (const auto text = listed(figures); !text.empty()) {
    lines.push_back(fmt::format("{}: {}.",
                                is_binary(figures, classes) ? fmt::format("For \"{}\"", classes[1])
                                : is_regression             ? "Overall"
                                                            : "As means over the classes",
                                text));
  }
  constexpr std::size_t most_nodes_shown = 10;
  for (const auto& node : model.by_node) {
    if (model.by_node.size() <= most_nodes_shown && !listed(node.figures).empty())
      lines.push_back(fmt::format("  at {}: {}.", node.node, listed(node.figures)));
  }
  lines.push_back(
      is_regression
          ? fmt::format("Always answering the mean has RMSE {:.5g}.", figures.baseline)
          : fmt::format("Always answering {} has accuracy {:.4f}.", answer, figures.baseline));
  if (is_regression ? figures[metric::rmse] >= figures.baseline
                    : figures[metric::accuracy] <= figures.baseline) {
    lines.push_back(fmt::format(
        "warning: by its {}, the model is no better than always answering {}{}",
        is_regression ? "RMSE" : "accuracy", answer,
        figures[metric::auc] > 0.6 ? fmt::format(", though its AUC is {:.3f}", figures[metric::auc])
                                   : ""));
  }
  return lines;
}

}  // namespace covey
