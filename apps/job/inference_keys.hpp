#pragma once

#include <string>
#include <vector>

#include "actors/pipeline/pipeline_run.hpp"
#include "apps/command.hpp"
#include "apps/serve/inference_server.hpp"
#include "core/generate/completion.hpp"

namespace covey {

class section;

/// What a command does with a language model's folder. For any model, `tensors` go in and come out.
enum class model_use : std::uint8_t { tensors, one_text, texts_if_possible };

/// A job for `infer`, `generate`, `serve` or `check`, whose keys are checked and whose model has
/// been opened.
struct inference_job {
  pipeline_job job;  ///< Its items and its sample are not set yet.
  std::string model_file;
  model_notes notes;                  ///< With the job's changes to the preparation.
  std::optional<std::string> output;  ///< For JSON lines, or a .csv file; `-` is standard output.
  std::size_t top = 0;
  std::string served_name;
  std::shared_ptr<const language_model> language;  ///< Set with `job.generation`, as is the next.
  std::string language_name;
  std::optional<std::uint64_t> seed;
  server_settings server;
  std::optional<http_settings> dashboard;
  std::string resolved;  ///< TOML for the same job, with every default.
  std::vector<std::string> warnings;

  bool live() const;
};

/// Throws `input_error`.
inference_job read_inference_job(const job_arguments& arguments,
                                 model_use use = model_use::tensors);

/// The .onnx file that `model.source` names, itself or by its folder.
std::string read_model_source(const section& job);

/// Whether the job has an `[infer]`, `[generate]` or `[serve]` table, or names a language model.
bool is_inference_job(const job_arguments& arguments);

}  // namespace covey
