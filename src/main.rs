//! The `distinguo` command.

/// It serves Z3 too, which allocates much and briefly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    distinguo::cli::main()
}
