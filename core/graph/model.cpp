#include "core/graph/model.hpp"

#include <malloc.h>

#include "core/graph/builtin.hpp"
#include "core/graph/import/passes.hpp"

namespace covey {
namespace {

draft import_file(const model_request& request) {
  const auto file = import::read_document(*request.file);
  import::require_rules(file);

  import::translation state(file);
  auto& model = state.made.model;
  model.name = request.name;
  model.task = request.task;
  state.origin.metadata = file.metadata;
  state.values.insert(file.initializers.begin(), file.initializers.end());
  import::open_input(state, request);
  import::translate(state, file.main);
  import::simplify(state.made, import::close_output(state, request));
  for (const auto& op : model.operations)
    if (op.type == "LogSoftmax")
      throw input_error("node \"{}\" (LogSoftmax) can only end a classifier", op.name);
  if (request.classes != 0 && request.classes != model.classes)
    import::replace_head(state, request.classes);
  import::trace_names(state);
  model.origin = std::make_shared<const model_origin>(std::move(state.origin));
  return std::move(state.made);
}

}  // namespace

trainable_model load_model(const model_request& request, std::uint64_t seed) {
  if (request.file) {
    auto loaded = settle(import::about_model(request.name, [&] { return import_file(request); }),
                         request, seed);
#ifdef __GLIBC__
    // The import has freed several copies of the weights, in pieces that the C library would keep.
    malloc_trim(0);
#endif
    return loaded;
  }
  return settle({builtin_model(request)}, request, seed);
}

}  // namespace covey
