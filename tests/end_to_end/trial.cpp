#include "tests/end_to_end/trial.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <random>
#include <sstream>
#include <stdexcept>

#include "tests/support/idx_writer.hpp"

namespace covey::testing {
namespace {

constexpr std::string_view small_job = R"(
model = {source = "mlp", hidden = [16]}
data = {source = "data", batch = 8}
optimizer = {rate = 0.01}
stop = {steps = 60}
cluster = {workers = 3, launch = "inline"}
)";

std::string from_environment(const char* name) {
  if (const char* value = std::getenv(name)) return value;
  throw std::runtime_error(fmt::format("{} is not set; run this through CTest", name));
}

}  // namespace

std::string program() { return from_environment("COVEY_PROGRAM"); }
std::string python() { return from_environment("COVEY_PYTHON"); }

boost::test_tools::assertion_result contains(std::string_view text, std::string_view part) {
  boost::test_tools::assertion_result result(text.find(part) != std::string_view::npos);
  result.message() << "looked for \"" << part << "\" in:\n" << text;
  return result;
}

void write_stripes(const std::filesystem::path& folder, std::string_view part, std::size_t samples,
                   int first_label, int last_label, std::size_t side) {
  std::seed_seq seed(part.begin(), part.end());
  std::mt19937 random(seed);
  std::vector<std::uint8_t> pixels;
  std::vector<std::uint8_t> labels;
  for (std::size_t sample = 0; sample < samples; ++sample) {
    labels.push_back(first_label + sample % (last_label - first_label + 1));
    for (std::size_t at = 0; at < side * side; ++at) {
      pixels.push_back(random() % 128 + (at / side == labels.back() ? 128 : 0));
    }
  }
  write_idx(folder, part, {1, side, side}, pixels, labels);
}

training::training(const words& command, std::filesystem::path out)
    : process(command + words{"--json", "--out", out}), out_(std::move(out)) {}

json training::finish(int status) {
  const auto actual = wait();
  BOOST_TEST_REQUIRE(actual == status, "exit status " << actual << " after:\n" << errors());
  return json::parse(output());
}

std::vector<json> training::events(std::string_view kind) const {
  std::vector<json> found;
  std::istringstream lines(read_file(out_ / "metrics.jsonl"));
  // A line without its newline is still being written.
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    if (auto event = json::parse(line); event.at("event").get<std::string>() == kind) {
      found.push_back(std::move(event));
    }
  }
  return found;
}

void training::await_evaluation() {
  wait_until("an evaluation", [&] { return ended() || !events("evaluation").empty(); });
  BOOST_TEST_REQUIRE(!ended(), "it ended early:\n" << errors());
}

std::string training::await_address() {
  const auto rest = await_line("Waiting for: covey node --join ");
  return rest.substr(0, rest.find(' '));
}

trial::trial() : job(folder.write("job.toml", small_job)) {
  write_stripes(folder / "data", "train", training_samples);
  write_stripes(folder / "data", "t10k", 200);
}

training trial::start(const words& settings, const words& launcher) {
  auto command = launcher + words{program(), "train", job};
  for (const auto& setting : settings) command.insert(command.end(), {"--set", setting});
  return {command, folder / fmt::format("run-{}", ++runs_)};
}

process trial::join(const std::string& address, const words& options, const words& launcher) {
  return process(launcher +
                 words{program(), "node", "--join", address, "--allow",
                       std::filesystem::temp_directory_path()} +
                 options);
}

}  // namespace covey::testing
