//! All of Levee's Rust. Each static library of Rust carries its own runtime, so two can't be linked
//! together, and the engines that need Rust share this crate.

mod panics;

#[path = "../cql/driver/bridge.rs"]
mod cql_driver;

#[path = "../tantivy/index/bridge.rs"]
mod tantivy_index;

#[path = "../tantivy/testing/dictionary.rs"]
mod tantivy_testing;
