//! The command line. Results go to stdout; progress and errors go to stderr.

mod agent;
mod arguments;
mod chat;
mod container;
mod credentials;
mod dsh;
mod files;
mod install;
mod internal;
mod lifecycle;
mod link;
mod log;
mod manage;
mod notify;
mod output;
mod reports;
mod serve;
mod timeline;

use std::process::ExitCode;

use clap::{CommandFactory as _, Parser as _};

use self::arguments::{Arguments, BrowserCommand, Command, ConnectCommand, NotifyCommand};
use self::output::say;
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
        Command::Ask(flags) => return agent::ask(&screen()?, flags),
        Command::Files(command) => files::run(&screen()?, command)?,
        Command::Mcp { auto_start, picture_size, hermes } => {
            let is_hermes = hermes || crate::hermes::caller::profile_of_parent().is_some();
            let options =
                crate::agent::Options { auto_start, picture: picture_size.0, is_hermes, files_url: None };
            mcp::serve(Screen::of_rewired_hermes().map_or_else(screen, Ok)?, options)?;
        }
        Command::Connect(ConnectCommand::Hermes { dry_run, undo, url }) => {
            agent::connect_hermes(&screen()?, dry_run, undo, url.as_deref())?;
        }
        Command::Connect(ConnectCommand::Mcp(flag)) => {
            say!("{}", credentials::snippets(&screen()?, flag, "MCP")?.mcp)?;
        }
        Command::Connect(ConnectCommand::Playwright(flag)) => {
            say!("{}", credentials::snippets(&screen()?, flag, "Playwright")?.playwright)?;
        }
        Command::Link(flags) => link::run(&screen()?.profile, flags)?,
        Command::Notify(NotifyCommand::Test(format)) => return notify::test(&screen()?, format),
        Command::Devices(command) => credentials::devices(&root()?, command)?,
        Command::AgentToken { name, command } => {
            credentials::agent_token(&screen()?, &name, command)?;
        }
        Command::Chat(command) => return chat::run(&screen()?.profile, command),
        Command::Dsh(arguments) => return dsh::run(profile.as_deref(), arguments),
        Command::Profile(command) => manage::profile(&root()?, command)?,
        Command::Settings(command) => manage::settings(&screen()?, command)?,
        Command::Sites(command) => manage::sites(&screen()?, command)?,
        Command::Timeline(arguments) => timeline::run(&screen()?, arguments)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "botscreen", &mut script);
            say!("{}", String::from_utf8_lossy(&script))?;
        }
        Command::Internal(role) => return internal::run(role),
    }
    Ok(ExitCode::SUCCESS)
}
