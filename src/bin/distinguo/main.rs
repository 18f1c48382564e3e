//! The `distinguo` binary. The Python package runs the same [`cli`].

mod cli;

/// It serves Z3 too, which allocates much and briefly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let program = std::env::current_exe().map_or("distinguo".into(), Into::into);
    cli::run(vec![program], std::env::args_os().skip(1).collect());
}
