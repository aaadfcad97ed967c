// A model's metrics, overall and by site, and its confusion matrix, for the dashboard and the report.
"use strict";

const metricLabels = {
  auc: "AUC", average_precision: "Average precision", precision: "Precision", recall: "Recall", f1: "F1",
  rmse: "RMSE", mae: "MAE", r2: "R²",
};

/// More classes than this would not fit a card.
const mostClassesShown = 20;

function metricTable(scores) {
  const accuracy = scores.accuracy === null ? [] : [["Accuracy", "number", (row) => format.percent(row.accuracy)]];
  const table = html("table");
  fillTable(table, [
    ["Scored at", "", (row) => row.node ?? "all sites"],
    ...accuracy,
    ...Object.entries(metricLabels).filter(([name]) => name in scores)
      .map(([name, label]) => [label, "number", (row) => format.figure(row[name])]),
    accuracy.length ? ["Always the commonest", "number", (row) => format.percent(row.baseline?.accuracy)]
      : ["RMSE of the mean", "number", (row) => format.figure(row.baseline?.rmse)],
  ], [scores, ...scores.by_node]);
  return table;
}

function confusionTable({ classes, confusion }) {
  const table = html("table");
  fillTable(table, [
    ["True class", "", (_, row) => classes[row] ?? ""],
    ...confusion.map((_, column) => [`as ${classes[column] ?? column}`, "number", (counts) => format.count(counts[column])]),
  ], confusion);
  return table;
}

/// `scores` has the fields of a run's summary.
function drawScores(holder, scores) {
  holder.replaceChildren(metricTable(scores));
  if (scores.positive_class) holder.append(html("p", { class: "note" }, `The positive class is ${scores.positive_class}.`));
  if (scores.confusion?.length <= mostClassesShown) holder.append(confusionTable(scores));
}
