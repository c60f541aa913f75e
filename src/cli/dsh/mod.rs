//! `dsh`: the commands that change DSH's set-up, and those that its bundle runs.

mod arguments;
mod pane;
mod reports;

use std::io::{IsTerminal as _, Write as _};
use std::process::ExitCode;

pub(super) use self::arguments::DshArguments;
use self::arguments::{Command, ImportFlags, McpCommand, Switches};
use super::output::{self, inert, say};
use crate::bridges::dsh::import::{Importer, Notice, Options};
use crate::bridges::dsh::servers::Standing;
use crate::bridges::dsh::{Bridge, Capability, Changes, doctor};
use crate::mcp;

const RESTART: &str = "Restart DSH to apply this.";

pub(super) fn run(
    bot: Option<&str>,
    DshArguments { dsh_profile, command }: DshArguments,
) -> anyhow::Result<ExitCode> {
    let bridge = Bridge::open(dsh_profile.as_deref(), bot)?;
    // Or a mistyped name would give the default settings, whatever the user has switched off.
    if dsh_profile.is_some() && !matches!(command, Command::Install(_)) {
        bridge.dsh.check_exists()?;
    }
    match command {
        Command::Install(trial) => {
            show(&bridge, &bridge.install(trial.dry_run)?, trial.dry_run)?;
            if !trial.dry_run
                && bridge.servers().is_ok_and(|servers| servers.iter().any(Standing::has_drifted))
            {
                say!("Hermes has MCP servers. `botscreen dsh mcp sync` gives them to DSH.")?;
            }
        }
        Command::Uninstall(trial) => show(&bridge, &bridge.uninstall(trial.dry_run)?, trial.dry_run)?,
        Command::Enable(switches) => switch(&bridge, &switches, true)?,
        Command::Disable(switches) => switch(&bridge, &switches, false)?,
        Command::Mcp(McpCommand::Status(format)) => reports::servers(&bridge, format)?,
        Command::Mcp(McpCommand::Sync(trial)) => {
            show(&bridge, &bridge.sync_servers(trial.dry_run)?, trial.dry_run)?;
        }
        Command::Mcp(McpCommand::Clear(trial)) => {
            show(&bridge, &bridge.clear_servers(trial.dry_run)?, trial.dry_run)?;
        }
        Command::Mcp(McpCommand::Run { name }) => bridge.run_server(&name)?,
        Command::Tools => mcp::serve_bridge(bridge)?,
        Command::Doctor(format) => return super::reports::findings(&doctor::examine(&bridge), format),
        Command::Skills(format) => reports::skills(&bridge, format)?,
        Command::Memory(format) => reports::memory(&bridge, format)?,
        Command::Provider(format) => return reports::provider(bridge, format),
        Command::Prompt if std::io::stdout().is_terminal() => {
            say!("{}", output::printable(&bridge.prompt()))?;
        }
        Command::Prompt => write!(std::io::stdout(), "{}", bridge.prompt())?,
        Command::Import(flags) => return import(&bridge, &flags),
        Command::Catalog { skill: None } => output::json(&bridge.catalog()?)?,
        Command::Catalog { skill: Some(name) } => say!("{}", bridge.skill_instructions(&name)?)?,
        Command::Pane { frame_origin } => pane::serve(&bridge, frame_origin)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn show(bridge: &Bridge, changes: &Changes, dry_run: bool) -> std::io::Result<()> {
    for step in &changes.steps {
        say!("{}{}", if dry_run { "would " } else { "" }, inert(step))?;
    }
    changes.notes.iter().try_for_each(|note| say!("{}", inert(note)))?;
    match (changes.steps.is_empty(), dry_run) {
        (true, _) => say!("Nothing to change in the DSH profile \"{}\".", bridge.dsh.name),
        (false, true) => Ok(()),
        (false, false) => say!("{RESTART}"),
    }
}

fn switch(bridge: &Bridge, Switches { capabilities, skills }: &Switches, is_on: bool) -> anyhow::Result<()> {
    if !skills.is_empty() {
        bridge.switch_skills(skills, is_on)?;
    }
    bridge.switch(capabilities, is_on)?;
    for name in capabilities.iter().map(Capability::to_string).chain(skills.iter().cloned()) {
        say!("{name} is {} in the DSH profile \"{}\".", if is_on { "on" } else { "off" }, bridge.dsh.name)?;
    }
    if capabilities.contains(&Capability::Mcp) {
        say!("{RESTART}")?;
    }
    Ok(())
}

/// The status is 1 if something could not be read or stored.
fn import(bridge: &Bridge, flags: &ImportFlags) -> anyhow::Result<ExitCode> {
    let (mut code, mut is_quiet) = (ExitCode::SUCCESS, true);
    let mut tell = |notice| {
        is_quiet = false;
        match notice {
            Notice::Done(text) => say!("{}", inert(&text)).unwrap_or_default(),
            Notice::Note(text) => eprintln!("{}", inert(&text)),
            Notice::Failed(text) => {
                eprintln!("botscreen: {}", inert(&text));
                code = ExitCode::FAILURE;
            }
        }
    };
    let options =
        Options { mode: flags.mode, chat_timeout: flags.chat_timeout, dry_run: flags.trial.dry_run };
    let mut importer = Importer::open(bridge, options, &mut tell)?;
    if flags.watch {
        importer.watch()?;
    } else {
        importer.once()?;
    }
    drop(importer);
    if is_quiet {
        say!("Nothing new.")?;
    }
    Ok(code)
}
