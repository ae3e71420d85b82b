#include "queue/servers/calls.h"

#include "queue/format/upgrade.h"

namespace levee::queue {

Failure ReplyError::to_failure() const {
  const bool is_known = code >= Code::kInvalidArgument && code <= Code::kUnknown;
  return Failure(Error{is_known ? code : Code::kUnknown, message});
}

FlatReport FlatReport::of(const ParsedReport& report) {
  FlatReport flat{.token = report.token};
  if (const auto* const failure = std::get_if<Fail>(&report.action)) {
    flat.fail = *failure;
  } else if (const auto* const extend = std::get_if<Extend>(&report.action)) {
    flat.extend = *extend;
  } else if (const auto* const release = std::get_if<Release>(&report.action)) {
    flat.release = *release;
  } else {
    flat.complete = std::get<Complete>(report.action);
  }
  return flat;
}

ParsedReport FlatReport::to_parsed() const {
  if (fail) {
    return {token, *fail};
  }
  if (extend) {
    return {token, *extend};
  }
  if (release) {
    return {token, *release};
  }
  return {token, complete};
}

Result<> check(const FlatReport& report) {
  LEVEE_TRY(check(report.token.job));
  return check(Report{.action = report.to_parsed().action});
}

std::size_t call_format() {
  return upgrade_steps().size() + 1;
}

}  // namespace levee::queue
