# Generated from /openapi.json by `./x generate`. Don't edit it.
"""A method for each operation of the API, other than the streams."""

from typing import Unpack, cast

from .. import types
from .._request import Request
from .transport import AsyncTransport


class AsyncOperations:
    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport

    async def abort_migration(self) -> types.MigrationStatus:
        """Before a cutover, or after a rollback: gives up the new store, and empties it if it
        is embedded.
        """
        request = Request("AbortMigration", "POST /v1/migration/abort", [], {})
        return cast(types.MigrationStatus, await self._transport.call(request))

    async def add_member(self, channel_id: str, user: str) -> types.ChannelMember:
        """Makes a user a member of a channel. A new member has read all that is there. One who
        is a member already keeps their marker.
        """
        request = Request("AddMember", "PUT /v1/channels/{}/members/{}", [channel_id, user], {})
        return cast(types.ChannelMember, await self._transport.call(request))

    async def add_reaction(
        self, channel_id: str, id: str, emoji: str, user: str
    ) -> types.AddReactionResponse:
        """Adds a user's reaction to a message. A message takes 50 different emojis. Another
        fails with failed_precondition.
        """
        request = Request(
            "AddReaction",
            "PUT /v1/channels/{}/messages/{}/reactions/{}/{}",
            [channel_id, id, emoji, user],
            {},
        )
        return cast(types.AddReactionResponse, await self._transport.call(request))

    async def bulk_delete_messages(
        self, channel_id: str, **fields: Unpack[types.BulkDeleteMessagesBody]
    ) -> types.BulkDeleteMessagesResponse:
        """Deletes several messages of a channel. An ID that has no message is not an error."""
        request = Request(
            "BulkDeleteMessages", "POST /v1/channels/{}/messages/bulk-delete", [channel_id], fields
        )
        return cast(types.BulkDeleteMessagesResponse, await self._transport.call(request))

    async def cancel_job(self, account: str, id: str) -> types.Job:
        """Cancels a job that is waiting or leased, or removes a dead one. That frees its ID."""
        request = Request("CancelJob", "DELETE /v1/accounts/{}/jobs/{}", [account, id], {})
        return cast(types.Job, await self._transport.call(request))

    async def cancel_jobs(
        self, account: str, **fields: Unpack[types.CancelJobsBody]
    ) -> types.CancelJobsResponse:
        """Cancels many jobs, and replies when all are cancelled. After a failure, send it
        again.
        """
        request = Request("CancelJobs", "POST /v1/accounts/{}/jobs/cancel", [account], fields)
        return cast(types.CancelJobsResponse, await self._transport.call(request))

    async def check_member(self, channel_id: str, user: str) -> types.CheckMemberResponse:
        """Whether the user is a member. It is cheap to ask often: the channel's owner
        remembers.
        """
        request = Request("CheckMember", "GET /v1/channels/{}/members/{}", [channel_id, user], {})
        return cast(types.CheckMemberResponse, await self._transport.call(request))

    async def complete_jobs(self, **fields: Unpack[types.CompleteJobsBody]) -> types.ReportResponse:
        """Reports that leased jobs have succeeded."""
        request = Request("CompleteJobs", "POST /v1/jobs/complete", [], fields)
        return cast(types.ReportResponse, await self._transport.call(request))

    async def create_shard(self, **fields: Unpack[types.CreateShardBody]) -> types.Shard:
        """Adds an empty shard to a tier and a pool."""
        request = Request("CreateShard", "POST /v1/shards", [], fields)
        return cast(types.Shard, await self._transport.call(request))

    async def cut_over_migration(self) -> types.MigrationStatus:
        """Serves from the new store, and goes on writing the old one."""
        request = Request("CutOverMigration", "POST /v1/migration/cutover", [], {})
        return cast(types.MigrationStatus, await self._transport.call(request))

    async def delete_message(
        self, channel_id: str, id: str, **fields: Unpack[types.DeleteMessageQuery]
    ) -> types.DeleteMessageResponse:
        """Deletes a message. Succeeds also where there is no such message."""
        request = Request(
            "DeleteMessage", "DELETE /v1/channels/{}/messages/{}", [channel_id, id], fields
        )
        return cast(types.DeleteMessageResponse, await self._transport.call(request))

    async def delete_schedule(self, account: str, id: str) -> types.DeleteScheduleResponse:
        """Removes a schedule. The jobs that it has enqueued stay."""
        request = Request(
            "DeleteSchedule", "DELETE /v1/accounts/{}/schedules/{}", [account, id], {}
        )
        return cast(types.DeleteScheduleResponse, await self._transport.call(request))

    async def edit_message(
        self, channel_id: str, id: str, **fields: Unpack[types.EditMessageBody]
    ) -> types.Message:
        """Changes a message's content, its metadata or both. One of the two is required."""
        request = Request(
            "EditMessage", "PATCH /v1/channels/{}/messages/{}", [channel_id, id], fields
        )
        return cast(types.Message, await self._transport.call(request))

    async def enqueue_jobs(
        self, **fields: Unpack[types.EnqueueJobsBody]
    ) -> types.EnqueueJobsResponse:
        """Adds jobs to the queue."""
        request = Request("EnqueueJobs", "POST /v1/jobs", [], fields)
        return cast(types.EnqueueJobsResponse, await self._transport.call(request))

    async def export_messages(
        self, channel_id: str, **fields: Unpack[types.ExportMessagesQuery]
    ) -> types.ExportMessagesResponse:
        """A channel, oldest first, in large pages that bypass the caches."""
        request = Request("ExportMessages", "GET /v1/channels/{}/export", [channel_id], fields)
        return cast(types.ExportMessagesResponse, await self._transport.call(request))

    async def extend_jobs(self, **fields: Unpack[types.ExtendJobsBody]) -> types.ReportResponse:
        """Sets a new end for leases."""
        request = Request("ExtendJobs", "POST /v1/jobs/extend", [], fields)
        return cast(types.ReportResponse, await self._transport.call(request))

    async def fail_jobs(self, **fields: Unpack[types.FailJobsBody]) -> types.ReportResponse:
        """Reports that leased jobs have failed. Each is tried again, or dies if it has no
        attempt left.
        """
        request = Request("FailJobs", "POST /v1/jobs/fail", [], fields)
        return cast(types.ReportResponse, await self._transport.call(request))

    async def finish_migration(self) -> types.MigrationStatus:
        """After a cutover: gives up the old store for good, and empties it if it is embedded."""
        request = Request("FinishMigration", "POST /v1/migration/finish", [], {})
        return cast(types.MigrationStatus, await self._transport.call(request))

    async def get_account(self, account: str) -> types.Account:
        """An account's settings, its shard and its counts of jobs."""
        request = Request("GetAccount", "GET /v1/accounts/{}", [account], {})
        return cast(types.Account, await self._transport.call(request))

    async def get_activity(
        self, **fields: Unpack[types.GetActivityQuery]
    ) -> types.GetActivityResponse:
        """The hottest channels and accounts of the node that is asked, or of its ring, over the
        last 10 seconds.
        """
        request = Request("GetActivity", "GET /v1/activity", [], fields)
        return cast(types.GetActivityResponse, await self._transport.call(request))

    async def get_backlog(
        self, **fields: Unpack[types.GetBacklogQuery]
    ) -> types.GetBacklogResponse:
        """How many jobs are ready, and whose are not draining."""
        request = Request("GetBacklog", "GET /v1/backlog", [], fields)
        return cast(types.GetBacklogResponse, await self._transport.call(request))

    async def get_backup(self) -> types.BackupStatus:
        """How the latest backup since the node's start is going, or how it ended."""
        request = Request("GetBackup", "GET /v1/backup", [], {})
        return cast(types.BackupStatus, await self._transport.call(request))

    async def get_channel(self, channel_id: str) -> types.Channel:
        """A channel's metadata and its last message. A channel needs no creating, so one that
        was never written to has only its ID.
        """
        request = Request("GetChannel", "GET /v1/channels/{}", [channel_id], {})
        return cast(types.Channel, await self._transport.call(request))

    async def get_environment(self, account: str, environment: str) -> types.EnvironmentSettings:
        """The settings of one of an account's environments."""
        request = Request(
            "GetEnvironment", "GET /v1/accounts/{}/environments/{}", [account, environment], {}
        )
        return cast(types.EnvironmentSettings, await self._transport.call(request))

    async def get_erasure(self, id: str, **fields: Unpack[types.GetErasureQuery]) -> types.Erasure:
        """An erasure's state, what it has removed so far, and what it can't reach."""
        request = Request("GetErasure", "GET /v1/erasures/{}", [id], fields)
        return cast(types.Erasure, await self._transport.call(request))

    async def get_function(
        self, account: str, function: str, **fields: Unpack[types.GetFunctionQuery]
    ) -> types.FunctionSettings:
        """The settings that are in force for a function, in one account and environment."""
        request = Request(
            "GetFunction", "GET /v1/accounts/{}/functions/{}", [account, function], fields
        )
        return cast(types.FunctionSettings, await self._transport.call(request))

    async def get_function_defaults(self, function: str) -> types.FunctionDefaults:
        """A function's settings for all accounts."""
        request = Request("GetFunctionDefaults", "GET /v1/functions/{}", [function], {})
        return cast(types.FunctionDefaults, await self._transport.call(request))

    async def get_job(
        self, account: str, id: str, **fields: Unpack[types.GetJobQuery]
    ) -> types.Job:
        """One job. Fails with not_found if there is none. It can wait for the job to end."""
        request = Request("GetJob", "GET /v1/accounts/{}/jobs/{}", [account, id], fields)
        return cast(types.Job, await self._transport.call(request))

    async def get_message(self, channel_id: str, id: str) -> types.Message:
        """One message. Fails with not_found if there is none."""
        request = Request("GetMessage", "GET /v1/channels/{}/messages/{}", [channel_id, id], {})
        return cast(types.Message, await self._transport.call(request))

    async def get_migration(self) -> types.MigrationStatus:
        """The phase and the progress of the latest migration."""
        request = Request("GetMigration", "GET /v1/migration", [], {})
        return cast(types.MigrationStatus, await self._transport.call(request))

    async def get_retention(
        self, **fields: Unpack[types.GetRetentionQuery]
    ) -> types.GetRetentionResponse:
        """The rule of an account or a channel. With neither, it lists the rules."""
        request = Request("GetRetention", "GET /v1/retention", [], fields)
        return cast(types.GetRetentionResponse, await self._transport.call(request))

    async def get_ring(self, **fields: Unpack[types.GetRingQuery]) -> types.GetRingResponse:
        """The ring as the node that is asked sees it. A node on an embedded store is a ring of
        one.
        """
        request = Request("GetRing", "GET /v1/ring", [], fields)
        return cast(types.GetRingResponse, await self._transport.call(request))

    async def get_schedule(
        self, account: str, id: str, **fields: Unpack[types.GetScheduleQuery]
    ) -> types.Schedule:
        """One schedule, with its next times. Fails with not_found if there is none."""
        request = Request("GetSchedule", "GET /v1/accounts/{}/schedules/{}", [account, id], fields)
        return cast(types.Schedule, await self._transport.call(request))

    async def import_chat(
        self, channel_id: str, **fields: Unpack[types.ImportChatBody]
    ) -> types.ImportChatResponse:
        """Adds reactions, pins, members and metadata from an export, after its messages. It
        replaces nothing, brings back nothing that was removed here, and adds nothing to the
        change feed.
        """
        request = Request("ImportChat", "POST /v1/channels/{}/import", [channel_id], fields)
        return cast(types.ImportChatResponse, await self._transport.call(request))

    async def import_messages(
        self, **fields: Unpack[types.ImportMessagesBody]
    ) -> types.ImportMessagesResponse:
        """Adds messages with their own times or IDs. It replaces no text, and is safe to
        repeat.
        """
        request = Request("ImportMessages", "POST /v1/messages/import", [], fields)
        return cast(types.ImportMessagesResponse, await self._transport.call(request))

    async def lease_jobs(self, **fields: Unpack[types.LeaseJobsBody]) -> types.LeaseJobsResponse:
        """Takes ready jobs, which are the caller's until their leases expire. It can wait for
        one.
        """
        request = Request("LeaseJobs", "POST /v1/jobs/lease", [], fields)
        return cast(types.LeaseJobsResponse, await self._transport.call(request))

    async def list_accounts(
        self, **fields: Unpack[types.ListAccountsQuery]
    ) -> types.ListAccountsResponse:
        """A page of the accounts, with their settings and their counts of jobs."""
        request = Request("ListAccounts", "GET /v1/accounts", [], fields)
        return cast(types.ListAccountsResponse, await self._transport.call(request))

    async def list_changes(
        self, channel_id: str, **fields: Unpack[types.ListChangesQuery]
    ) -> types.ListChangesResponse:
        """A channel's sends, edits, deletes and purges after a cursor. It can wait for the
        next.
        """
        request = Request("ListChanges", "GET /v1/channels/{}/changes", [channel_id], fields)
        return cast(types.ListChangesResponse, await self._transport.call(request))

    async def list_channels(
        self, **fields: Unpack[types.ListChannelsQuery]
    ) -> types.ListChannelsResponse:
        """A page of the channels' names."""
        request = Request("ListChannels", "GET /v1/channels", [], fields)
        return cast(types.ListChannelsResponse, await self._transport.call(request))

    async def list_erasures(
        self, **fields: Unpack[types.ListErasuresQuery]
    ) -> types.ListErasuresResponse:
        """Lists the erasures, newest first."""
        request = Request("ListErasures", "GET /v1/erasures", [], fields)
        return cast(types.ListErasuresResponse, await self._transport.call(request))

    async def list_functions(
        self, **fields: Unpack[types.ListFunctionsQuery]
    ) -> types.ListFunctionsResponse:
        """The functions that have jobs or defaults, by name."""
        request = Request("ListFunctions", "GET /v1/functions", [], fields)
        return cast(types.ListFunctionsResponse, await self._transport.call(request))

    async def list_jobs(
        self, account: str, **fields: Unpack[types.ListJobsQuery]
    ) -> types.ListJobsResponse:
        """A page of an account's jobs."""
        request = Request("ListJobs", "GET /v1/accounts/{}/jobs", [account], fields)
        return cast(types.ListJobsResponse, await self._transport.call(request))

    async def list_members(
        self, channel_id: str, **fields: Unpack[types.ListMembersQuery]
    ) -> types.ListMembersResponse:
        """A page of a channel's members, with their read markers."""
        request = Request("ListMembers", "GET /v1/channels/{}/members", [channel_id], fields)
        return cast(types.ListMembersResponse, await self._transport.call(request))

    async def list_messages(
        self, channel_id: str, **fields: Unpack[types.ListMessagesQuery]
    ) -> types.ListMessagesResponse:
        """A page of a channel's history: the newest, or the one at a cursor."""
        request = Request("ListMessages", "GET /v1/channels/{}/messages", [channel_id], fields)
        return cast(types.ListMessagesResponse, await self._transport.call(request))

    async def list_pins(
        self, channel_id: str, **fields: Unpack[types.ListPinsQuery]
    ) -> types.ListPinsResponse:
        """A page of a channel's pinned messages."""
        request = Request("ListPins", "GET /v1/channels/{}/pins", [channel_id], fields)
        return cast(types.ListPinsResponse, await self._transport.call(request))

    async def list_reactors(
        self, channel_id: str, id: str, emoji: str, **fields: Unpack[types.ListReactorsQuery]
    ) -> types.ListReactorsResponse:
        """A page of the users who reacted to a message with an emoji."""
        request = Request(
            "ListReactors",
            "GET /v1/channels/{}/messages/{}/reactions/{}",
            [channel_id, id, emoji],
            fields,
        )
        return cast(types.ListReactorsResponse, await self._transport.call(request))

    async def list_replies(
        self, channel_id: str, id: str, **fields: Unpack[types.ListRepliesQuery]
    ) -> types.ListMessagesResponse:
        """The messages whose `reply_to` is the ID, also if that message has been deleted."""
        request = Request(
            "ListReplies", "GET /v1/channels/{}/messages/{}/replies", [channel_id, id], fields
        )
        return cast(types.ListMessagesResponse, await self._transport.call(request))

    async def list_schedules(
        self, account: str, **fields: Unpack[types.ListSchedulesQuery]
    ) -> types.ListSchedulesResponse:
        """A page of an account's schedules."""
        request = Request("ListSchedules", "GET /v1/accounts/{}/schedules", [account], fields)
        return cast(types.ListSchedulesResponse, await self._transport.call(request))

    async def list_shards(self) -> types.ListShardsResponse:
        """All shards, and the moves of accounts that are under way."""
        request = Request("ListShards", "GET /v1/shards", [], {})
        return cast(types.ListShardsResponse, await self._transport.call(request))

    async def list_user_channels(
        self, user: str, **fields: Unpack[types.ListUserChannelsQuery]
    ) -> types.ListUserChannelsResponse:
        """The channels that a user is a member of, with their unread counts. A sidebar. It
        fails with failed_precondition if it would have more than 5000 channels.
        """
        request = Request("ListUserChannels", "GET /v1/users/{}/channels", [user], fields)
        return cast(types.ListUserChannelsResponse, await self._transport.call(request))

    async def list_user_reactions(
        self, channel_id: str, **fields: Unpack[types.ListUserReactionsQuery]
    ) -> types.ListUserReactionsResponse:
        """One user's reactions to the messages of a page, which is itself the same for every
        reader.
        """
        request = Request(
            "ListUserReactions", "GET /v1/channels/{}/reactions", [channel_id], fields
        )
        return cast(types.ListUserReactionsResponse, await self._transport.call(request))

    async def mark_read(
        self, channel_id: str, user: str, **fields: Unpack[types.MarkReadBody]
    ) -> types.ChannelMember:
        """Moves a member's read marker. Fails with not_found unless the user is a member."""
        request = Request(
            "MarkRead", "POST /v1/channels/{}/members/{}/read", [channel_id, user], fields
        )
        return cast(types.ChannelMember, await self._transport.call(request))

    async def move_account(
        self, account: str, **fields: Unpack[types.MoveAccountBody]
    ) -> types.Account:
        """Begins a move. The account shows `moving_to` until that ends."""
        request = Request("MoveAccount", "POST /v1/accounts/{}/move", [account], fields)
        return cast(types.Account, await self._transport.call(request))

    async def pin_message(self, channel_id: str, id: str) -> types.PinMessageResponse:
        """Pins a message. A channel takes 1000 pins. Another fails with failed_precondition."""
        request = Request("PinMessage", "PUT /v1/channels/{}/pins/{}", [channel_id, id], {})
        return cast(types.PinMessageResponse, await self._transport.call(request))

    async def purge_messages(
        self, channel_id: str, **fields: Unpack[types.PurgeMessagesBody]
    ) -> types.PurgeMessagesResponse:
        """Deletes all of a channel's messages that are older than an ID or a time."""
        request = Request("PurgeMessages", "POST /v1/channels/{}/purge", [channel_id], fields)
        return cast(types.PurgeMessagesResponse, await self._transport.call(request))

    async def put_schedule(
        self, account: str, id: str, **fields: Unpack[types.PutScheduleBody]
    ) -> types.Schedule:
        """Adds a schedule, or replaces it as a whole. If its times are the same, so is its next
        run.
        """
        request = Request("PutSchedule", "PUT /v1/accounts/{}/schedules/{}", [account, id], fields)
        return cast(types.Schedule, await self._transport.call(request))

    async def rebalance_shards(
        self, **fields: Unpack[types.RebalanceShardsBody]
    ) -> types.RebalanceShardsResponse:
        """Begins the moves that would even out the load which was last measured."""
        request = Request("RebalanceShards", "POST /v1/shards/rebalance", [], fields)
        return cast(types.RebalanceShardsResponse, await self._transport.call(request))

    async def redrive_jobs(
        self, account: str, **fields: Unpack[types.RedriveJobsBody]
    ) -> types.RedriveJobsResponse:
        """Runs dead jobs again, with fresh attempts."""
        request = Request("RedriveJobs", "POST /v1/accounts/{}/jobs/redrive", [account], fields)
        return cast(types.RedriveJobsResponse, await self._transport.call(request))

    async def release_jobs(self, **fields: Unpack[types.ReleaseJobsBody]) -> types.ReportResponse:
        """Gives jobs back without using up an attempt."""
        request = Request("ReleaseJobs", "POST /v1/jobs/release", [], fields)
        return cast(types.ReportResponse, await self._transport.call(request))

    async def remove_member(self, channel_id: str, user: str) -> types.RemoveMemberResponse:
        """Removes a user from a channel's members. Succeeds also where there is no such member."""
        request = Request(
            "RemoveMember", "DELETE /v1/channels/{}/members/{}", [channel_id, user], {}
        )
        return cast(types.RemoveMemberResponse, await self._transport.call(request))

    async def remove_reaction(
        self, channel_id: str, id: str, emoji: str, user: str
    ) -> types.RemoveReactionResponse:
        """Removes a user's reaction from a message. Succeeds also where there is no such
        reaction or message.
        """
        request = Request(
            "RemoveReaction",
            "DELETE /v1/channels/{}/messages/{}/reactions/{}/{}",
            [channel_id, id, emoji, user],
            {},
        )
        return cast(types.RemoveReactionResponse, await self._transport.call(request))

    async def resume_migration(
        self, **fields: Unpack[types.ResumeMigrationBody]
    ) -> types.MigrationStatus:
        """Changes the pace, and tries stuck ranges again. Takes over from a coordinator that is
        down.
        """
        request = Request("ResumeMigration", "POST /v1/migration/resume", [], fields)
        return cast(types.MigrationStatus, await self._transport.call(request))

    async def roll_back_migration(self) -> types.MigrationStatus:
        """Undoes a cutover, and goes on writing the new store."""
        request = Request("RollBackMigration", "POST /v1/migration/rollback", [], {})
        return cast(types.MigrationStatus, await self._transport.call(request))

    async def search_messages(
        self, **fields: Unpack[types.SearchMessagesQuery]
    ) -> types.SearchMessagesResponse:
        """Finds messages by their words, newest first: in some channels, in an account, or in
        the channels of one user. An account is indexed from its first search.
        """
        request = Request("SearchMessages", "GET /v1/search", [], fields)
        return cast(types.SearchMessagesResponse, await self._transport.call(request))

    async def send_message(
        self, channel_id: str, **fields: Unpack[types.SendMessageBody]
    ) -> types.Message:
        """Adds a message to a channel, which needs no creating."""
        request = Request("SendMessage", "POST /v1/channels/{}/messages", [channel_id], fields)
        return cast(types.Message, await self._transport.call(request))

    async def send_messages(
        self, **fields: Unpack[types.SendMessagesBody]
    ) -> types.SendMessagesResponse:
        """Sends a batch of messages, to any channels. Validated as a whole, and then not
        atomic. Order is kept within each channel.
        """
        request = Request("SendMessages", "POST /v1/messages/batch", [], fields)
        return cast(types.SendMessagesResponse, await self._transport.call(request))

    async def send_signal(
        self, channel_id: str, **fields: Unpack[types.SendSignalBody]
    ) -> types.SendSignalResponse:
        """Sends a signal, such as "is typing", to the streams that follow the channel now. It
        is not stored.
        """
        request = Request("SendSignal", "POST /v1/channels/{}/signals", [channel_id], fields)
        return cast(types.SendSignalResponse, await self._transport.call(request))

    async def set_retention(
        self, **fields: Unpack[types.SetRetentionBody]
    ) -> types.SetRetentionResponse:
        """Sets or clears the rule of an account or a channel. Once it has returned, no node
        gives a message that is older than the rule allows. What has expired stays gone under
        any later rule.
        """
        request = Request("SetRetention", "PUT /v1/retention", [], fields)
        return cast(types.SetRetentionResponse, await self._transport.call(request))

    async def start_backup(self, **fields: Unpack[types.StartBackupBody]) -> types.BackupStatus:
        """Begins a backup of the node that is asked, which runs one at a time."""
        request = Request("StartBackup", "POST /v1/backup", [], fields)
        return cast(types.BackupStatus, await self._transport.call(request))

    async def start_erasure(self, **fields: Unpack[types.StartErasureBody]) -> types.Erasure:
        """Records an erasure, which then runs in the background. It can't be undone or stopped.
        A repeat is a new erasure, which does no harm.
        """
        request = Request("StartErasure", "POST /v1/erasures", [], fields)
        return cast(types.Erasure, await self._transport.call(request))

    async def start_migration(
        self, **fields: Unpack[types.StartMigrationBody]
    ) -> types.MigrationStatus:
        """Begins to move message history to another store. Returns once the migration has
        begun. The node that takes it coordinates.
        """
        request = Request("StartMigration", "POST /v1/migration/start", [], fields)
        return cast(types.MigrationStatus, await self._transport.call(request))

    async def survey_partitions(
        self, **fields: Unpack[types.SurveyPartitionsQuery]
    ) -> types.PartitionSurvey:
        """Reads a bounded part of the store, and gives all that has been found so far. Call it
        again with the cursor until there is none.
        """
        request = Request("SurveyPartitions", "GET /v1/partitions", [], fields)
        return cast(types.PartitionSurvey, await self._transport.call(request))

    async def take_queue(self) -> types.GetRingResponse:
        """Makes the node that is asked the holder of the ring's job queue. The previous holder
        sends its jobs there, at once or when it is next running.
        """
        request = Request("TakeQueue", "POST /v1/ring/queue", [], {})
        return cast(types.GetRingResponse, await self._transport.call(request))

    async def unpin_message(self, channel_id: str, id: str) -> types.UnpinMessageResponse:
        """Unpins a message. Succeeds also where there is no such pin or message."""
        request = Request("UnpinMessage", "DELETE /v1/channels/{}/pins/{}", [channel_id, id], {})
        return cast(types.UnpinMessageResponse, await self._transport.call(request))

    async def update_account(
        self, account: str, **fields: Unpack[types.UpdateAccountBody]
    ) -> types.Account:
        """Changes an account's settings."""
        request = Request("UpdateAccount", "PATCH /v1/accounts/{}", [account], fields)
        return cast(types.Account, await self._transport.call(request))

    async def update_channel(
        self, channel_id: str, **fields: Unpack[types.UpdateChannelBody]
    ) -> types.Channel:
        """Replaces a channel's metadata. The reply has no `last_message`."""
        request = Request("UpdateChannel", "PATCH /v1/channels/{}", [channel_id], fields)
        return cast(types.Channel, await self._transport.call(request))

    async def update_environment(
        self, account: str, environment: str, **fields: Unpack[types.UpdateEnvironmentBody]
    ) -> types.EnvironmentSettings:
        """Changes the settings of one of an account's environments."""
        request = Request(
            "UpdateEnvironment",
            "PATCH /v1/accounts/{}/environments/{}",
            [account, environment],
            fields,
        )
        return cast(types.EnvironmentSettings, await self._transport.call(request))

    async def update_function(
        self, account: str, function: str, **fields: Unpack[types.UpdateFunctionBody]
    ) -> types.FunctionSettings:
        """Changes a function's settings in one account and environment."""
        request = Request(
            "UpdateFunction", "PATCH /v1/accounts/{}/functions/{}", [account, function], fields
        )
        return cast(types.FunctionSettings, await self._transport.call(request))

    async def update_function_defaults(
        self, function: str, **fields: Unpack[types.UpdateFunctionDefaultsBody]
    ) -> types.FunctionDefaults:
        """Changes a function's settings for all accounts."""
        request = Request("UpdateFunctionDefaults", "PATCH /v1/functions/{}", [function], fields)
        return cast(types.FunctionDefaults, await self._transport.call(request))

    async def update_job(
        self, account: str, id: str, **fields: Unpack[types.UpdateJobBody]
    ) -> types.Job:
        """Changes a job that is scheduled, ready or blocked. Otherwise it fails with
        failed_precondition.
        """
        request = Request("UpdateJob", "PATCH /v1/accounts/{}/jobs/{}", [account, id], fields)
        return cast(types.Job, await self._transport.call(request))

    async def update_shard(
        self, shard: str, **fields: Unpack[types.UpdateShardBody]
    ) -> types.Shard:
        """Changes a shard's pool, or whether it is draining."""
        request = Request("UpdateShard", "PATCH /v1/shards/{}", [shard], fields)
        return cast(types.Shard, await self._transport.call(request))

    async def verify_migration(
        self, **fields: Unpack[types.VerifyMigrationBody]
    ) -> types.MigrationStatus:
        """Compares the two stores. Returns once the comparison has begun."""
        request = Request("VerifyMigration", "POST /v1/migration/verify", [], fields)
        return cast(types.MigrationStatus, await self._transport.call(request))
