//! The samples are embedded by a macro, which cannot tell Cargo that it depends on them.

fn main() {
    println!("cargo::rerun-if-changed=sample-trajectories");
}
