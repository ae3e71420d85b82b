#include "wire/account_types.h"

#include "base/text.h"
#include "wire/field_text.h"
#include "wire/job_requests.h"

namespace levee::wire {
namespace {

constexpr Duration kMillisecond = std::chrono::milliseconds(1);

void set_rate_limit(v1::RateLimit& out, const queue::RateLimit& rate) {
  out.set_limit(rate.limit);
  out.set_period_ms(rate.period / kMillisecond);
  out.set_burst(rate.burst);
}

void set_backoff(v1::Backoff& out, const queue::Backoff& backoff) {
  out.set_initial_ms(backoff.initial / kMillisecond);
  out.set_max_ms(backoff.max / kMillisecond);
  out.set_multiplier(backoff.multiplier);
  out.set_jitter(backoff.jitter);
}

void set_counts(v1::Account::Counts& out, const queue::Counts& counts) {
  out.set_scheduled(counts.scheduled);
  out.set_ready(counts.ready);
  out.set_leased(counts.leased);
  out.set_dead(counts.dead);
  if (counts.blocked > 0) {
    out.set_blocked(counts.blocked);
  }
}

queue::RateLimit to_rate_limit(const v1::RateLimit& given) {
  return {given.limit(), from_milliseconds(given.period_ms()),
          given.has_burst() ? given.burst() : given.limit()};
}

queue::Backoff to_backoff(const v1::Backoff& given) {
  const queue::Backoff defaults;
  const Duration initial =
      given.has_initial_ms() ? from_milliseconds(given.initial_ms()) : defaults.initial;

  return {
      .initial = initial,
      .max =
          given.has_max_ms() ? from_milliseconds(given.max_ms()) : std::max(defaults.max, initial),
      .multiplier = given.has_multiplier() ? given.multiplier() : defaults.multiplier,
      .jitter = given.has_jitter() ? given.jitter() : defaults.jitter,
  };
}

// One of the settings messages, read as a patch.
template <class Message>
class SettingsPatch {
 public:
  explicit SettingsPatch(const Message& message) : message_(message) {}

  Result<> check() const {
    for (const std::string& name : message_.clear()) {
      if (name == "clear" || Message::descriptor()->FindFieldByName(name) == nullptr) {
        return invalid("clear names {}; the settings are {}", quote(name),
                       field_names(*Message::descriptor()));
      }
    }
    return {};
  }

  bool clears(const std::string& name) const {
    return std::ranges::find(message_.clear(), name) != message_.clear().end();
  }

  // `given` is the value of the field `name`, whether or not the patch has one.
  template <class Setting, class Value>
  void apply(const std::string& name, Setting& setting, const Value& given) const {
    if (Message::GetReflection()->HasField(message_,
                                           Message::descriptor()->FindFieldByName(name))) {
      setting = given;
    } else if (clears(name)) {
      setting = {};
    }
  }

 private:
  const Message& message_;
};

}  // namespace

v1::Account to_proto(const queue::Account& account) {
  v1::Account out;
  out.set_id(account.id);
  out.set_shard(account.shard);
  if (account.moving_to) {
    out.set_moving_to(*account.moving_to);
  }
  if (account.is_unknown) {
    out.set_unknown(true);
  }

  v1::AccountSettings& settings = *out.mutable_settings();
  settings.set_weight(account.settings.weight.value_or(queue::kDefaultWeight));
  settings.set_paused(account.settings.paused);
  settings.set_tier(account.tier);
  if (account.settings.concurrency) {
    settings.set_concurrency(*account.settings.concurrency);
  }
  if (account.settings.max_backlog) {
    settings.set_max_backlog(*account.settings.max_backlog);
  }

  set_counts(*out.mutable_counts(), account.counts);
  return out;
}

v1::EnvironmentSettings to_proto(const queue::EnvironmentSettings& settings) {
  v1::EnvironmentSettings out;
  out.set_weight(settings.weight.value_or(queue::kDefaultWeight));
  return out;
}

v1::FunctionSettings to_proto(const queue::FunctionSettings& settings) {
  v1::FunctionSettings out;
  out.set_weight(settings.weight.value_or(queue::kDefaultWeight));
  out.set_max_attempts(settings.max_attempts.value_or(queue::kDefaultMaxAttempts));
  out.set_paused(settings.paused);
  set_backoff(*out.mutable_backoff(), settings.backoff.value_or(queue::Backoff{}));

  if (settings.limits.concurrency) {
    out.set_concurrency(*settings.limits.concurrency);
  }
  if (settings.key_limits.concurrency) {
    out.set_key_concurrency(*settings.key_limits.concurrency);
  }
  if (settings.limits.rate) {
    set_rate_limit(*out.mutable_rate_limit(), *settings.limits.rate);
  }
  if (settings.key_limits.rate) {
    set_rate_limit(*out.mutable_key_rate_limit(), *settings.key_limits.rate);
  }
  if (settings.timeout) {
    out.set_timeout_ms(*settings.timeout / kMillisecond);
  }
  return out;
}

v1::FunctionDefaults to_proto(const queue::FunctionDefaults& settings) {
  v1::FunctionDefaults out;
  out.set_paused(settings.paused);
  *out.mutable_defaults() = to_proto(settings.defaults);

  if (settings.shared_limits.concurrency) {
    out.set_concurrency(*settings.shared_limits.concurrency);
  }
  if (settings.shared_limits.rate) {
    set_rate_limit(*out.mutable_rate_limit(), *settings.shared_limits.rate);
  }
  return out;
}

v1::Function to_proto(const queue::FunctionSummary& function) {
  v1::Function out;
  out.set_id(function.id);
  out.set_oldest_ready_ms(function.oldest_ready / kMillisecond);
  out.set_paused(function.paused);

  set_counts(*out.mutable_counts(), function.counts);
  out.mutable_counts()->set_blocked(function.counts.blocked);
  return out;
}

Result<> apply_patch(const v1::AccountSettings& patch, queue::AccountSettings& settings) {
  const SettingsPatch changes(patch);
  LEVEE_TRY(changes.check());

  changes.apply("weight", settings.weight, patch.weight());
  changes.apply("concurrency", settings.concurrency, patch.concurrency());
  changes.apply("max_backlog", settings.max_backlog, patch.max_backlog());
  changes.apply("paused", settings.paused, patch.paused());
  return {};
}

std::optional<std::string> tier_in(const v1::AccountSettings& patch) {
  if (patch.has_tier()) {
    return patch.tier();
  }
  return SettingsPatch(patch).clears("tier") ? std::optional<std::string>(queue::kDefaultName)
                                             : std::nullopt;
}

Result<> apply_patch(const v1::EnvironmentSettings& patch, queue::EnvironmentSettings& settings) {
  const SettingsPatch changes(patch);
  LEVEE_TRY(changes.check());

  changes.apply("weight", settings.weight, patch.weight());
  return {};
}

Result<> apply_patch(const v1::FunctionSettings& patch, queue::FunctionSettings& settings) {
  const SettingsPatch changes(patch);
  LEVEE_TRY(changes.check());

  changes.apply("weight", settings.weight, patch.weight());
  changes.apply("concurrency", settings.limits.concurrency, patch.concurrency());
  changes.apply("key_concurrency", settings.key_limits.concurrency, patch.key_concurrency());
  changes.apply("rate_limit", settings.limits.rate, to_rate_limit(patch.rate_limit()));
  changes.apply("key_rate_limit", settings.key_limits.rate, to_rate_limit(patch.key_rate_limit()));
  changes.apply("max_attempts", settings.max_attempts, patch.max_attempts());
  changes.apply("backoff", settings.backoff, to_backoff(patch.backoff()));
  changes.apply("timeout_ms", settings.timeout, from_milliseconds(patch.timeout_ms()));
  changes.apply("paused", settings.paused, patch.paused());
  return {};
}

Result<> apply_patch(const v1::FunctionDefaults& patch, queue::FunctionDefaults& settings) {
  const SettingsPatch changes(patch);
  LEVEE_TRY(changes.check());

  changes.apply("paused", settings.paused, patch.paused());
  changes.apply("concurrency", settings.shared_limits.concurrency, patch.concurrency());
  changes.apply("rate_limit", settings.shared_limits.rate, to_rate_limit(patch.rate_limit()));
  if (changes.clears("defaults")) {
    settings.defaults = {};
  }
  return apply_patch(patch.defaults(), settings.defaults);
}

}  // namespace levee::wire
