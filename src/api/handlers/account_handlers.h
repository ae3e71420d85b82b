#pragma once

#include "api/dispatcher.h"
#include "levee/v1/accounts.pb.h"
#include "queue/service.h"

namespace levee::api {

// The operations of accounts.proto.
class AccountHandlers {
 public:
  AccountHandlers(Dispatcher& dispatcher, queue::Service& service);

 private:
  template <class Response>
  using Answer = Task<Result<Response>>;

  Answer<v1::ListAccountsResponse> list(const v1::ListAccountsRequest& request, const Call& call);
  Answer<v1::GetBacklogResponse> get_backlog(const v1::GetBacklogRequest& request,
                                             const Call& call);

  Answer<v1::Account> get_account(const v1::GetAccountRequest& request, const Call& call);
  Answer<v1::Account> update_account(const v1::UpdateAccountRequest& request, const Call& call);
  Answer<v1::Account> move_account(const v1::MoveAccountRequest& request, const Call& call);

  Answer<v1::EnvironmentSettings> get_environment(const v1::GetEnvironmentRequest& request,
                                                  const Call& call);
  Answer<v1::EnvironmentSettings> update_environment(const v1::UpdateEnvironmentRequest& request,
                                                     const Call& call);

  Answer<v1::FunctionSettings> get_function(const v1::GetFunctionRequest& request,
                                            const Call& call);
  Answer<v1::FunctionSettings> update_function(const v1::UpdateFunctionRequest& request,
                                               const Call& call);

  Answer<v1::ListFunctionsResponse> list_functions(const v1::ListFunctionsRequest& request,
                                                   const Call& call);
  Answer<v1::FunctionDefaults> get_defaults(const v1::GetFunctionDefaultsRequest& request,
                                            const Call& call);
  Answer<v1::FunctionDefaults> update_defaults(const v1::UpdateFunctionDefaultsRequest& request,
                                               const Call& call);

  queue::Service& service_;
};

}  // namespace levee::api
