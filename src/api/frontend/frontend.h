#pragma once

#include "api/access/authorizer.h"
#include "api/admission/admission_control.h"
#include "api/dispatcher.h"
#include "api/frontend/tls.h"
#include "base/address.h"
#include "base/loop.h"

namespace levee::api {

// Serves the dispatcher's operations over one protocol, on one port.
class Frontend {
 public:
  // What a frontend works with. All of it must outlive the frontend.
  struct Context {
    Dispatcher& dispatcher;
    Loops& loops;
    Clock& clock;
    Metrics& metrics;
  };

  // Where a frontend listens, and what checks its requests. The referenced objects must outlive it.
  struct ListenOptions {
    Address address;
    const Authorizer& authorizer;
    AdmissionControl& admission;
    const Reloadable<TlsIdentity>* tls;  // Null for plain text.
  };

  // Stops, and blocks until the requests in flight are answered.
  virtual ~Frontend() = default;

  // If port 0 was requested, this has the port that was assigned.
  virtual const Address& address() const = 0;

  // Begins to stop, which ends the long polls and streams. Doesn't block.
  virtual void request_stop() = 0;
};

}  // namespace levee::api
