//! The hidden subcommands, under which the program runs as one of a screen's processes.

use std::process::ExitCode;

use clap::CommandFactory as _;

use super::arguments::{Arguments, Role};
use super::output::say;
use crate::guest::{confine, exec, keeper, service};
use crate::os::process;
use crate::place::{sandbox, tether};
use crate::state::ControlDir;

pub(super) fn run(role: Role) -> anyhow::Result<ExitCode> {
    // Run as /proc/self/exe, we would show up in `top` as "exe".
    process::set_name(c"botscreen")?;
    match role {
        Role::Keeper => keeper::run(),
        Role::Guest { announce } => service::run(announce)?,
        Role::Adopt => service::run_adopted()?,
        Role::Confine { command } => match confine::enter(&command)? {},
        Role::Exec { folder, command } => {
            return Ok(exec::become_program(&ControlDir::at(folder), &command)?.into());
        }
        Role::Tether => tether::local::run(),
        Role::Remote { screen, tenant, storage } => tether::remote::run(&screen, &tenant, storage)?,
        Role::Erase { storage } => {
            tether::remote::erase(&storage)?;
            say!("{}", sandbox::identity(false)?)?;
        }
        Role::Identify { exact } => say!("{}", sandbox::identity(exact)?)?,
        Role::Manual { folder } => clap_mangen::generate_to(Arguments::command(), folder)?,
    }
    Ok(ExitCode::SUCCESS)
}
