#include "core/graph/model.hpp"

#include <malloc.h>

#include "core/graph/builtin.hpp"
#include "core/graph/import/passes.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

/// Runs `work` on the file's contents, and puts the model's name before any error.
auto with_document(const std::string& name, const std::string& bytes, auto work) try {
  const auto file = import::read_document(bytes);
  import::require_rules(file);
  return work(file);
} catch (const input_error& error) {
  throw input_error("model \"{}\": {}", name, error.what());
} catch (const damaged_model& error) {
  throw error.about(name);
}

draft import_file(const import::document& file, const model_request& request) {
  import::translation state(file);
  auto& model = state.made.model;
  model.name = request.name;
  model.task = request.task;
  state.origin.metadata = file.metadata;
  state.values.insert(file.initializers.begin(), file.initializers.end());
  import::bind_input(state, request);
  import::translate(state, file.main);
  import::simplify(state.made, import::bind_output(state, request));
  for (const auto& op : model.operations)
    if (definition_of(op).compile == nullptr)
      throw input_error("node \"{}\" ({}) can only end a classifier", op.name, op.type);
  if (request.classes != 0 && request.classes != model.classes)
    import::replace_head(state, request.classes);
  import::trace_names(state);
  model.origin = std::make_shared<const model_origin>(std::move(state.origin));
  return std::move(state.made);
}

}  // namespace

trainable_model load_model(const model_request& request, std::uint64_t seed) {
  if (!request.file) return make_trainable({builtin_model(request)}, request, seed);
  const auto imported = [&](const import::document& file) { return import_file(file, request); };
  auto loaded = make_trainable(with_document(request.name, *request.file, imported), request, seed);
#ifdef __GLIBC__
  // The import has freed several copies of the weights, in pieces that the C library would keep.
  malloc_trim(0);
#endif
  return loaded;
}

model_summary summarise_model(const std::string& name, const std::string& bytes) {
  return with_document(name, bytes, import::summarise);
}

}  // namespace covey
