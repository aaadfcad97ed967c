#include <memory>

#include "apps/command.hpp"
#include "core/error.hpp"

namespace covey {

/// The Python package's `covey` takes this command before it starts the program.
command convert_command() {
  const auto unused = std::make_shared<std::string>();
  return {"convert",
          "Make a language model's folder from a Hugging Face name (needs the Python package)",
          "covey convert HuggingFaceTB/SmolLM2-360M-Instruct --out smollm",
          {{"MODEL", "", "A name on Hugging Face, or a folder that holds such a model",
            unused.get(), true},
           {"--out", "DIR", "The new folder (default: the model's name)", unused.get()},
           {"--bits", "N", "For each weight: 4, 8 or 32 (default: 4)", unused.get()}},
          [unused]() -> int {
            throw input_error(
                "covey convert is part of the Python package: install its wheel with the extra "
                "[convert], and run python -m covey convert");
          }};
}

}  // namespace covey
