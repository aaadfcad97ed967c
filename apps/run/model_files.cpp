#include "apps/run/model_files.hpp"

#include <algorithm>
#include <utility>

#include "apps/plain_text.hpp"
#include "core/graph/onnx_export.hpp"
#include "core/graph/safetensors.hpp"
#include "core/graph/table_export.hpp"
#include "core/script/state_dict.hpp"

namespace covey {
namespace {

model_notes notes_of(const run_outcome& outcome) {
  const auto& options = outcome.terms.options;
  model_notes notes{outcome.terms.preparation, options.classes, options.columns};
  notes.table = options.table.plan;
  if (outcome.model.task == task_kind::next_token) notes.length = outcome.model.input.size();
  while (outcome.model.task == task_kind::classification &&
         notes.class_names.size() < outcome.model.classes) {
    notes.class_names.push_back(fmt::format("unused-{}", notes.class_names.size()));
  }
  return notes;
}

void store_as(const std::string& stem, const run_outcome& outcome, const committed_model& model,
              run_folder& folder) {
  const auto notes = notes_of(outcome);
  const auto weights_file = stem + ".onnx.data";
  auto onnx = export_onnx(outcome.model, *model.model, model.statistics, metadata_of(notes),
                          max_onnx_bytes, weights_file);
  if (!onnx.weights.empty()) folder.store(weights_file, std::exchange(onnx.weights, {}));
  folder.store(stem + ".onnx",
               notes.table.empty() ? onnx.model : with_preparation(onnx.model, notes.table));
  const auto folded = notes.table.empty()
                          ? std::nullopt
                          : with_scaling_folded(outcome.model, *model.model, notes.table);
  folder.store(
      stem + ".safetensors",
      export_safetensors(outcome.model, folded ? *folded : *model.model, model.statistics));
}

std::vector<std::string> store_native(const run_outcome& outcome, const committed_model& model,
                                      run_folder& folder) {
  store_as("model", outcome, model, folder);
  store_as("best", outcome, outcome.best ? *outcome.best : model, folder);
  std::vector<std::string> lines;
  for (const auto& gap : safetensors_gaps(outcome.model)) {
    lines.push_back("warning: model.safetensors will not load into the PyTorch module: " + gap);
  }
  lines.push_back(fmt::format("The model is {}", (folder.path() / "model.onnx").string()));
  return lines;
}

std::vector<std::string> store_script(const run_outcome& outcome, const committed_model& model,
                                      run_folder& folder) {
  const auto& manifest = outcome.manifest;
  folder.store("model.safetensors",
               export_state_dict(manifest, *model.model, model.statistics,
                                 std::as_bytes(std::span(*outcome.constants))));
  std::vector lines{fmt::format("The model is {}", (folder.path() / "model.safetensors").string())};
  const auto frozen =
      std::ranges::count(manifest.tensors, tensor_role::frozen, &manifest_tensor::role);
  if (frozen > 0) {
    lines.push_back(
        fmt::format("It lacks {}, which never left the sites; load it with strict=False.",
                    format_count(frozen, "frozen tensor")));
  }
  return lines;
}

}  // namespace

std::vector<std::string> store_model(const training_job& job, const run_outcome& outcome,
                                     const committed_model& model, run_folder& folder) {
  return job.script ? store_script(outcome, model, folder) : store_native(outcome, model, folder);
}

}  // namespace covey
