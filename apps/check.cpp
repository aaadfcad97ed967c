#include "apps/check.hpp"

#include "apps/job/inference_keys.hpp"

namespace covey {

command check_command() {
  const auto to = std::make_shared<check_arguments>();
  return {"check",
          "Try a job's nodes, model and data, and predict how it will run",
          "covey check job.toml",
          {to->file_option(),
           to->set_option(),
           {"--json", "", "Print the findings as JSON", &to->json}},
          [to] { return is_inference_job(*to) ? check_pipeline(*to) : check_training(*to); }};
}

}  // namespace covey
