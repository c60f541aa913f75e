//! The `botscreen` program.

fn main() -> std::process::ExitCode {
    botscreen::run()
}
