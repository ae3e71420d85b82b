//! What C++ sees of ScyllaDB's driver. Statements go in and flat buffers of cells come out; this
//! module knows nothing of Levee's tables.

mod cells;
mod connection;
mod failure;
mod tls;

use std::sync::Arc;

use cxx::UniquePtr;
use tokio::runtime::Runtime;

use self::connection::{Connection, Query};
use self::failure::Fault;
use crate::panics;

#[cxx::bridge(namespace = "levee::cql::driver")]
mod ffi {
    /// How to reach a cluster. An empty string leaves its setting out.
    struct Options {
        nodes: Vec<String>,
        user: String,
        password: String,
        tls: bool,
        tls_ca_file: String,
        tls_certificate_file: String,
        tls_key_file: String,
        timeout_ms: u64,
        threads: usize,
    }

    struct Request<'a> {
        text: &'a str,
        /// Cells for the statement's markers. With cells for several rows, it runs once for each,
        /// in one unlogged batch.
        values: &'a [u8],
        page_rows: i32,
        /// Empty for the first page.
        paging_state: &'a [u8],
    }

    enum Failure {
        None,
        /// Nothing was applied, and a later try may work.
        Unavailable,
        /// The statement may have been applied.
        Unknown,
        /// Nothing was applied, and only an operator can change that.
        Refused,
    }

    /// One page of rows, or a failure.
    struct Reply {
        failure: Failure,
        message: String,
        /// The cells of all rows, end to end.
        cells: Vec<u8>,
        /// Empty after the last page.
        paging_state: Vec<u8>,
    }

    unsafe extern "C++" {
        include!("engines/cql/driver/completion.h");

        type Completion;

        fn complete(self: Pin<&mut Completion>, reply: Reply);
    }

    extern "Rust" {
        type Driver;

        /// Starts the driver's threads, and touches no network. Fails on a bad TLS file.
        fn start_driver(options: &Options) -> Result<Box<Driver>>;

        /// Connects, unless connected, and replies with two cells a node: its datacenter and its
        /// rack. Once connected, the driver reopens broken connections by itself.
        fn connect(self: &Driver, completion: UniquePtr<Completion>);

        /// Sends every later statement to the nodes of this datacenter.
        fn use_datacenter(self: &Driver, name: &str);

        /// Runs an idempotent statement at local quorum, and keeps it prepared.
        fn execute(self: &Driver, request: Request, completion: UniquePtr<Completion>);

        /// Runs a CREATE or the like, and replies once all nodes that are up agree on the schema.
        fn change_schema(self: &Driver, text: String, completion: UniquePtr<Completion>);
    }
}

// SAFETY: completion.h has every Completion expect its call on a thread of the driver.
unsafe impl Send for ffi::Completion {}

impl ffi::Reply {
    fn with_cells(cells: Vec<u8>) -> Self {
        Self {
            failure: ffi::Failure::None,
            message: String::new(),
            cells,
            paging_state: Vec::new(),
        }
    }
}

/// Dropping it stops its threads, and drops unanswered completions without calling them.
struct Driver {
    connection: Arc<Connection>,
    runtime: Runtime,
}

fn start_driver(options: &ffi::Options) -> Result<Box<Driver>, Box<dyn std::error::Error>> {
    panics::abort_unless_caught();

    let connection = Arc::new(Connection::new(options)?);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(options.threads)
        .thread_name("levee-cql")
        .enable_all()
        .build()?;

    Ok(Box::new(Driver {
        connection,
        runtime,
    }))
}

impl Driver {
    fn connect(&self, completion: UniquePtr<ffi::Completion>) {
        let connection = Arc::clone(&self.connection);
        self.spawn(completion, async move { connection.connect().await });
    }

    fn use_datacenter(&self, name: &str) {
        self.connection.use_datacenter(name);
    }

    fn execute(&self, request: ffi::Request, completion: UniquePtr<ffi::Completion>) {
        let connection = Arc::clone(&self.connection);
        let query = Query::from(request);
        self.spawn(completion, async move { connection.execute(&query).await });
    }

    fn change_schema(&self, text: String, completion: UniquePtr<ffi::Completion>) {
        let connection = Arc::clone(&self.connection);
        self.spawn(
            completion,
            async move { connection.change_schema(text).await },
        );
    }

    fn spawn(
        &self,
        mut completion: UniquePtr<ffi::Completion>,
        work: impl Future<Output = Result<ffi::Reply, Fault>> + Send + 'static,
    ) {
        self.runtime.spawn(async move {
            let reply = work.await.unwrap_or_else(Fault::into_reply);
            completion.pin_mut().complete(reply);
        });
    }
}
