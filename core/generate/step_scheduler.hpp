#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "core/generate/generation_rules.hpp"
#include "core/generate/sequence.hpp"

namespace covey {

struct numbered_step {
  std::uint64_t number = 0;
  decoder_step step;
};

/// Gives sequences their slots in the stages' caches, and decides the steps that they take. Stages
/// run steps in the order in which they were sent, so it knows what each slot will hold. It sends
/// nothing.
class step_scheduler {
public:
  step_scheduler(const generation_rules& rules, std::vector<token_id> end_tokens);

  /// Its prompt must leave room for a token in the context.
  void add(std::shared_ptr<sequence> fresh) { waiting_.push_back(std::move(fresh)); }

  /// Starts on new stages, whose caches are empty. Sequences are run again up to where they were.
  void begin(std::size_t stages);

  /// The steps to send now.
  std::vector<numbered_step> next_steps();

  /// A step has left the last stage. Returns the tokens that it added to sequences.
  std::size_t on_result(std::uint64_t number, decoder_step result);
  void on_failure(std::uint64_t number, const failure& cause);

  void fail_all(const failure& cause);

  /// Waiting or running.
  std::size_t sequences() const;
  /// Without those that were run again.
  std::uint64_t steps_done() const { return steps_done_; }

private:
  struct slot {
    std::shared_ptr<sequence> owner;
    std::vector<token_id> tokens;  ///< The latest sequence's prompt, and what it has generated.
    /// By token that has been sent: it went alone. ONNX Runtime rounds otherwise then, and running
    /// it again in the same way leaves the text as it would have been.
    std::vector<bool> went_alone;
    std::size_t sent = 0;  ///< The tokens that the caches hold, or will.
    std::size_t prompt_length = 0;
    std::size_t reused = 0;
    std::uint64_t last_used = 0;

    bool is_decoding() const {
      return owner && tokens.size() > prompt_length && sent + 1 >= tokens.size();
    }
  };
  struct flight {
    std::size_t first_slot = 0;
    std::vector<std::shared_ptr<sequence>> owners;
    bool fills = false;  ///< It is a piece of a prompt, or of a sequence that is run again.
    bool is_new = true;  ///< Else it is a step of such a sequence.
  };

  void admit(std::vector<numbered_step>& steps);
  slot* slot_for(const std::vector<token_id>& prompt);
  void add_decoding_steps(std::vector<numbered_step>& steps);
  void add_filling_steps(std::vector<numbered_step>& steps);
  std::size_t next_piece(const slot& place) const;
  /// The next `length` tokens of `rows` slots.
  numbered_step take_step(std::size_t first_slot, std::size_t rows, std::size_t length, bool fills);
  void extend(slot& place, token_id token);

  generation_rules rules_;
  std::vector<token_id> end_tokens_;
  std::size_t stages_ = 1;
  std::deque<std::shared_ptr<sequence>> waiting_;
  std::vector<slot> slots_;
  std::map<std::uint64_t, flight> flights_;
  std::uint64_t next_number_ = 0;
  std::uint64_t admissions_ = 0;
  std::uint64_t steps_done_ = 0;
};

}  // namespace covey
