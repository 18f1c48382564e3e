//! Measures Distinguo beside its peers. Build the `distinguo` binary in the same profile first.

mod choices;
mod cover;
mod engines;
mod interface;
mod learning;
mod locate;
mod measure;
mod networks;
mod programs;
mod publish;
mod suites;

use clap::Parser;

#[derive(Parser)]
enum Benchmark {
    /// Proofs and counterexamples, beside Spin, Spacer, AALpy and explicit unfolding
    Engines(engines::Args),
    /// Complete suites, beside the smallest known ones
    Suites(suites::Args),
    /// Coverage suites, beside GraphWalker
    Cover(cover::Args),
    /// Programs and Petri nets
    Programs(programs::Args),
    /// Fault location
    Locate(locate::Args),
    /// Interface suites, beside depth-first and greedy selection
    Interface(interface::Args),
    /// Logs and adaptive runs, beside reading the log and running a fixed suite
    Choices,
    /// Symbols sent until AALpy has learned a machine, beside its Wp oracle
    Learning,
    /// Networks, beside Spin
    Networks(networks::Args),
    /// Run the other parts, and write their figures into the docs
    Publish(publish::Args),
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Engines(args) => engines::run(&args),
        Benchmark::Suites(args) => suites::run(&args),
        Benchmark::Cover(args) => cover::run(&args),
        Benchmark::Programs(args) => programs::run(&args),
        Benchmark::Locate(args) => locate::run(&args),
        Benchmark::Interface(args) => interface::run(&args),
        Benchmark::Networks(args) => networks::run(&args),
        Benchmark::Learning => learning::run(),
        Benchmark::Choices => choices::run(),
        Benchmark::Publish(args) => publish::run(&args),
    }
}
