"""One request for each operation, aimed at a tenant's data, and who has the right to make it.

A request is written as it is in JSON. `Victim` in test_confinement.py fills in the braces.
"""

from enum import Enum, auto


class Right(Enum):
    MEMBER = auto()  # Any member of the channel, and its account.
    OWNER = auto()  # Only the user "ann", and the account.
    ACCOUNT = auto()  # The account, but none of its users.
    SERVER = auto()  # No confined token.


MEMBER, OWNER, ACCOUNT, SERVER = Right

IN_CHANNEL = {"channel_id": "{channel}"}
MESSAGE = IN_CHANNEL | {"id": "{message}"}
ANN = {"user": "ann"}
SEND = IN_CHANNEL | {"author_id": "ann", "content": "new"}
IN_ACCOUNT = {"account": "{account}"}
FUNCTION = IN_ACCOUNT | {"function": "{function}"}
SCHEDULE = IN_ACCOUNT | {"id": "yearly"}
LEASES = {"jobs": [{"lease": "{lease}"}]}

CASES = {
    # Messages
    "SendMessage": (OWNER, SEND),
    "SendMessages": (OWNER, {"messages": [SEND]}),
    "ListMessages": (MEMBER, IN_CHANNEL),
    "GetMessage": (MEMBER, MESSAGE),
    "EditMessage": (OWNER, MESSAGE | {"content": "new"}),
    "DeleteMessage": (OWNER, MESSAGE),
    "BulkDeleteMessages": (OWNER, IN_CHANNEL | {"ids": ["{message}"]}),
    "PurgeMessages": (ACCOUNT, IN_CHANNEL | {"before": "2100-01-01T00:00:00Z"}),
    "ListChanges": (MEMBER, IN_CHANNEL | {"after": "{message}"}),
    "WatchChanges": (MEMBER, IN_CHANNEL | {"after": "{message}"}),
    "ListChannels": (ACCOUNT, IN_ACCOUNT),
    "ImportMessages": (ACCOUNT, {"messages": [SEND | {"timestamp": "2020-01-01T00:00:00Z"}]}),
    "ExportMessages": (MEMBER, IN_CHANNEL),
    # Chat
    "ListReplies": (MEMBER, MESSAGE),
    "AddReaction": (OWNER, MESSAGE | ANN | {"emoji": "new"}),
    "RemoveReaction": (OWNER, MESSAGE | ANN | {"emoji": "wave"}),
    "ListReactors": (MEMBER, MESSAGE | {"emoji": "wave"}),
    "ListUserReactions": (OWNER, IN_CHANNEL | ANN | {"id": ["{message}"]}),
    "PinMessage": (ACCOUNT, IN_CHANNEL | {"id": "{reply}"}),
    "UnpinMessage": (ACCOUNT, MESSAGE),
    "ListPins": (MEMBER, IN_CHANNEL),
    "GetChannel": (MEMBER, IN_CHANNEL),
    "UpdateChannel": (ACCOUNT, IN_CHANNEL | {"metadata": {"topic": "new"}}),
    "AddMember": (ACCOUNT, IN_CHANNEL | {"user": "eve"}),
    "RemoveMember": (ACCOUNT, IN_CHANNEL | ANN),
    "CheckMember": (ACCOUNT, IN_CHANNEL | ANN),
    "ListMembers": (MEMBER, IN_CHANNEL),
    "MarkRead": (OWNER, MESSAGE | ANN),
    "ListUserChannels": (OWNER, IN_ACCOUNT | ANN),
    "ImportChat": (ACCOUNT, IN_CHANNEL | {"records": [{"member": {"id": "eve"}}]}),
    # Live
    "StreamEvents": (MEMBER, {"channel": ["{channel}"], "after": "{message}"}),
    "SendSignal": (OWNER, IN_CHANNEL | {"author_id": "ann"}),
    "AttachTopic": (SERVER, {"topic": "{channel}"}),
    "PullEvents": (SERVER, {}),
    "ReadEvents": (SERVER, {"topic": "{channel}"}),
    # Search
    "SearchMessages": (MEMBER, {"q": "plan", "channel": ["{channel}"]}),
    "CoverAccount": (SERVER, IN_ACCOUNT),
    "EraseFromIndex": (SERVER, {}),
    # Jobs
    "EnqueueJobs": (ACCOUNT, {"jobs": [FUNCTION]}),
    "LeaseJobs": (ACCOUNT, IN_ACCOUNT | {"functions": ["{function}"]}),
    "CompleteJobs": (ACCOUNT, LEASES),
    "FailJobs": (ACCOUNT, LEASES),
    "ExtendJobs": (ACCOUNT, LEASES),
    "ReleaseJobs": (ACCOUNT, LEASES),
    "GetJob": (ACCOUNT, IN_ACCOUNT | {"id": "waiting"}),
    "CancelJob": (ACCOUNT, IN_ACCOUNT | {"id": "waiting"}),
    "UpdateJob": (ACCOUNT, IN_ACCOUNT | {"id": "waiting", "priority": 1}),
    "CancelJobs": (ACCOUNT, IN_ACCOUNT | {"all": True}),
    "ListJobs": (ACCOUNT, IN_ACCOUNT),
    "RedriveJobs": (ACCOUNT, IN_ACCOUNT),
    "MergeJobs": (SERVER, {}),
    "RelayJobs": (SERVER, {}),
    # Schedules
    "PutSchedule": (ACCOUNT, SCHEDULE | {"cron": "@monthly", "job": FUNCTION}),
    "GetSchedule": (ACCOUNT, SCHEDULE),
    "DeleteSchedule": (ACCOUNT, SCHEDULE),
    "ListSchedules": (ACCOUNT, IN_ACCOUNT),
    # Accounts
    "ListAccounts": (ACCOUNT, IN_ACCOUNT),
    "GetBacklog": (SERVER, {}),
    "GetAccount": (ACCOUNT, IN_ACCOUNT),
    "UpdateAccount": (ACCOUNT, IN_ACCOUNT | {"paused": True}),
    "MoveAccount": (ACCOUNT, IN_ACCOUNT | {"shard": "{shard}"}),
    "GetEnvironment": (ACCOUNT, IN_ACCOUNT | {"environment": "default"}),
    "UpdateEnvironment": (ACCOUNT, IN_ACCOUNT | {"environment": "default", "weight": 2}),
    "GetFunction": (ACCOUNT, FUNCTION),
    "UpdateFunction": (ACCOUNT, FUNCTION | {"paused": True}),
    "ListFunctions": (ACCOUNT, IN_ACCOUNT),
    "GetFunctionDefaults": (SERVER, {"function": "{function}"}),
    "UpdateFunctionDefaults": (SERVER, {"function": "{function}", "paused": True}),
    # Retention and erasure
    "SetRetention": (ACCOUNT, IN_ACCOUNT | {"days": 36_500}),
    "GetRetention": (ACCOUNT, IN_ACCOUNT),
    "StartErasure": (ACCOUNT, IN_ACCOUNT | ANN),
    "GetErasure": (ACCOUNT, IN_ACCOUNT | {"id": "{erasure}"}),
    "ListErasures": (ACCOUNT, IN_ACCOUNT),
    "EraseInChannel": (SERVER, IN_CHANNEL),
    "EraseJobs": (SERVER, IN_ACCOUNT),
    "ScrubFiles": (SERVER, {}),
    # The server
    "GetActivity": (ACCOUNT, IN_ACCOUNT),
    "SurveyPartitions": (SERVER, {"channel": "{channel}"}),
    "ListShards": (SERVER, {}),
    "CreateShard": (SERVER, {}),
    "UpdateShard": (SERVER, {}),
    "RebalanceShards": (SERVER, {}),
    "CallPeer": (SERVER, {}),
    "GetRing": (SERVER, {}),
    "TakeQueue": (SERVER, {}),
    "Greet": (SERVER, {}),
    "GetMigration": (SERVER, {}),
    "StartMigration": (SERVER, {}),
    "ResumeMigration": (SERVER, {}),
    "VerifyMigration": (SERVER, {}),
    "CutOverMigration": (SERVER, {}),
    "RollBackMigration": (SERVER, {}),
    "FinishMigration": (SERVER, {}),
    "AbortMigration": (SERVER, {}),
    "StartBackup": (SERVER, {}),
    "GetBackup": (SERVER, {}),
}
