#include "apps/job/document.hpp"

#include <charconv>
#include <filesystem>
#include <sstream>

#include "apps/text_file.hpp"
#include "core/environment.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr std::string_view override_origin = "--set ";

bool from_file(const toml::node& value) {
  return value.source().path && !value.source().path->starts_with(override_origin);
}

constexpr std::size_t largest_job = 4 << 20;

/// toml++ recurses once for each part of a dotted key, and sets no limit.
void refuse_deep_keys(std::string_view text, std::string_view origin) {
  constexpr int most_parts = 256;
  int parts = 0;
  char quote = 0;
  for (const char letter : text) {
    if (letter == '\n' || (quote == 0 && (letter == ',' || letter == '='))) {
      parts = 0;
      quote = 0;
    } else if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'' || letter == '#')) {
      quote = letter == '#' ? '\n' : letter;
    } else if (quote == 0 && letter == '.' && ++parts == most_parts) {
      throw input_error("{}: a key has more than {} parts", origin, most_parts);
    }
  }
}

toml::table parse_file(const std::string& file) {
  const auto text = read_text_file(file, "TOML", largest_job);
  refuse_deep_keys(text, file);
  try {
    return toml::parse(text, file);
  } catch (const toml::parse_error& error) {
    const auto cause = error.description();
    const bool escape = cause.find("escape") != cause.npos || cause.find("hex digit") != cause.npos;
    throw input_error("{}:{}: {}{}", file, error.source().begin.line, cause,
                      escape ? "; text with backslashes goes in 'single quotes'" : "");
  }
}

toml::table parse_override(const std::string& setting) {
  const auto origin = std::string(override_origin) + setting;
  const auto equals = setting.find('=');
  if (equals == std::string::npos) throw input_error("{}: expected KEY=VALUE", origin);
  const auto key = setting.substr(0, equals);
  const auto value = setting.substr(equals + 1);
  refuse_deep_keys(setting, origin);
  try {
    try {
      return toml::parse(setting, origin);
    } catch (const toml::parse_error&) {
      const bool is_ipv6_address =
          value.starts_with('[') && value.find("]:") != value.npos && value.back() != ']';
      if (value.find_first_of("[{\"'") == 0 && !is_ipv6_address) throw;
      std::ostringstream quoted;
      quoted << key << '=' << toml::value(value);
      return toml::parse(quoted.str(), origin);
    }
  } catch (const toml::parse_error& error) {
    throw input_error("{}: {}", origin, error.description());
  }
}

/// Values are moved, since toml++ forgets the origin of a copy.
void merge(toml::table& into, toml::table& from) {
  for (auto&& [key, value] : from) {
    auto* existing = into.get_as<toml::table>(key);
    if (existing != nullptr && value.is_table()) {
      merge(*existing, *value.as_table());
    } else {
      value.visit([&, &name = key](auto& item) { into.insert_or_assign(name, std::move(item)); });
    }
  }
}

}  // namespace

toml::table read_job_document(const std::string& file, const std::vector<std::string>& overrides) {
  auto document = file.empty() ? toml::table() : parse_file(file);
  for (const auto& setting : overrides) {
    auto change = parse_override(setting);
    merge(document, change);
  }
  return document;
}

std::string origin_of(const toml::node& value) {
  const auto& source = value.source();
  if (from_file(value)) return fmt::format("{}:{}", *source.path, source.begin.line);
  return source.path ? *source.path : "the job";
}

std::string absolute_path(const toml::node& value, const std::string& path) {
  std::filesystem::path whole = path;
  if (const auto home = environment_variable("HOME"); !home.empty() && path.starts_with("~/")) {
    whole = home + path.substr(1);
  } else if (from_file(value)) {
    whole = std::filesystem::path(*value.source().path).parent_path() / whole;
  }
  return std::filesystem::absolute(whole).lexically_normal();
}

std::string job_text(const toml::table& job) {
  std::stringstream formatted;
  formatted << toml::toml_formatter(job, toml::format_flags::allow_unicode_strings);
  std::string text;
  for (std::string line; std::getline(formatted, line);) {
    // toml++ writes 0.9 as 0.90000000000000002. The shortest spelling is just as exact.
    const auto value = line.find(" = ") + 3;
    double number = 0;
    if (line.find(" = ") != std::string::npos && line.find('.', value) != std::string::npos &&
        std::from_chars(&line[value], &line[line.size()], number).ec == std::errc()) {
      line = fmt::format("{}{}", line.substr(0, value), number);
    }
    text += line + '\n';
  }
  return text;
}

}  // namespace covey
