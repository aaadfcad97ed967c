#pragma once

#include <toml++/toml.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "apps/job/schema.hpp"
#include "core/units.hpp"

namespace covey {

/// The values that a number may take. Infinity and NaN are never among them.
struct bounds {
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  bool low_included = true;
  bool high_included = true;
};

inline constexpr bounds non_negative{};
inline constexpr bounds positive{.low_included = false};
inline constexpr bounds at_least_one{1};
inline constexpr bounds fraction{0, 1, false};
inline constexpr bounds below_one{0, 1, true, false};

/// One table of a job. Every getter checks type and range, throws an `input_error` that gives
/// the value's origin, and copies what it returns, defaults included, into the resolved job.
class section {
public:
  /// `given` may be null. Throws for a key that `job_keys` lacks, and suggests the nearest one.
  section(const toml::table* given, toml::table& resolved, std::string name,
          std::vector<std::string>& warnings);

  section table(std::string_view key) const;
  std::vector<section> tables(std::string_view key) const;

  bool has(std::string_view key) const { return find(key) != nullptr; }
  bool has_text(std::string_view key) const;

  // Without a fallback, a missing key stays unset.
  std::optional<std::uint64_t> count(std::string_view key, bounds range) const;
  std::uint64_t count(std::string_view key, bounds range, std::uint64_t fallback) const;
  std::optional<double> number(std::string_view key, bounds range) const;
  double number(std::string_view key, bounds range, double fallback) const;
  std::optional<std::string> text(std::string_view key) const;
  std::string text(std::string_view key, std::string_view fallback) const;
  std::vector<std::size_t> counts(std::string_view key, bounds range) const;

  bool flag(std::string_view key, bool fallback) const;
  // A single value counts as a list of one.
  std::vector<std::string> texts(std::string_view key) const;
  std::vector<float> numbers(std::string_view key, bounds range) const;

  /// For a table whose keys are the user's own names, such as `{age = "number"}`.
  std::vector<std::pair<std::string, std::string>> named_texts(std::string_view key) const;
  std::vector<std::pair<std::string, float>> named_numbers(std::string_view key,
                                                           bounds range) const;

  /// Made absolute.
  std::optional<std::string> path(std::string_view key) const;
  /// Made absolute, except for URLs.
  std::vector<std::string> paths(std::string_view key) const;
  std::optional<std::uint64_t> bytes(std::string_view key) const;

  /// Built-in names stay as they are; anything else becomes an absolute path.
  std::optional<std::string> data_source(std::string_view key) const;
  std::optional<double> bytes_per_second(std::string_view key) const;
  std::optional<seconds> duration(std::string_view key) const;

  /// The value's index in `names`, which are in the order of the enumerators.
  template <class Enum>
  Enum choice(std::string_view key, const name_list& names, Enum fallback) const {
    return static_cast<Enum>(index_in(key, names, static_cast<std::size_t>(fallback)));
  }

  /// Unless `used`, these keys have no effect: they leave the resolved job, and each that was given
  /// causes a warning. It is not an error, so that `--set` can try another method on any job.
  void only_if(bool used, const name_list& keys, std::string_view condition) const;

  /// Throws `where: table.key problem`.
  [[noreturn]] void refuse(std::string_view key, std::string_view problem) const;

private:
  const toml::node* find(std::string_view key) const;
  std::vector<const toml::node*> items(std::string_view key) const;
  const toml::table& named_values(std::string_view key) const;
  std::string path_of(std::string_view key) const;
  std::size_t index_in(std::string_view key, const name_list& names, std::size_t fallback) const;
  double checked(std::string_view key, const toml::node& value, bounds range, bool whole) const;
  [[noreturn]] void expect(std::string_view key, std::string_view wanted) const;

  const toml::table* given_;
  toml::table* resolved_;
  std::string name_;
  std::vector<std::string>* warnings_;
};

/// Takes the top level of a job, and throws unless this covey reads its `version`.
void check_version(const section& job);

}  // namespace covey
