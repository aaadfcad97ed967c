#include <unistd.h>

#include <CLI/CLI.hpp>

#include <type_traits>

#include <cmath>
#include <cstdlib>
#include "apps/command.hpp"
#include "apps/process.hpp"
#include "apps/terminal.hpp"
#include "core/error.hpp"

namespace covey {

command train_command();
command infer_command();
command evaluate_command();
command generate_command();
command convert_command();
command serve_command();
command check_command();
command node_command();
command inspect_command();
command report_command();
command profile_command();
command plan_command();
command certs_command();

namespace {

template <class Value>
CLI::Option* add_option(CLI::App& app, const option& wanted, Value& value) {
  auto* added = app.add_option(wanted.name, value, wanted.help);
  if (!wanted.value.empty()) added->type_name(wanted.value);
  if constexpr (std::is_same_v<Value, std::optional<std::uint32_t>>) {
    added->check(CLI::Range(wanted.may_be_zero ? 0U : 1U, wanted.most).description(""));
  } else if constexpr (std::is_same_v<Value, std::optional<double>>) {
    added->check(CLI::Range(wanted.may_be_zero ? 0 : 1e-6, 1e9).description(""));
    added->check([](const std::string& text) {
      return std::isnan(std::strtod(text.c_str(), nullptr)) ? text + " is not a number" : "";
    });
  }
  return wanted.name.starts_with('-') ? added->allow_extra_args(false) : added;
}

CLI::Option* add_option(CLI::App& app, const option& wanted, bool& value) {
  return app.add_flag(wanted.name, value, wanted.help);
}

void add_command(CLI::App& parent, const command& wanted, int& status) {
  auto& app = *parent.add_subcommand(wanted.name, wanted.purpose);
  const auto* script_help = wanted.script != nullptr
                                ? "After --, a command that runs a PyTorch script as a worker.\n\n"
                                : "";
  app.footer(script_help + ("Example:\n  " + wanted.example));
  for (const auto& each : wanted.options) {
    auto* added = std::visit([&](auto* to) { return add_option(app, each, *to); }, each.target);
    added->required(each.required);
    if (each.help.empty()) added->group("");
  }
  for (const auto& inner : wanted.subcommands) add_command(app, inner, status);
  if (wanted.run) {
    app.callback([&] { status = wanted.run(); });
  } else {
    app.require_subcommand(1);
  }
}

/// Moves a command that follows `--` out of the arguments, and returns the number that are left.
int take_script(const command& wanted, int count, char** arguments) {
  const std::vector<std::string> words(arguments, arguments + count);
  const auto dashes = std::ranges::find(words, "--");
  if (wanted.script == nullptr || dashes == words.end()) return count;
  const std::vector script(dashes + 1, words.end());
  // `covey train -- FILE` names a job whose file may begin with a dash.
  const bool is_job = script.size() == 1 && access(script[0].c_str(), R_OK) == 0 &&
                      access(script[0].c_str(), X_OK) != 0 && !script[0].ends_with(".py");
  if (script.empty() || is_job || (script.size() == 1 && script[0].ends_with(".toml")))
    return count;
  *wanted.script = script;
  return static_cast<int>(dashes - words.begin());
}

int run(int count, char** arguments) {
  CLI::App app("Train and run one neural network on a few small machines, over a slow network.",
               "covey");
  app.set_version_flag("--version", "covey " COVEY_VERSION);
  app.footer("Example:\n  covey train --set stop.accuracy=0.88");
  app.require_subcommand(0, 1);
  int status = 0;
  const std::vector commands{
      train_command(),   infer_command(), evaluate_command(), generate_command(), convert_command(),
      serve_command(),   check_command(), node_command(),     inspect_command(),  report_command(),
      profile_command(), plan_command(),  certs_command()};
  std::vector<std::string> names;
  for (const auto& each : commands) {
    add_command(app, each, status);
    names.push_back(each.name);
    if (count > 1 && each.name == arguments[1]) count = take_script(each, count, arguments);
  }
  if (count > 1 && arguments[1][0] != '-' && std::ranges::count(names, arguments[1]) == 0) {
    throw input_error("there is no command \"{}\"; the commands are {}", arguments[1],
                      CLI::detail::join(names, ", "));
  }
  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const bool lacks_dashes = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr &&
                              std::ranges::any_of(commands, [&](const auto& each) {
                                return each.script != nullptr && each.name == arguments[1];
                              });
    throw input_error("{}{}; see --help", error.what(),
                      lacks_dashes ? "; a script's command goes after --" : "");
  }
  if (app.get_subcommands().empty()) throw input_error("a command is needed; see covey --help");
  return status;
}

}  // namespace
}  // namespace covey

int main(int count, char** arguments) {
  covey::configure_process();
  try {
    return covey::run(count, arguments);
  } catch (const std::exception& error) {
    return covey::report_failure(covey::failure_of(error));
  }
}
