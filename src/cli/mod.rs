//! The command line. Results go to stdout; progress and errors go to stderr.

mod agent;
mod arguments;
mod chat;
mod container;
mod dsh;
mod install;
mod internal;
mod lifecycle;
mod link;
mod log;
mod output;
mod reports;
mod serve;

use std::process::ExitCode;

use clap::{CommandFactory as _, Parser as _};

use self::arguments::{Arguments, BrowserCommand, Command, ConnectCommand, ProfileCommand};
use self::output::say;
use crate::agent::Agent;
use crate::hermes::Root;
use crate::mcp;
use crate::os::sys;
use crate::screen::Screen;

/// Runs `botscreen` with this process's arguments.
///
/// The status is 0 for success, 1 for a failure or refusal, and 2 for bad usage.
#[must_use]
pub fn run() -> ExitCode {
    let arguments = Arguments::parse();
    sys::use_built_in_name_services();
    log::start();
    dispatch(arguments).unwrap_or_else(|error| {
        if !output::is_closed_pipe(&error) {
            eprintln!("botscreen: {error:#}");
        }
        ExitCode::FAILURE
    })
}

fn dispatch(Arguments { profile, init, command }: Arguments) -> anyhow::Result<ExitCode> {
    let is_init = init || std::process::id() == 1;
    // A screen's own processes stay the user that started them.
    if !matches!(command, Command::Internal(_)) {
        container::leave_root(is_init)?;
    }
    if is_init {
        return container::be_init(init);
    }
    let root = Root::from_environment;
    let screen = || anyhow::Ok(Screen::new(root()?.select(profile.as_deref())?));
    match command {
        Command::Up { install, server } => return serve::up(&screen()?, install, server),
        Command::Serve(server) => serve::serve(&screen()?, server)?,
        Command::Start { container } => lifecycle::start(&screen()?, container.as_deref())?,
        Command::Image(answer) => lifecycle::image(&screen()?, answer)?,
        Command::Stop { force, forget } => lifecycle::stop(&screen()?, force, forget)?,
        Command::Shutdown => lifecycle::shut_down(&root()?)?,
        Command::Health(flag) => serve::health(flag.listen)?,
        Command::Release { force } => lifecycle::release(&screen()?, force)?,
        Command::Status(format) => return reports::status(&screen()?, format),
        Command::List(format) => reports::list(&root()?, format)?,
        Command::History(format) => reports::history(&screen()?, format)?,
        Command::Logs { follow } => screen()?.attach().copy_log(&mut std::io::stdout(), follow)?,
        Command::Doctor { format, novnc } => {
            return reports::doctor(&screen()?, novnc.novnc_dir.as_deref(), format);
        }
        Command::Install { yes, novnc } => {
            return install::install(&screen()?, novnc.novnc_dir.as_deref(), yes);
        }
        Command::Env(format) => agent::env(&screen()?, format)?,
        Command::Exec { command } => return Ok(screen()?.exec(&command)?.into()),
        Command::Screenshot { file } => agent::screenshot(&screen()?, &file)?,
        Command::Browser(BrowserCommand::Open { url }) => agent::open_url(&screen()?, url.as_deref())?,
        Command::Browser(BrowserCommand::Endpoint) => say!("{}", screen()?.browser_endpoint()?)?,
        Command::Mcp { auto_start } => {
            mcp::serve(Agent::new(Screen::of_rewired_hermes().map_or_else(screen, Ok)?, auto_start))?;
        }
        Command::Connect(ConnectCommand::Hermes { dry_run, undo }) => {
            agent::connect_hermes(&screen()?, dry_run, undo)?;
        }
        Command::Link(flags) => link::run(&screen()?.profile, flags)?,
        Command::Chat(command) => return chat::run(&screen()?.profile, command),
        Command::Dsh(arguments) => return dsh::run(profile.as_deref(), arguments),
        Command::Profile(ProfileCommand::Create { name }) => {
            let profile = root()?.create(&name)?;
            say!(
                "Created {}. Show its screen with: botscreen -p {} up",
                profile.home().display(),
                profile.name()
            )?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "botscreen", &mut script);
            say!("{}", String::from_utf8_lossy(&script))?;
        }
        Command::Internal(role) => return internal::run(role),
    }
    Ok(ExitCode::SUCCESS)
}
