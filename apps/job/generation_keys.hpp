#pragma once

#include <toml++/toml.h>

#include "apps/job/inference_keys.hpp"

namespace covey {

/// The folder that `model.source` names, if it looks like a language model's.
std::optional<std::filesystem::path> language_folder(const toml::table& document);

/// Opens the job's model as a language model, if `use` and the job allow. It then gives a job that
/// states no nodes a single one, with this machine's cores.
void open_language_model(toml::table& document, model_use use, inference_job& request);

/// Reads `[generate]`, for a request whose nodes and placement have been read.
void read_generation(const section& job, model_use use, inference_job& request);

}  // namespace covey
