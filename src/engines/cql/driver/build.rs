//! Generates and compiles the C++ half of the bridge.

fn main() {
    cxx_build::bridge("bridge.rs")
        .include("../../..")
        .std("c++20")
        .compile("levee-cql-bridge");
}
