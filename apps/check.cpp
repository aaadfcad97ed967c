#include "apps/job/inference_keys.hpp"
#include "apps/pipeline/check_pipeline.hpp"
#include "apps/run/check_training.hpp"

namespace covey {
namespace {

struct check_arguments : job_arguments {
  bool json = false;
};

int check(const check_arguments& arguments) {
  if (is_inference_job(arguments)) return check_pipeline(arguments, arguments.json);
  return check_training(arguments, arguments.json);
}

}  // namespace

command check_command() {
  const auto to = std::make_shared<check_arguments>();
  return {"check",
          "Try a job's nodes, model and data, and predict how it will run",
          "covey check job.toml",
          {to->file_option(),
           to->set_option(),
           {"--json", "", "Print the findings as JSON", &to->json}},
          [to] { return check(*to); }};
}

}  // namespace covey
