#include "core/generate/step_scheduler.hpp"

#include <algorithm>
#include <utility>

#include "core/maths/random.hpp"

namespace covey {
namespace {

std::size_t common_length(const std::vector<token_id>& prompt, std::span<const token_id> cached) {
  return std::ranges::mismatch(prompt, cached).in1 - prompt.begin();
}

sampling choice_at(const sequence_request& request, std::size_t position) {
  return {request.temperature, request.top_p,
          random_stream(request.seed, purpose::token, position).uniform()};
}

}  // namespace

step_scheduler::step_scheduler(const generation_rules& rules, std::vector<token_id> end_tokens)
    : rules_(rules), end_tokens_(std::move(end_tokens)), slots_(rules.concurrency) {}

void step_scheduler::begin(std::size_t stages) {
  stages_ = stages;
  for (const auto& [number, lost] : std::exchange(flights_, {})) {
    if (!lost.owners.front()->request.inputs.empty()) waiting_.push_front(lost.owners.front());
  }
  for (auto& place : slots_) place.sent = 0;
}

std::vector<numbered_step> step_scheduler::next_steps() {
  std::erase_if(waiting_, [](const auto& each) { return each->cancelled(); });
  for (auto& place : slots_) {
    if (place.owner && place.owner->cancelled()) place.owner.reset();
  }
  std::vector<numbered_step> steps;
  admit(steps);
  add_decoding_steps(steps);
  add_filling_steps(steps);
  return steps;
}

void step_scheduler::admit(std::vector<numbered_step>& steps) {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const auto& request = waiting_.front()->request;
    if (!request.inputs.empty()) {
      flights_[next_number_] = {0, {waiting_.front()}};
      steps.push_back({next_number_++, {.tensors = request.inputs}});
      continue;
    }
    auto* place = slot_for(request.prompt);
    if (place == nullptr) return;
    // At least two tokens are computed, so that the last is rounded as if the prompt were new.
    const auto length = request.prompt.size();
    const auto reused =
        std::min(common_length(request.prompt, std::span(place->tokens).first(place->sent)),
                 length - std::min<std::size_t>(length, 2));
    place->went_alone.resize(reused);
    *place = {waiting_.front(), request.prompt, std::move(place->went_alone), reused, length,
              reused,           ++admissions_};
  }
}

/// A prompt that continues a conversation takes its slot. Any other takes the one that has been
/// idle for longest, since it would destroy a conversation to reuse a mere greeting.
step_scheduler::slot* step_scheduler::slot_for(const std::vector<token_id>& prompt) {
  slot* best = nullptr;
  std::size_t most = 0;
  for (auto& place : slots_) {
    if (place.owner) continue;
    auto common = common_length(prompt, std::span(place.tokens).first(place.sent));
    if (20 * common < 19 * place.prompt_length) common = 0;
    if (best != nullptr &&
        (common < most || (common == most && place.last_used >= best->last_used)))
      continue;
    best = &place;
    most = common;
  }
  return best;
}

/// The decoding sequences form a group for each stage, so that every stage has work. A group goes
/// when all of it is back.
void step_scheduler::add_decoding_steps(std::vector<numbered_step>& steps) {
  std::vector<std::size_t> decoding;
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    if (slots_[index].is_decoding()) decoding.push_back(index);
  }
  const auto groups = std::max(std::min(stages_, decoding.size()),
                               (decoding.size() + rules_.batch - 1) / rules_.batch);
  for (std::size_t index = 0; index < groups; ++index) {
    const auto first = index * decoding.size() / groups;
    auto group = std::span(decoding).subspan(first, (index + 1) * decoding.size() / groups - first);
    if (std::ranges::any_of(group,
                            [&](auto at) { return slots_[at].sent == slots_[at].tokens.size(); }))
      continue;
    for (std::size_t rows = 0; !group.empty(); group = group.subspan(rows)) {
      for (rows = 1; rows < group.size() && group[rows] == group[0] + rows;) ++rows;
      steps.push_back(take_step(group[0], rows, 1, false));
    }
  }
}

/// Enough pieces are under way to keep the stages busy, and no more, since decoding waits behind
/// them.
void step_scheduler::add_filling_steps(std::vector<numbered_step>& steps) {
  auto under_way = static_cast<std::size_t>(
      std::ranges::count_if(flights_, [](auto& each) { return each.second.fills; }));
  for (; under_way <= stages_; ++under_way) {
    const slot* oldest = nullptr;
    for (const auto& place : slots_) {
      if (!place.owner || place.is_decoding() || place.sent == place.tokens.size()) continue;
      if (oldest == nullptr || place.last_used < oldest->last_used) oldest = &place;
    }
    if (oldest == nullptr) return;
    steps.push_back(take_step(oldest - slots_.data(), 1, next_piece(*oldest), true));
  }
}

std::size_t step_scheduler::next_piece(const slot& place) const {
  const auto goes_alone = [&](std::size_t at) {
    return at < place.went_alone.size() ? place.went_alone[at] : at >= place.prompt_length;
  };
  const auto piece = prompt_piece(stages_);
  std::size_t length = 0;
  while (length < piece + 2 && place.sent + length < place.tokens.size() &&
         !goes_alone(place.sent + length))
    ++length;
  return length == piece + 2 ? piece
                             : std::max<std::size_t>(length, 1);  // It leaves no single token.
}

numbered_step step_scheduler::take_step(std::size_t first_slot, std::size_t rows,
                                        std::size_t length, bool fills) {
  decoder_step step{static_cast<std::int64_t>(first_slot)};
  auto& sent = flights_[next_number_] = {first_slot, {}, fills};
  for (auto& place : std::span(slots_).subspan(first_slot, rows)) {
    const auto tokens = std::span(place.tokens).subspan(place.sent, length);
    step.starts.push_back(static_cast<std::int64_t>(place.sent));
    step.tokens.insert(step.tokens.end(), tokens.begin(), tokens.end());
    place.sent += length;
    sent.is_new = place.sent > place.went_alone.size() || place.sent == place.tokens.size();
    place.went_alone.resize(std::max(place.went_alone.size(), place.sent), length == 1);
    if (place.sent == place.tokens.size())
      step.choices.push_back(choice_at(place.owner->request, place.sent));
    sent.owners.push_back(place.owner);
  }
  return {next_number_++, std::move(step)};
}

std::size_t step_scheduler::on_result(std::uint64_t number, decoder_step result) {
  const auto done = flights_.extract(number);
  if (!done) return 0;
  if (done.mapped().is_new) ++steps_done_;
  const auto& [first_slot, owners, fills, is_new] = done.mapped();
  if (!owners.front()->request.inputs.empty()) {
    owners.front()->add({.end = sequence_end::length, .outputs = std::move(result.tensors)});
    return 0;
  }
  std::size_t added = 0;
  for (std::size_t row = 0; row < std::min(owners.size(), result.tokens.size()); ++row) {
    auto& place = slots_[first_slot + row];
    if (place.owner != owners[row]) continue;
    extend(place, result.tokens[row]);
    ++added;
  }
  return added;
}

void step_scheduler::extend(slot& place, token_id token) {
  place.tokens.push_back(token);
  sequence_event event{.token = token, .cached_tokens = place.reused};
  if (std::ranges::count(end_tokens_, token) > 0) {
    event.end = sequence_end::end_token;
  } else if (place.tokens.size() - place.prompt_length >= place.owner->request.max_tokens ||
             place.tokens.size() >= rules_.context) {
    event.end = sequence_end::length;
  }
  place.owner->add(event);
  if (event.end) place.owner.reset();
}

void step_scheduler::on_failure(std::uint64_t number, const failure& cause) {
  const auto done = flights_.extract(number);
  if (!done) return;
  const auto& [first_slot, owners, fills, is_new] = done.mapped();
  if (!owners.front()->request.inputs.empty()) return owners.front()->fail(cause);
  // Whoever has such a slot by now may rest on what that step was to write.
  for (auto& place : std::span(slots_).subspan(first_slot, owners.size())) {
    if (place.owner) place.owner->fail(cause);
    place = {};
  }
}

void step_scheduler::fail_all(const failure& cause) {
  begin(stages_);
  for (const auto& each : std::exchange(waiting_, {})) each->fail(cause);
  for (auto& place : slots_) {
    if (const auto owner = std::exchange(place.owner, nullptr)) owner->fail(cause);
  }
}

std::size_t step_scheduler::sequences() const {
  const auto uncached = std::ranges::count_if(
      flights_, [](auto& each) { return !each.second.owners.front()->request.inputs.empty(); });
  return waiting_.size() + uncached +
         std::ranges::count_if(slots_, [](auto& place) { return !!place.owner; });
}

}  // namespace covey
