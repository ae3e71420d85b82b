//! One session with a cluster, and the statements prepared on it.

use std::sync::OnceLock;
use std::time::Duration;

use scylla::client::caching_session::{CachingSession, CachingSessionBuilder};
use scylla::client::execution_profile::{ExecutionProfile, ExecutionProfileHandle};
use scylla::client::session_builder::SessionBuilder;
use scylla::errors::ExecutionError;
use scylla::policies::load_balancing::{
    DefaultPolicy, NodeIdentifier, SingleTargetLoadBalancingPolicy,
};
use scylla::response::query_result::QueryResult;
use scylla::response::{PagingState, PagingStateResponse};
use scylla::statement::batch::{Batch, BatchType};
use scylla::statement::{Consistency, Statement};
use tokio::time::timeout;

use super::cells;
use super::failure::Fault;
use super::ffi::{Failure, Options, Reply, Request};
use super::tls;

/// A node that has gone silent without closing its sockets is dropped within twice this.
const KEEPALIVE: Duration = Duration::from_secs(5);

const SCHEMA_TIMEOUT: Duration = Duration::from_secs(30);

/// A request that no longer borrows from its caller.
pub struct Query {
    statement: Statement,
    values: Vec<u8>,
    page: PagingState,
}

impl From<Request<'_>> for Query {
    fn from(request: Request) -> Self {
        Self {
            statement: Statement::new(request.text).with_page_size(request.page_rows),
            values: request.values.to_vec(),
            page: match request.paging_state {
                [] => PagingState::start(),
                state => PagingState::new_from_raw_bytes(state),
            },
        }
    }
}

pub struct Connection {
    builder: SessionBuilder,
    profile: ExecutionProfileHandle,
    timeout: Duration,
    session: OnceLock<CachingSession>,
}

impl Connection {
    pub fn new(options: &Options) -> Result<Self, String> {
        let timeout = Duration::from_millis(options.timeout_ms);
        let profile = ExecutionProfile::builder()
            .consistency(Consistency::LocalQuorum)
            .request_timeout(Some(timeout))
            .build()
            .into_handle();

        let mut builder = SessionBuilder::new()
            .known_nodes(&options.nodes)
            .default_execution_profile_handle(profile.clone())
            .keepalive_interval(KEEPALIVE)
            .keepalive_timeout(KEEPALIVE)
            .fetch_full_schema_metadata(false)
            .auto_await_schema_agreement(false)
            .schema_agreement_timeout(SCHEMA_TIMEOUT)
            .metadata_request_clientside_timeout(timeout);
        if !options.user.is_empty() {
            builder = builder.user(&options.user, &options.password);
        }
        if options.tls {
            builder = builder.tls_context(Some(tls::context(options)?));
        }

        Ok(Self {
            builder,
            profile,
            timeout,
            session: OnceLock::new(),
        })
    }

    pub async fn connect(&self) -> Result<Reply, Fault> {
        if self.session.get().is_none() {
            let session = self.builder.build().await?;
            self.session
                .get_or_init(|| CachingSessionBuilder::new(session).build());
        }

        let cluster = self.session()?.get_session().get_cluster_state();
        let mut places = Vec::new();
        for node in cluster.get_nodes_info() {
            cells::append(&mut places, node.datacenter.as_deref().map(str::as_bytes));
            cells::append(&mut places, node.rack.as_deref().map(str::as_bytes));
        }
        Ok(Reply::with_cells(places))
    }

    pub fn use_datacenter(&self, name: &str) {
        let policy = DefaultPolicy::builder()
            .prefer_datacenter(name.to_owned())
            .build();
        let profile = self
            .profile
            .pointee_to_builder()
            .load_balancing_policy(policy)
            .build();
        self.profile.clone().map_to_another_profile(profile);
    }

    /// Tries again when the coordinator dies under the statement. The driver is not told that
    /// statements are idempotent, because it would then report only its last try: a write that
    /// had landed could be called unavailable.
    pub async fn execute(&self, query: &Query) -> Result<Reply, Fault> {
        let (result, paging) = match self.attempt(query).await {
            Err(fault) if fault.lost_coordinator => self.attempt(query).await.or(Err(fault))?,
            outcome => outcome?,
        };

        let rows = cells::flatten(result).map_err(|error| Fault::new(Failure::Unknown, error))?;
        let mut reply = Reply::with_cells(rows);
        if let PagingStateResponse::HasMorePages { state } = paging {
            reply.paging_state = state.as_bytes_slice().map_or(Vec::new(), |it| it.to_vec());
        }
        Ok(reply)
    }

    /// Every client sends its changes to the same node, which applies them in turn. Two Cassandra
    /// nodes that create one table at the same moment would give it two identities.
    pub async fn change_schema(&self, text: String) -> Result<Reply, Fault> {
        let session = self.session()?.get_session();
        let node = session
            .get_cluster_state()
            .get_nodes_info()
            .iter()
            .filter(|node| node.is_connected())
            .map(|node| node.host_id)
            .min()
            .ok_or(ExecutionError::EmptyPlan)?;

        let mut statement = Statement::new(text);
        let policy = SingleTargetLoadBalancingPolicy::new(NodeIdentifier::HostId(node), None);
        statement.set_load_balancing_policy(Some(policy));
        statement.set_request_timeout(Some(SCHEMA_TIMEOUT));
        session.query_unpaged(statement, ()).await?;

        let agreement = session.await_schema_agreement().await;
        agreement.map_err(ExecutionError::from)?;
        Ok(Reply::with_cells(Vec::new()))
    }

    async fn attempt(&self, query: &Query) -> Result<(QueryResult, PagingStateResponse), Fault> {
        let cache = self.session()?;
        let session = cache.get_session();
        let prepared = timeout(self.timeout, cache.add_prepared_statement(&query.statement))
            .await
            .map_err(|_| Fault::new(Failure::Unavailable, "preparing a statement timed out"))??;

        let values = cells::split(&query.values);
        let markers = prepared.get_variable_col_specs().len();
        if values.len() <= markers {
            let page = query.page.clone();
            return Ok(session.execute_single_page(&prepared, values, page).await?);
        }

        let rows: Vec<_> = values.chunks(markers).collect();
        let statements = vec![prepared.into(); rows.len()];
        let batch = Batch::new_with_statements(BatchType::Unlogged, statements);
        let result = session.batch(&batch, rows).await?;
        Ok((result, PagingStateResponse::NoMorePages))
    }

    fn session(&self) -> Result<&CachingSession, Fault> {
        self.session
            .get()
            .ok_or_else(|| Fault::new(Failure::Unavailable, "not connected yet"))
    }
}
