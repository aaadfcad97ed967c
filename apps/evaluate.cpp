#include <fmt/format.h>
#include <algorithm>
#include <climits>
#include <cmath>
#include <iostream>

#include "apps/command.hpp"
#include "apps/job/data_keys.hpp"
#include "apps/job/document.hpp"
#include "apps/job/inference_keys.hpp"
#include "apps/pipeline/predictions.hpp"
#include "apps/run/scores.hpp"
#include "apps/run/summary.hpp"
#include "apps/terminal.hpp"
#include "core/data/source.hpp"
#include "core/data/table/reading.hpp"
#include "core/engine/loss.hpp"
#include "core/formats/byte_store.hpp"
#include "core/inference/runtime.hpp"
#include "core/items/array_items.hpp"
#include "core/items/table_items.hpp"
#include "core/metrics/detail_collector.hpp"
#include "core/resources.hpp"

namespace covey {
namespace {

struct evaluate_arguments : job_arguments {
  bool json = false;
};

/// Scores a model in ONNX Runtime, so it need not be one that covey can train.
class evaluation {
public:
  evaluation(const std::string& file, const std::string& source, data_options options)
      : model_(file),
        notes_(notes_in(model_.metadata())),
        reader_(model_, notes_,
                options.task ? std::optional(options.task == task_kind::regression) : std::nullopt),
        session_(load(file)) {
    if (options.target.empty()) options.target = notes_.table.target;
    if (reader_.is_regression()) options.task = task_kind::regression;
    const auto plan = plan_of_inputs(model_.inputs(), {.table = {.plan = notes_.table}});
    plan.empty() || !table_in(source) ? open_samples(source, std::move(options))
                                      : open_columns(source, std::move(options), plan);
    std::ranges::for_each(samples_->warnings(), warn);
  }

  task_kind task() const { return samples_->task(); }
  const class_list& classes() const { return samples_->class_names(); }

  score run() {
    score sum;
    std::optional<detail_collector> details;
    while (const auto item = items_->next()) {
      const auto answers_each = task() == task_kind::next_token ? samples_->shape().size() : 1;
      const auto found = reader_.read(outputs_for(item->inputs), item->batch * answers_each);
      if (!details) {
        match_outputs(found);
        details.emplace(found.width, rank_resolution::fine);
      }
      std::vector<std::int32_t> labels;
      std::vector<float> targets;
      for (std::uint32_t row = 0; row < item->rows; ++row)
        samples_->append_labels(item->number * item->batch + row, labels, targets);
      sum += targets.empty() ? engine::cross_entropy(found.values, labels, found.width, {})
                             : engine::squared_error(found.values, targets, found.width, {});
      if (task() == task_kind::classification) details->add(found.values, labels);
      if (task() == task_kind::regression) details->add(found.values, targets, 0, 1);
    }
    if (details) sum.details = details->finish();
    return sum;
  }

private:
  static runtime_session load(const std::filesystem::path& file) try {
    const auto bytes = read_whole(file, INT_MAX);
    return {{reinterpret_cast<const char*>(bytes.data()), bytes.size()},
            file.parent_path(),
            {.threads = static_cast<int>(usable_cores())}};
  } catch (const onnxruntime_error& refusal) {
    throw input_error("{}: ONNX Runtime refuses it: {}", file.string(), refusal.what());
  }

  /// The model's input with a batch of its own choice, or of ours.
  static std::uint32_t batch_for(const tensor_spec& input) {
    constexpr std::uint32_t usual = 64;
    return input.shape.empty() || input.shape[0] <= 0 ? usual : input.shape[0];
  }

  void open_samples(const std::string& source, data_options options) {
    if (model_.inputs().size() > 1)
      throw input_error("{} fills one input, but the model has {}; it needs a table", source,
                        model_.inputs().size());
    auto input = model_.inputs().front();
    if (options.preparation == preprocessing{}) options.preparation = notes_.preparation;
    const auto fitting = options_for(input, options.preparation);
    options.shape = fitting.shape;
    options.channels_last = fitting.channels_last;
    options.columns = notes_.columns;
    if (options.length == 0) options.length = notes_.length;
    samples_ = load_test(source, options).samples;
    if (task() == task_kind::next_token) samples_ = samples_->relabelled(notes_.class_names);
    if (!input.shape.empty()) input.shape[0] = batch_for(input);
    items_ = open_feeds({array_feed(samples_, input, options.channels_last)});
  }

  void open_columns(const std::string& source, data_options options, table_plan plan) {
    plan.target_mean = 0;
    plan.target_scale = 1;
    options.table.is_prepared = true;
    options.table.plan = std::move(plan);
    samples_ = load_test(source, options).samples;
    const table_feed feed(samples_->table(), options.table, model_.inputs());
    for (const auto& found : feed.unreadable_cells()) warn(found + ", which counts as missing");
    std::ranges::for_each(feed.unfamiliar_cells(), warn);
    items_ = table_items(feed, batch_for(model_.inputs().front()), "");
  }

  std::vector<tensor_value> outputs_for(const std::vector<tensor_value>& inputs) try {
    std::vector<runtime_value> given(inputs.size());
    std::ranges::transform(inputs, given.begin(), [](auto& value) { return to_runtime(value); });
    std::vector<tensor_value> outputs;
    std::ranges::transform(session_.run(given), std::back_inserter(outputs), from_runtime);
    return outputs;
  } catch (const onnxruntime_error& refusal) {
    throw input_error("the model refuses the samples of {}: {}", samples_->origin(),
                      refusal.what());
  }

  void match_outputs(const predictions& found) {
    if ((task() == task_kind::regression) != found.classes.empty()) {
      throw input_error(
          "{} has the targets of a regression, but the model seems to give classes; set data.task",
          samples_->origin());
    }
    const bool has_no_names =
        only_numbers(found.classes) && notes_.class_names.empty() && !only_numbers(classes());
    if (task() != task_kind::regression && !has_no_names) {
      samples_ = samples_->relabelled(found.classes);
    } else if (samples_->classes() != found.width) {
      throw input_error("{} needs {} outputs, but the model has {}", samples_->origin(),
                        samples_->classes(), found.width);
    } else if (has_no_names) {
      warn(
          "the model does not name its classes, so they are taken to be the data's, in sorted "
          "order");
    }
  }

  onnx_model model_;
  model_notes notes_;
  prediction_reader reader_;
  runtime_session session_;
  std::shared_ptr<const dataset> samples_;
  std::unique_ptr<item_source> items_;
};

int evaluate(const evaluate_arguments& arguments) {
  const auto document = read_job_document(arguments.file, arguments.overrides);
  toml::table resolved;
  std::vector<std::string> warnings;
  const section job(&document, resolved, "", warnings);
  check_version(job);
  const auto file = read_model_source(job);
  const auto data = job.table("data");
  const auto source = data.data_source(data.has("source") ? "source" : "test");
  if (!source) data.refuse("source", "is missing: it names the labelled data to score on");
  auto options = read_samples(data);
  options.augment = {};

  evaluation scoring(file, *source, std::move(options));
  const auto sums = scoring.run();
  const committed_model scored{.by_class = sums.by_class, .figures = metrics_of(sums)};
  const auto task = scoring.task();
  const auto accuracy = scored.figures[metric::accuracy];
  const auto loss = scored.figures[metric::loss];
  if (!std::isfinite(loss))
    throw input_error("the model's outputs for {} are not all finite", *source);
  json report{
      {"task", name_of(task)},
      {"samples", sums.samples},
      {"accuracy", accuracy_field(task, accuracy)},
      {"loss", loss},
      {"by_class", task == task_kind::classification ? class_scores(scored, scoring.classes())
                                                     : json::array()}};
  report.update(score_fields(task, scored.figures, scoring.classes()));

  auto lines = score_lines(task, scored, scoring.classes());
  lines.insert(
      lines.begin(),
      fmt::format("On {}: {}.",
                  format_count(sums.samples, task == task_kind::next_token ? "token" : "sample"),
                  score_text(task, accuracy, loss)));
  std::ranges::copy(confusion_lines(scored.figures, scoring.classes()), std::back_inserter(lines));
  for (const auto& line : lines) {
    if (line.starts_with("warning: ")) {
      say(line);
    } else if (!arguments.json) {
      std::cout << printable(line) << '\n';
    }
  }
  if (arguments.json) std::cout << json_text(report, 2) << '\n';
  return 0;
}

}  // namespace

command evaluate_command() {
  const auto to = std::make_shared<evaluate_arguments>();
  return {
      "evaluate",
      "Score a model on labelled data",
      "covey evaluate --set model.source=runs/001 --set data.source=labelled.csv",
      {to->file_option(), to->set_option(), {"--json", "", "Print the scores as JSON", &to->json}},
      [to] { return evaluate(*to); }};
}

}  // namespace covey
