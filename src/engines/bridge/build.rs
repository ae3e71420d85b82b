//! Generates and compiles the C++ half of each bridge.

fn main() {
    cxx_build::bridges([
        "../cql/driver/bridge.rs",
        "../tantivy/index/bridge.rs",
        "../tantivy/testing/dictionary.rs",
    ])
    .include("../..")
    .std("c++20")
    .compile("levee-bridge-glue");
}
