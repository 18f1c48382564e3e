//! The `distinguo` command.

fn main() -> std::process::ExitCode {
    distinguo::cli::main()
}
