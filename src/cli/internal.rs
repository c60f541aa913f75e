//! The hidden subcommands, under which the program runs as a keeper or one of its helpers.

use clap::CommandFactory as _;

use super::arguments::{Arguments, Role};
use super::output::say;
use crate::browser::gate;
use crate::desktop::keeper;
use crate::desktop::x11::Display;
use crate::hermes::StateDir;
use crate::{place, tether};

pub(super) fn run(role: Role) -> anyhow::Result<()> {
    // Run as /proc/self/exe, we would show up in `top` as "exe".
    nix::sys::prctl::set_name(c"botscreen")?;
    match role {
        Role::Keeper => keeper::run(),
        Role::Tether => tether::host::run(),
        Role::Anchor { screen, tenant } => tether::anchor::run(&screen, &tenant)?,
        Role::Identify { exact } => say!("{}", place::identity(exact)?)?,
        Role::Manual { folder } => clap_mangen::generate_to(Arguments::command(), folder)?,
        Role::AwaitDesktop => {
            let display = Display::connect_here()?;
            // Early, while few programs have a layout to read again.
            display.empty_spare_keys()?;
            display.await_desktop(&StateDir::here())?;
        }
        Role::Gate { show, webgl } => gate::run(show, webgl)?,
        Role::DockIcon { keeper } => keeper::press_dock_icon(keeper),
        Role::Tidy => Display::connect_here()?.tidy()?,
    }
    Ok(())
}
